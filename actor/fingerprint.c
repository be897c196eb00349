// task_fingerprint: a hash of all that a short random rollout shows of an environment.
#include <xxhash.h>

#include "actor/stepper.h"
#include "common/base/rng.h"
#include "common/policy/segment.h"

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

static void plan_episode(Stepper *stepper, int env, uint32_t number) {
    stepper_plan(stepper, env, number, rng_bits(SEED, RNG_TRAINING_EPISODE, (uint64_t)env, number));
}

// Appends the step's records, and the results of the episodes that it ends.
static bool take_step(Stepper *stepper, Buffer *seen, uint64_t step, Error *err) {
    const Spaces *spaces = stepper_spaces(stepper);
    for (int env = 0; env < ENVS; env++)
        stepper_set_draws(stepper, env, rng_bits(SEED, RNG_EXPLORE, (uint64_t)env, step));
    if (!stepper_reset(stepper, err)) return false;
    if (!stepper_step(stepper, (Chooser){choose_at_random, spaces}, err)) return false;

    const Episode *episodes = stepper_episodes(stepper);
    for (int env = 0; env < ENVS; env++) {
        if (episodes[env].due) continue;
        float results[EPISODE_FIGURES + SPACES_MAX_FIGURES];
        if (!stepper_finish(stepper, results, env, err)) return false;
        buffer_add(seen, results, (size_t)episode_width(spaces) * sizeof(float));
        plan_episode(stepper, env, episodes[env].number + 1);
    }
    return true;
}

bool task_fingerprint(const Task *task, uint64_t *hash, Pulse *pulse, Error *err) {
    *hash = 0;
    if (task->spec.flags & RONDO_UNREPEATABLE) return true;
    StepperSetup setup = {.purpose = RONDO_TRAINING, .envs = ENVS};
    Stepper *stepper = stepper_open(task, &setup, pulse, err);
    if (!stepper) return false;

    Buffer seen = {0};
    stepper_attach(stepper, pulse, &seen);
    for (int env = 0; env < ENVS; env++) plan_episode(stepper, env, 0);
    bool ok = true;
    for (uint64_t step = 0; ok && step < STEPS; step++) {
        seen.size = 0;
        ok = take_step(stepper, &seen, step, err);
        *hash = XXH3_64bits_withSeed(seen.data, seen.size, *hash) | 1; // never the 0 above
    }
    buffer_free(&seen);
    stepper_close(stepper);
    return ok;
}
