#include "actor/trial.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/base/arena.h"
#include "common/base/host.h"
#include "common/base/memory.h"
#include "common/base/rng.h"
#include "common/policy/segment.h"

struct Trial {
    TrialSetup setup;
    Stepper *stepper;
    Arena *arena;
    float *results; // [count, result_width]
    size_t result_width;
    int *open; // [open_count]  the environments with an episode under way
    int open_count, begun;
    int64_t steps;
};

uint64_t trial_episode_seed(const TrialSetup *setup, uint32_t number) {
    RngPurpose purpose = setup->purpose == RONDO_TEST ? RNG_TEST_EPISODE : RNG_VALIDATION_EPISODE;
    return rng_bits(setup->seed, purpose, number, 0);
}

static void plan_next_episode(Trial *trial, int env) {
    uint32_t number = (uint32_t)trial->setup.first + (uint32_t)trial->begun++;
    stepper_plan(trial->stepper, env, number, trial_episode_seed(&trial->setup, number));
}

static bool check_setup(const TrialSetup *setup, Error *err) {
    if (setup->purpose != RONDO_VALIDATION && setup->purpose != RONDO_TEST)
        return bad_input(err, "%u is not the purpose of a trial", setup->purpose);
    if (setup->first < 0 || setup->count < 0 || setup->width < 1 || setup->max_steps < 1)
        return bad_input(err,
                         "no trial plays %d episodes from number %d, %d at once, for up to %" PRId64
                         " steps",
                         setup->count, setup->first, setup->width, setup->max_steps);
    return true;
}

static bool begin(Trial *trial, const Task *task, Pulse *pulse, Error *err) {
    const TrialSetup *setup = &trial->setup;
    int widest = MIN(setup->width, RECORD_MAX_STREAMS / (int)task->spec.agents);
    trial->open_count = MIN(widest, setup->count);
    StepperSetup vector = {.purpose = setup->purpose, .envs = MAX(trial->open_count, 1)};
    trial->stepper = stepper_open(task, &vector, pulse, err);
    if (!trial->stepper) return false;

    trial->result_width = (size_t)episode_width(stepper_spaces(trial->stepper));
    Arena *arena = trial->arena = arena_new(host_allocator, host_memory_available());
    trial->results = arena_take(arena, (size_t)setup->count, trial->result_width * sizeof(float));
    trial->open = ARENA_ARRAY(arena, int, trial->open_count);
    if (!arena_ok(arena))
        return failure(err, "the results of %d episodes need more memory than is free",
                       setup->count);

    for (int env = 0; env < trial->open_count; env++) {
        trial->open[env] = env;
        plan_next_episode(trial, env);
    }
    return stepper_reset(trial->stepper, err);
}

Trial *trial_open(const Task *task, const TrialSetup *setup, Pulse *pulse, Error *err) {
    if (!check_setup(setup, err)) return NULL;
    Trial *trial = NEW(Trial);
    trial->setup = *setup;
    trial->setup.max_steps = MIN(setup->max_steps, UINT32_MAX); // where lengths saturate
    if (begin(trial, task, pulse, err)) return trial;
    trial_close(trial);
    return NULL;
}

void trial_close(Trial *trial) {
    if (!trial) return;
    stepper_close(trial->stepper);
    arena_free(trial->arena);
    free(trial);
}

// Draws follow the episode, and not the environment that happens to play it.
static void set_draws(Trial *trial) {
    const Episode *episodes = stepper_episodes(trial->stepper);
    for (int i = 0; i < trial->open_count; i++) {
        const Episode *episode = &episodes[trial->open[i]];
        uint64_t seed = trial_episode_seed(&trial->setup, episode->number);
        stepper_set_draws(trial->stepper, trial->open[i],
                          rng_bits(seed, RNG_EXPLORE, 0, episode->length));
    }
}

static bool replace_finished_episodes(Trial *trial, Error *err) {
    const Episode *episodes = stepper_episodes(trial->stepper);
    int still_open = 0;
    for (int i = 0; i < trial->open_count; i++) {
        int env = trial->open[i];
        if (!episodes[env].due || episodes[env].length >= trial->setup.max_steps) {
            size_t index = episodes[env].number - (uint32_t)trial->setup.first;
            float *results = trial->results + index * trial->result_width;
            if (!stepper_finish(trial->stepper, results, env, err)) return false;
            if (trial->begun == trial->setup.count) continue;
            plan_next_episode(trial, env);
        }
        trial->open[still_open++] = env;
    }
    trial->open_count = still_open;
    return stepper_reset(trial->stepper, err);
}

bool trial_advance(Trial *trial, const Acting *acting, Error *err) {
    stepper_attach(trial->stepper, acting->pulse, NULL);
    if (acting->exploration) set_draws(trial);
    trial->steps++;
    return (stepper_step(trial->stepper, chooser_of(acting), err) &&
            replace_finished_episodes(trial, err)) ||
           failure_in(err, "the trial's step %" PRId64, trial->steps);
}

bool trial_finished(const Trial *trial) { return trial->open_count == 0; }

uint32_t trial_longest_open(const Trial *trial) {
    const Episode *episodes = stepper_episodes(trial->stepper);
    uint32_t longest = 0;
    for (int i = 0; i < trial->open_count; i++)
        longest = MAX(longest, episodes[trial->open[i]].length);
    return longest;
}

const float *trial_results(const Trial *trial) { return trial->results; }
