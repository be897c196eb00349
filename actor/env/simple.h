// All of RondoEnv but `open`, for the usual case: one agent, one field without history, no mask,
// and a state that is one plain struct. Such an environment writes only its Dynamics.
#pragma once

#include "actor/env/env.h"
#include "common/base/buffer.h"
#include "common/base/rng.h"

typedef struct {
    float reward;
    uint8_t status; // RONDO_ACTS, RONDO_TERMINATED or RONDO_TRUNCATED
} SimpleOutcome;

// Each function works on one environment's `state`.
typedef struct {
    // What all of a task's environments read, such as its settings. The task frees it. `prepare`
    // hands it to each zeroed state, before the first start. Both may be NULL.
    void *shared;
    void (*prepare)(void *state, const void *shared);
    void (*start)(void *state, uint64_t seed);
    // The action is valid: choices are in range, and floats are clipped to their bounds.
    SimpleOutcome (*advance)(void *state, const void *action);
    uint32_t repeat; // action repeat: a step advances this often, or once if it is 0, and sums the
                     // rewards
    void (*observe)(void *frame, const void *state);
    void (*report)(float *metrics, const void *state); // NULL if there are no metrics
    void (*draw)(const RondoImage *image, const void *state);

    // Whether an episode in progress could be in this loaded state. Must hold after every step that
    // goes on from a state for which it held.
    bool (*plausible)(const void *state);
    // If these are NULL the state is saved as it is, and so must have no padding.
    size_t (*pack)(uint8_t *out, const void *state); // returns the bytes written
    bool (*unpack)(void *state, Reader *in);
    size_t state_size, packed_size; // the latter is the most that `pack` writes
} Dynamics;

// Ends an `open` that has put its field, actions and metrics in `spec`.
int simple_open(void **task, RondoSpec *spec, const Dynamics *dynamics);

void simple_close(void *task);
int simple_create(void **vector, const void *task, uint32_t count, uint32_t purpose, RondoWhy *why);
void simple_destroy(void *vector);
int simple_reset(void *vector, const uint8_t *chosen, const uint64_t *seeds, const RondoStep *out,
                 RondoWhy *why);
int simple_step(void *vector, const uint8_t *chosen, const void *actions, const RondoStep *out,
                RondoWhy *why);
int simple_save(void *vector, void *state, size_t *bytes, RondoWhy *why);
int simple_load(void *vector, const void *state, size_t bytes, RondoWhy *why);
int simple_draw(void *vector, uint32_t index, const RondoImage *image, RondoWhy *why);
void simple_metrics(float *metrics, const void *vector, uint32_t index); // needs `report`

// const RondoEnv x_env = {.name = "x", .summary = "...", .open = open_x, SIMPLE_ENV_FUNCTIONS};
#define SIMPLE_ENV_FUNCTIONS                                                       \
    .version = RONDO_ENV_VERSION, .size = sizeof(RondoEnv), .close = simple_close, \
    .create = simple_create, .destroy = simple_destroy, .reset = simple_reset,     \
    .step = simple_step, .save = simple_save, .load = simple_load, .draw = simple_draw

// The index-th of an episode's draws from [-limit, limit).
static inline double episode_uniform(uint64_t seed, int index, double limit) {
    return (2.0 * rng_uniform(rng_bits(seed, RNG_ENVIRONMENT, (uint64_t)index, 0)) - 1.0) * limit;
}

// An episode that reaches a terminal state on its last allowed step is terminated, not truncated.
static inline uint8_t episode_status(bool terminated, bool out_of_time) {
    return terminated ? RONDO_TERMINATED : out_of_time ? RONDO_TRUNCATED : RONDO_ACTS;
}
