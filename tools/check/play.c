#include "tools/check/play.h"

#include <string.h>

#include "common/base/rng.h"
#include "common/data/segment.h"

static int32_t choose(const uint8_t *mask, int choices, uint64_t bits) {
    if (!mask) return (int32_t)rng_below(bits, (uint32_t)choices);
    uint32_t allowed = 0;
    for (int i = 0; i < choices; i++) allowed += mask[i];
    int32_t choice = 0;
    for (uint32_t skip = rng_below(bits, allowed); !mask[choice] || skip-- > 0;) choice++;
    return choice;
}

static bool choose_by_script(const void *context, const PolicyBatch *batch, Error *err) {
    (void)err;
    const ScriptedPlay *play = context;
    const Spaces *spaces = env_runner_spaces(play->runner);
    const ActionSpace *space = &spaces->actions;
    for (const int *row = batch->rows; row < batch->rows + batch->count; row++) {
        int who = play->script.first_env * spaces->agents + *row;
        uint64_t key = rng_bits(0, RNG_EXPLORE, (uint64_t)who, (uint64_t)play->step);
        const uint8_t *mask =
            space->masked ? batch->mask + (ptrdiff_t)*row * spaces_choice_count(spaces) : NULL;
        for (int a = 0, at = *row * space->count; a < space->count; a++, at++) {
            uint64_t bits = play->script.stubborn ? 0 : rng_split(key, (uint64_t)a);
            if (space->continuous)
                ((float *)batch->actions)[at] =
                    space->low[a] + rng_uniform(bits) * (space->high[a] - space->low[a]);
            else
                ((int32_t *)batch->actions)[at] = choose(mask, space->choices[a], bits);
            if (mask) mask += space->choices[a];
        }
    }
    return true;
}

bool play_open(ScriptedPlay *play, const Task *task, CrashMonitor *monitor, PlayScript script,
               Error *err) {
    *play = (ScriptedPlay){
        .script = script, .inspector = {.task = task, .monitor = monitor, .bright = script.bright}};
    EnvRunnerSetup setup = {script.purpose, script.envs, .first_env = script.first_env};
    if (script.bare) crash_monitor_enter(monitor, "create");
    play->runner =
        env_runner_open(script.bare ? task : inspector_task(&play->inspector), &setup, NULL, err);
    return play->runner != NULL;
}

void play_close(ScriptedPlay *play) {
    env_runner_close(play->runner);
    play->runner = NULL;
}

static void plan_episode(const ScriptedPlay *play, int env, uint32_t number) {
    int who = play->script.first_env + env;
    env_runner_plan(play->runner, env, number,
                    rng_bits(play->script.seeding, RNG_TRAINING_EPISODE, (uint64_t)who, number));
}

static bool reset_planned(ScriptedPlay *play, Error *err) {
    if (!env_runner_reset(play->runner, err)) return false;
    memcpy(play->digests, play->inspector.digests, sizeof play->digests);
    memset(play->inspector.digests, 0, sizeof play->digests);
    return true;
}

bool play_begin(ScriptedPlay *play, Error *err) {
    play->step = 0;
    for (int env = 0; env < play->script.envs; env++) plan_episode(play, env, 0);
    return reset_planned(play, err);
}

bool play_step(ScriptedPlay *play, Error *err) {
    if (play->script.bare) crash_monitor_enter(play->inspector.monitor, "step or reset");
    if (!env_runner_step(play->runner, (Chooser){choose_by_script, play}, err)) return false;
    play->step++;
    for (int env = 0; env < play->script.envs; env++) {
        const Episode *episode = &env_runner_episodes(play->runner)[env];
        if (episode->due) continue;
        float results[EPISODE_METRICS + SPACES_MAX_METRICS];
        if (!env_runner_finish(play->runner, results, env, err)) return false;
        play->episodes++;
        play->returns += results[EPISODE_RETURN];
        play->lengths += results[EPISODE_LENGTH];
        plan_episode(play, env, episode->number + 1);
    }
    return reset_planned(play, err);
}

bool play_load(ScriptedPlay *play, bool *lost, const ScriptedPlay *saved, const Buffer *state,
               Error *err) {
    play->step = saved->step;
    memcpy(play->inspector.begun, saved->inspector.begun, sizeof play->inspector.begun);
    return env_runner_load(play->runner, lost, state->data, state->size, err);
}
