#include "tools/play/playback.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "actor/env/canvas.h"
#include "actor/env/python/python.h"
#include "actor/env/watchdog.h"
#include "actor/rollout/evaluator.h"
#include "actor/rollout/opponent.h"
#include "common/base/memory.h"
#include "common/base/rng.h"
#include "common/base/text.h"
#include "common/config/env_paths.h"
#include "tools/play/scene.h"

struct Playback {
    Behavior behavior;
    Opponent opponent;
    EnvRunner *runner;
    const Scene *scene;
    SceneState state;
    Look look;
    bool fills_any_shape; // its `draw` fills any shape, so the shape is kept here
};

static bool begin_episode(Playback *playback, const PolicySpec *policy, uint64_t seed,
                          uint32_t episode, Error *err) {
    const Task *task = playback->state.task;
    python_expect_drawing(task);
    EnvRunnerSetup one = {RONDO_TEST, .envs = 1, .state_width = policy_state_width(policy)};
    playback->runner = env_runner_open(task, &one, NULL, err);
    if (!playback->runner) return false;
    void *vector = env_runner_vector(playback->runner);
    playback->state.vector = task->pixels ? pixels_inner_vector(vector) : vector;
    EvaluatorSetup setup = {.seed = seed, .purpose = RONDO_TEST};
    const Scene *scene = playback->scene;
    env_runner_plan(playback->runner, 0, episode,
                    scene->episode_seed ? scene->episode_seed(task, episode)
                                        : evaluator_episode_seed(&setup, episode));
    if (playback->opponent.kind != OPPONENT_SELF)
        env_runner_give_opponent(playback->runner, 0, 1 - side_in_episode(episode));
    if (!env_runner_reset(playback->runner, err)) return false;
    if (scene->note) scene->note(&playback->state);
    return true;
}

// Keeps the shape of what it renders, enlarged by a whole factor if it is small.
static bool look_as_rendered(Look *look, const SceneState *state, Error *err) {
    PythonPicture picture;
    if (!python_measure_picture(&picture, state->vector, err))
        return bad_input(err, "%s cannot be shown: %s", state->task->env->name, err->text);
    double side = MAX(picture.width, picture.height);
    double scale = MIN(ceil(look->width / side), PICTURE_MAX_SIDE / side);
    look->width = (uint32_t)MAX(picture.width * scale, 1);
    look->height = (uint32_t)MAX(picture.height * scale, 1);
    if (picture.frames_per_second > 0)
        look->steps_per_second = fmin(fmax(picture.frames_per_second, 1), 1000);
    return true;
}

static bool choose_look(Playback *playback, Error *err) {
    const Task *task = playback->state.task;
    playback->look = playback->scene->look;
    if (playback->scene->fit) playback->scene->fit(&playback->look, task);
    playback->fills_any_shape = env_name_is_python(config_get(&task->resolved, "env.name"));
    return !playback->fills_any_shape || look_as_rendered(&playback->look, &playback->state, err);
}

Playback *playback_open(const Trained *trained, uint64_t seed, uint32_t episode, Error *err) {
    const RondoEnv *env = trained->task->env;
    if (!env->draw) {
        error_set(err, EXIT_BAD_INPUT, "%s cannot be shown: it has no draw function", env->name);
        return NULL;
    }
    const Scene *scene = scene_find(env);
    if (scene->check && !scene->check(trained->task, err)) return NULL;
    Playback *playback = NEW(Playback);
    playback->scene = scene;
    playback->state.task = trained->task;
    if (trained_behavior(&playback->behavior, trained, err) &&
        trained_opponent(&playback->opponent.kind, trained, err) &&
        begin_episode(playback, &trained->policy.spec, seed, episode, err) &&
        choose_look(playback, err))
        return playback;
    playback_close(playback);
    return NULL;
}

void playback_close(Playback *playback) {
    if (!playback) return;
    env_runner_close(playback->runner);
    policy_free(playback->behavior.policy);
    buffer_free(&playback->state.history);
    free(playback);
}

Look playback_look(const Playback *playback) { return playback->look; }

PlayProgress playback_progress(const Playback *playback) {
    const Episode *episode = env_runner_episodes(playback->runner);
    PlayProgress progress = {.steps = episode->length,
                             .earned = env_runner_return(playback->runner, 0),
                             .over = !episode->due};
    bool whole = progress.earned == round(progress.earned);
    if (playback->scene->score)
        playback->scene->score(progress.score, sizeof progress.score, &playback->state);
    else if (episode->opposing)
        text_format(progress.score, sizeof progress.score, "as %s, return %.3g",
                    side_names[side_in_episode(episode->number)], progress.earned);
    else
        text_format(progress.score, sizeof progress.score, "return %.*f",
                    whole                        ? 0
                    : fabs(progress.earned) < 10 ? 2
                                                 : 1,
                    progress.earned);
    return progress;
}

const SceneState *playback_state(const Playback *playback) { return &playback->state; }

void playback_sample(Playback *playback, const Exploration *sampling) {
    playback->behavior.exploration = sampling;
}

bool playback_advance(Playback *playback, int64_t steps, Error *err) {
    EnvRunner *runner = playback->runner;
    for (const Episode *episode = env_runner_episodes(runner); steps > 0 && episode->due; steps--) {
        env_runner_set_draws(runner, 0,
                             rng_bits(env_runner_seed(runner, 0), RNG_EXPLORE, 0, episode->length));
        if (!opponent_step(runner, chooser_of(&playback->behavior), &playback->opponent, NULL, err))
            return false;
        if (playback->scene->note) playback->scene->note(&playback->state);
    }
    return true;
}

static bool draw_plainly(const SceneState *state, const RondoImage *image, Error *err) {
    RondoWhy why = {{0}};
    watchdog_enter();
    int result = state->task->env->draw(state->vector, 0, image, &why);
    watchdog_leave();
    if (result == RONDO_OK) return true;
    return failure(err, "%s: draw failed: %.900s", state->task->env->name,
                   why.text[0] ? why.text : "it gave no reason");
}

static bool draw_centred(const SceneState *state, Look look, const RondoImage *image, Error *err) {
    Box shape = {0, 0, (float)look.width, (float)look.height};
    float scale = canvas_begin(image, shape, COLOR_BACKGROUND).scale;
    RondoImage inner = picture_new((uint32_t)MAX(lroundf(shape.right * scale), 1),
                                   (uint32_t)MAX(lroundf(shape.bottom * scale), 1));
    bool ok = draw_plainly(state, &inner, err);
    size_t left = (image->width - inner.width) / 2, top = (image->height - inner.height) / 2;
    for (size_t y = 0; y < inner.height; y++)
        memcpy(image->pixels + ((top + y) * image->width + left) * 3,
               inner.pixels + y * inner.width * 3, (size_t)inner.width * 3);
    free(inner.pixels);
    return ok;
}

bool playback_draw(const Playback *playback, const RondoImage *image, Error *err) {
    if (playback->fills_any_shape)
        return draw_centred(&playback->state, playback->look, image, err);
    if (!playback->scene->draw) return draw_plainly(&playback->state, image, err);
    playback->scene->draw(image, &playback->state);
    return true;
}
