// task_fingerprint: a hash of all that a short random rollout shows of an environment.
#include <xxhash.h>

#include "actor/env/python/python.h"
#include "actor/rollout/env_runner.h"
#include "common/base/rng.h"
#include "common/data/segment.h"

enum { ENVS = 4, STEPS = 64, SEED = 1 };

static int32_t random_choice(const uint8_t *mask, int choices, uint64_t bits) {
    int choice = (int)rng_below(bits, (uint32_t)choices);
    while (mask && !mask[choice]) choice = (choice + 1) % choices;
    return choice;
}

static void choose_row(const PolicyBatch *batch, size_t row, const Spaces *spaces) {
    const ActionSpace *space = &spaces->actions;
    const uint8_t *mask = NULL;
    if (space->masked) mask = batch->mask + row * (size_t)spaces_choice_count(spaces);
    for (int i = 0; i < space->count; i++) {
        size_t at = row * (size_t)space->count + (size_t)i;
        uint64_t bits = rng_split(batch->draws[row], (uint64_t)i);
        if (space->continuous) {
            float share = rng_uniform(bits), low = space->low[i], high = space->high[i];
            ((float *)batch->actions)[at] =
                fmath_clamp((1 - share) * low + share * high, low, high);
        } else {
            ((int32_t *)batch->actions)[at] = random_choice(mask, space->choices[i], bits);
            if (mask) mask += space->choices[i];
        }
    }
    batch->log_probs[row] = 0;
}

static bool choose_at_random(const void *spaces, const PolicyBatch *batch, Error *err) {
    (void)err;
    for (int i = 0; i < batch->count; i++) choose_row(batch, (size_t)batch->rows[i], spaces);
    return true;
}

static void plan_episode(EnvRunner *runner, int env, uint32_t number) {
    env_runner_plan(runner, env, number,
                    rng_bits(SEED, RNG_TRAINING_EPISODE, (uint64_t)env, number));
}

// Appends the step's records, and the results of the episodes that it ends.
static bool take_step(EnvRunner *runner, Buffer *seen, int envs, uint64_t step, Error *err) {
    const Spaces *spaces = env_runner_spaces(runner);
    for (int env = 0; env < envs; env++)
        env_runner_set_draws(runner, env, rng_bits(SEED, RNG_EXPLORE, (uint64_t)env, step));
    if (!env_runner_reset(runner, err)) return false;
    if (!env_runner_step(runner, (Chooser){choose_at_random, spaces}, err)) return false;

    const Episode *episodes = env_runner_episodes(runner);
    for (int env = 0; env < envs; env++) {
        if (episodes[env].due) continue;
        float results[EPISODE_METRICS + SPACES_MAX_METRICS];
        if (!env_runner_finish(runner, results, env, err)) return false;
        buffer_add(seen, results, (size_t)episode_width(spaces) * sizeof(float));
        plan_episode(runner, env, episodes[env].number + 1);
    }
    return true;
}

bool task_fingerprint(const Task *task, uint64_t *hash, WatchdogCounter *watchdog_counter,
                      Error *err) {
    *hash = 0;
    if (task->spec.flags & RONDO_UNREPEATABLE) return true;
    PythonTraits python = python_traits(task);
    int envs = python.one_copy || python.vector_width ? 1 : ENVS;
    EnvRunnerSetup setup = {.purpose = RONDO_TRAINING, .envs = envs};
    EnvRunner *runner = env_runner_open(task, &setup, watchdog_counter, err);
    if (!runner) return false;

    Buffer seen = {0};
    env_runner_attach(runner, watchdog_counter, &seen);
    for (int env = 0; env < envs; env++) plan_episode(runner, env, 0);
    bool ok = true;
    for (uint64_t step = 0; ok && step < STEPS; step++) {
        seen.size = 0;
        ok = take_step(runner, &seen, envs, step, err);
        *hash = XXH3_64bits_withSeed(seen.data, seen.size, *hash) | 1; // never the 0 above
    }
    buffer_free(&seen);
    env_runner_close(runner);
    return ok;
}
