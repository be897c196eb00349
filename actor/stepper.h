// A vector of environments with its buffers, driven by a policy. Shards and trials are built on it.
#pragma once

#include <stdatomic.h>

#include "actor/env/task.h"
#include "common/policy/policy.h"

// Counts up on entering and on leaving each call of an environment, so that another thread can see
// one that hangs: the count stays odd. May be NULL wherever it is asked for.
typedef atomic_uint Pulse;

// What the calling thread brings.
typedef struct {
    Policy *policy;
    const float *weights;
    const Exploration *exploration; // NULL is greedy
    Pulse *pulse;
} Acting;

void task_spaces(const Task *task, Spaces *spaces);

// A hash of a short rollout with seeded random actions. Two builds of an environment that differ in
// their arithmetic or their rules give different ones. It is 0 for an unrepeatable environment.
bool task_fingerprint(const Task *task, uint64_t *hash, Pulse *pulse, Error *err);

// Sets the action and the log-probability of each row in the batch.
typedef struct {
    bool (*choose)(const void *context, const PolicyBatch *batch, Error *err);
    const void *context;
} Chooser;

Chooser chooser_of(const Acting *acting);

typedef struct {
    uint32_t purpose; // RONDO_TRAINING, RONDO_VALIDATION or RONDO_TEST
    int envs;
    int64_t first_env; // the number by which messages know environment 0
} StepperSetup;

typedef struct Stepper Stepper;

// No episode is open at first. After any failure below, close the stepper.
Stepper *stepper_open(const Task *task, const StepperSetup *setup, Pulse *pulse, Error *err);
void stepper_close(Stepper *stepper);

const Spaces *stepper_spaces(const Stepper *stepper);

// Names the pulse of the thread that makes the next calls, and the buffer that their records are
// appended to. Either may be NULL.
void stepper_attach(Stepper *stepper, Pulse *pulse, Buffer *records);

// Plans an environment's next episode. stepper_reset then begins all that are planned, in one call.
void stepper_plan(Stepper *stepper, int env, uint32_t number, uint64_t seed);
bool stepper_reset(Stepper *stepper, Error *err);

// Gives each of the environment's agents its own exploration draw for the next step.
void stepper_set_draws(Stepper *stepper, int env, uint64_t key);

// One turn of all agents in each open episode: agents act as the environment calls on them, until
// the episode ends or one of them would act a second time.
bool stepper_step(Stepper *stepper, Chooser chooser, Error *err);

// An environment's present or last episode. Sets of agents have a bit for each.
typedef struct {
    uint64_t due;    // to act next; none if the episode is over
    uint64_t acted;  // have acted in this episode
    uint64_t ended;  // have been terminated or truncated
    uint64_t moved;  // have acted in this step
    uint32_t number; // as planned
    uint32_t length; // in steps, saturating
} Episode;

const Episode *stepper_episodes(const Stepper *stepper); // [envs]

// So far: the mean over the agents that have acted, or 0 if none has.
double stepper_return(const Stepper *stepper, int env);

void *stepper_vector(const Stepper *stepper); // of task_player, for drawing

// Closes an episode, whether or not it is over, and fills `results` [episode_width]. Its return is
// the mean over the agents that acted. Figures that the environment has not written are 0.
bool stepper_finish(Stepper *stepper, float *results, int env, Error *err);

// The state between two steps of a training vector whose episodes are all open.
bool stepper_save(Stepper *stepper, Buffer *out, Error *err);
int64_t stepper_state_bytes(const Task *task, int envs); // at most

// Loads into a new stepper. If it sets *lost, no episode is open, and only their numbers are known.
bool stepper_load(Stepper *stepper, bool *lost, const void *state, size_t bytes, Error *err);
