// The inside of a Stepper, shared by the files that implement it: stepper.c calls the environment,
// stepper_outcome.c takes in what it wrote, stepper_records.c writes records, and stepper_state.c
// saves and loads.
#pragma once

#include "actor/stepper.h"
#include "common/base/arena.h"
#include "common/nn/finite.h"
#include "common/policy/segment.h"

// One field of every row's observation. An environment does not say beforehand which rows it will
// write, so it gets a buffer of its own, unless there is no history to overwrite.
typedef struct {
    uint8_t *seen;    // [rows, history, frame]  what the policy sees
    uint8_t *written; // [rows, history, frame]  what the environment writes
    size_t frame_bytes, row_bytes;
    int history;
    bool real;
} Window;

// `frames` lie in one of the window's buffers.
static inline bool window_is_finite(const Window *window, const void *frames, size_t bytes) {
    return !window->real || all_finite(frames, (int64_t)(bytes / sizeof(float)));
}

struct Stepper {
    const RondoEnv *env;
    void *vector;
    StepperSetup setup;
    Spaces spaces;
    RecordLayout layout;
    size_t action_bytes, mask_bytes; // of one row; there is no mask unless actions are masked
    int longest_history;
    Arena *arena;

    Pulse *pulse;
    Buffer *records;

    Episode *episodes; // [envs]
    uint64_t *seeds;   // [envs]
    uint8_t *chosen;   // [envs]  for the next call of the environment
    int planned;       // episodes that the next reset begins
    RondoStep out;

    Window windows[SPACES_MAX_FIELDS];
    int *due_rows;    // [rows]
    uint64_t *draws;  // [rows]
    uint8_t *actions; // [rows, action_bytes]  each agent's last
    float *log_probs; // [rows]  of those actions
    float *pending;   // [rows]  reward since the agent's last turn
    double *earned;   // [rows]  reward in this episode

    void *saved; // [saved_room]  aligned, for the environment's save and load
    size_t saved_room;
};

static inline uint64_t agent_bit(int agent) { return (uint64_t)1 << agent; }

static inline size_t row_of(const Stepper *stepper, int env, int agent) {
    return (size_t)env * (size_t)stepper->spaces.agents + (size_t)agent;
}

// Brackets a call of the environment. Leaving turns any result but RONDO_OK into an error.
void stepper_enter(const Stepper *stepper, RondoWhy *why);
bool stepper_leave(const Stepper *stepper, int result, const char *call, RondoWhy *why, Error *err);

// Checks and takes in what a reset or a step wrote for the chosen environments.
bool stepper_take_outcomes(Stepper *stepper, Error *err);

// Whether a mask allows some choice in each part of an action.
bool mask_is_playable(const uint8_t *mask, const ActionSpace *actions);

// Appends the records of a row's first observation, or that of its transition.
void stepper_record_first(const Stepper *stepper, size_t row);
void stepper_record_transition(const Stepper *stepper, size_t row, RecordKind kind);
