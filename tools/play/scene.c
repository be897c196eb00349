#include "tools/play/scene.h"

#include <stdlib.h>

#include "actor/env/registry.h"
#include "common/base/text.h"
#include "tools/envs/extras.h"

static int setting_of(const Task *task, const char *key) {
    return (int)strtol(config_get(&task->resolved, key), NULL, 10);
}

void look_fit_grid(Look *look, int columns, int rows) {
    int pixels = MAX((int)look->width / (MAX(columns, rows) + 1) / 2 * 2, 2);
    look->width = (uint32_t)(pixels * (columns + 1));
    look->height = (uint32_t)(pixels * (rows + 1));
}

static void fit_snake(Look *look, const Task *task) {
    look_fit_grid(look, setting_of(task, "env.width"), setting_of(task, "env.height"));
}

static void fit_repeat(Look *look, const Task *task) {
    look->steps_per_second /= setting_of(task, "env.repeat");
}

// Those with physics play in real time, except for the acrobot, whose step is a fifth of a second.
static const struct {
    const char *env;
    Scene scene;
} scenes[] = {
    {"snake", {.look = {480, 480, 25}, .fit = fit_snake}},
    {"cartpole", {.look = {600, 208, 50}}},
    {"acrobot", {.look = {320, 320, 10}}},
    {"pendulum", {.look = {320, 320, 20}}},
    {"cartpole-balance", {.look = {500, 300, 100}, .fit = fit_repeat}},
    {"cartpole-swingup", {.look = {500, 300, 100}, .fit = fit_repeat}},
    {"recall", {.look = {560, 192, 10}}},
    {"reacher", {.look = {320, 320, 50}, .fit = fit_repeat}},
};

const Scene *scene_find(const RondoEnv *env) {
    static const Scene plain = {.look = {400, 400, 20}};
    if (env_extras(env)->scene) return env_extras(env)->scene;
    // A plug-in may have a built-in's name.
    for (const RondoEnv *const *builtin = builtin_envs; *builtin; builtin++)
        for (int i = 0; i < COUNT_OF(scenes); i++)
            if (env == *builtin && text_equal(env->name, scenes[i].env)) return &scenes[i].scene;
    return &plain;
}

bool scene_check_choice(const Task *task, bool has_seed, uint32_t episode, Error *err) {
    const Scene *scene = scene_find(task->env);
    if (!scene->count_episodes) return true;
    if (has_seed)
        return bad_input(
            err, "--seed has no effect on %s, whose data fixes the test episodes; leave it out",
            task->env->name);
    uint32_t last = MAX(scene->count_episodes(task), 1) - 1;
    return episode <= last ||
           bad_input(err, "--episode must be at most %u, the last that this data has", last);
}
