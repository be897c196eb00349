// The inside of an EnvRunner, shared by the files that implement it: env_runner.c calls the
// environment, env_runner_outcome.c validates its output, env_runner_records.c writes records, and
// env_runner_state.c saves and loads.
#pragma once

#include "actor/rollout/env_runner.h"
#include "common/base/arena.h"
#include "common/base/finite.h"
#include "common/data/segment.h"

struct EnvRunner {
    const Task *task;
    const RondoEnv *env;
    void *vector;
    EnvRunnerSetup setup;
    Spaces spaces;
    RecordLayout layout;
    size_t action_bytes, mask_bytes; // of one row; there is no mask unless actions are masked
    int longest_history;
    Arena *arena;

    WatchdogCounter *watchdog_counter;
    Buffer *records;

    Episode *episodes; // [envs]
    uint64_t *seeds;   // [envs]
    uint8_t *chosen;   // [envs]  1 for those that the next reset or step applies to
    int planned;       // episodes that the next reset begins
    RondoStep out;

    // A row is one agent of one environment.
    Agent agent;
    int *due_rows;          // [rows]  those that act in the next call of the environment
    uint64_t *draws;        // [rows]  random bits for sampling the action
    uint8_t *actions;       // [rows, action_bytes]  each agent's last
    float *log_probs;       // [rows]  of those actions
    float *pending_reward;  // [rows]  reward since the agent's last turn
    double *episode_return; // [rows]  reward in this episode
    // [rows, hidden size]  from which each last action was chosen, if an agent can wait; else NULL
    float *hidden_before;

    void *saved; // [saved_room]  aligned, for the environment's save and load
    size_t saved_room;
};

static inline uint64_t agent_bit(int agent) { return (uint64_t)1 << agent; }

static inline size_t row_of(const EnvRunner *runner, int env, int agent) {
    return (size_t)env * (size_t)runner->spaces.agents + (size_t)agent;
}

// It has acted, and has yet to see what came of that.
static inline bool is_waiting(const Episode *episode, uint64_t agent) {
    return episode->acted & ~episode->due & ~episode->ended & agent;
}

static inline size_t hidden_bytes(const EnvRunner *runner) {
    return (size_t)runner->agent.hidden_size * sizeof(float);
}

static inline size_t hidden_offset(const EnvRunner *runner, size_t row) {
    return row * (size_t)runner->agent.hidden_size;
}

static inline bool begins_late(const EnvRunner *runner, const Episode *episode) {
    return runner->task->resets_late && !(episode->due | episode->acted | episode->ended);
}

// Brackets a call of the environment. Leaving turns any result but RONDO_OK into an error.
void env_runner_enter(const EnvRunner *runner, RondoWhy *why);
bool env_runner_leave(const EnvRunner *runner, int result, const char *call, RondoWhy *why,
                      Error *err);

// Validates and applies what a reset or a step wrote for the chosen environments.
bool env_runner_take_outcomes(EnvRunner *runner, Error *err);

// Appends the records of a row's first observation, or that of its transition.
void env_runner_record_first(const EnvRunner *runner, size_t row);
void env_runner_record_transition(const EnvRunner *runner, size_t row, RecordKind kind);
