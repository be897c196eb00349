#include "tools/bench/bench.h"

#include <stdio.h>
#include <string.h>

#include "actor/env/plugin.h"
#include "actor/env/registry.h"
#include "actor/rollout/env_runner.h"
#include "common/base/host.h"
#include "common/base/rng.h"
#include "common/base/text.h"
#include "common/data/segment.h"

#define INTERVAL_SECONDS 0.05
enum { INTERVALS = 5, ENVS = 16, MANY_ENVS = 64 };

static const struct {
    const char *name, *env, *settings;
} rows[] = {
    {"snake", "snake", ""},
    {"cartpole", "cartpole", ""},
    {"cartpole-balance", "cartpole-balance", ""},
    {"  32 x 32 pixels", "cartpole-balance", "pixels = 32"},
    {"  84 x 84 pixels", "cartpole-balance", "pixels = 84"},
    {"cartpole-swingup", "cartpole-swingup", ""},
    {"reacher", "reacher", ""},
    {"  84 x 84 pixels", "reacher", "pixels = 84"},
    {"uav, maps", "uav", "view = maps"},
    {"uav, maps, 50 x 50", "uav", "city_width = 50\ncity_height = 50\nglobal_pool = 5"},
    {"uav, compact", "uav", "view = compact"},
};

typedef struct {
    EnvRunner *runner;
    uint64_t *moves; // so far
    int envs;
} RandomPlay;

static bool choose_at_random(const void *context, const PolicyBatch *batch, Error *err) {
    (void)err;
    const RandomPlay *play = context;
    const ActionSpace *space = &env_runner_spaces(play->runner)->actions;
    for (int i = 0; i < batch->count; i++) {
        uint64_t key = (*play->moves)++;
        for (int a = 0; a < space->count; a++) {
            uint64_t bits = rng_split((uint64_t)a + 1, key);
            int at = batch->rows[i] * space->count + a;
            if (!space->continuous)
                ((int32_t *)batch->actions)[at] =
                    (int32_t)rng_below(bits, (uint32_t)space->choices[a]);
            else
                ((float *)batch->actions)[at] =
                    space->low[a] + rng_uniform(bits) * (space->high[a] - space->low[a]);
        }
    }
    return true;
}

static bool play_step(const RandomPlay *play, Error *err) {
    float results[EPISODE_METRICS + SPACES_MAX_METRICS];
    for (int env = 0; env < play->envs; env++) {
        const Episode *episode = &env_runner_episodes(play->runner)[env];
        if (episode->due) continue;
        if (episode->acted && !env_runner_finish(play->runner, results, env, err)) return false;
        uint32_t number = episode->number + 1;
        env_runner_plan(play->runner, env, number, rng_split(number, (uint64_t)env));
        env_runner_announce_seed(play->runner, env, rng_split(number + 1, (uint64_t)env));
    }
    return env_runner_reset(play->runner, err) &&
           env_runner_step(play->runner, (Chooser){choose_at_random, play}, err);
}

static bool time_moves(double *best_rate, const RandomPlay *play, Error *err) {
    *best_rate = 0;
    for (int interval = 0; interval < INTERVALS; interval++) {
        uint64_t before = *play->moves;
        double start = host_seconds(), seconds = 0;
        while (seconds < INTERVAL_SECONDS) {
            if (!play_step(play, err)) return false;
            seconds = host_seconds() - start;
        }
        *best_rate = MAX(*best_rate, (double)(*play->moves - before) / seconds);
    }
    return true;
}

static Task *open_task(const char *name, const char *settings, Error *err) {
    char text[256];
    text_format(text, sizeof text, "[env]\n%s\n", settings);
    Config config = {0};
    const RondoEnv *env = env_find(name, err);
    bool ready = env && config_parse(&config, text, strlen(text), name, err);
    Task *task = ready ? task_open(env, &config, NULL, 0, err) : NULL;
    config_free(&config);
    return task;
}

static bool print_row(const char *name, const Task *task, int envs, Error *err) {
    EnvRunnerSetup setup = {.purpose = RONDO_TRAINING, .envs = envs};
    RandomPlay play = {env_runner_open(task, &setup, NULL, err), &(uint64_t){0}, envs};
    double rate;
    bool timed = play.runner && time_moves(&rate, &play, err);
    if (play.runner) env_runner_close(play.runner);
    if (timed) printf("%-20s %12.0f\n", name, rate);
    return timed;
}

bool bench_env(const char *name, const char *python, int timeout, Error *err) {
    const Config none = {0};
    const RondoEnv *env =
        env_load(name, &none, &(AllowedEnvs){.python = python, .timeout = timeout}, err);
    Task *task = env ? task_open(env, &none, NULL, 0, err) : NULL;
    bool ok = task != NULL;
    for (int envs = 1; ok && envs <= MANY_ENVS; envs *= 4) {
        char label[32];
        text_format(label, sizeof label, "moves/s, %d at once", envs);
        ok = print_row(label, task, envs, err);
    }
    task_close(task);
    return ok;
}

bool bench_envs(Error *err) {
    printf(
        "Environments on one thread, with resets and observations; a move is one agent's action\n"
        "%-20s %12s\n",
        "environment", "moves/s");
    for (int i = 0; i < COUNT_OF(rows); i++) {
        Task *task = open_task(rows[i].env, rows[i].settings, err);
        bool ok = task && print_row(rows[i].name, task, ENVS, err);
        task_close(task);
        if (!ok) return false;
    }
    return true;
}
