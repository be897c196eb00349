// An agent is what acting remembers between steps: the last frames of each observation field, and a
// hidden state. It has one row for each player of each environment. Training, evaluation, `watch`
// and `predict` all act through it:
//
//     agent_reset(row)      an episode's first observation
//     agent_act(rows)       the actions
//     agent_observe(row)    each later observation
//
// The policy is an argument of agent_act, because an agent outlives weights and moves between
// threads, while a Policy is one thread's workspace.
#pragma once

#include "common/base/arena.h"
#include "common/base/buffer.h"
#include "common/policy/policy.h"

// The frame stack of one observation field.
typedef struct {
    uint8_t *frames; // [rows, length, frame_bytes]  oldest first
    size_t frame_bytes, row_bytes;
    size_t given_bytes; // of a row that it is given: row_bytes, or one frame's with env.history
    int length;
    bool is_float;
} History;

typedef struct {
    const Spaces *spaces;
    History fields[SPACES_MAX_FIELDS];
    float *hidden; // [rows, hidden_size]  zero at the start of an episode
    int hidden_size;
} Agent;

// Borrows `spaces`. `hidden_size` is 0 for a feed-forward policy. Check the arena afterwards.
void agent_init(Agent *agent, Arena *arena, const Spaces *spaces, size_t rows, int hidden_size);

// Both read one row of `frames`, which for each field is [rows, given_bytes]. A reset takes the
// whole row, repeats its oldest frame to fill the stack, and zeroes the hidden state; an
// observation pushes only the newest frame. A field with a history of 1 may be written in place,
// and is then not copied. Both refuse NaN and infinity.
bool agent_reset(Agent *agent, size_t row, void *const *frames, Error *err);
bool agent_observe(Agent *agent, size_t row, void *const *frames, Error *err);

// Sets the action and the log-probability of each row in the batch: a policy, or a script.
typedef struct {
    bool (*choose)(const void *context, const PolicyBatch *batch, Error *err);
    const void *context;
} Chooser;

// A behavior policy: a network with one version of its weights.
typedef struct {
    Policy *policy;
    const float *weights;
    const Exploration *exploration; // NULL is greedy
} Behavior;

Chooser chooser_of(const Behavior *behavior);

// Completes the batch with the agent's frames and hidden state, and has its actions chosen.
bool agent_act(Agent *agent, PolicyBatch batch, Chooser chooser, Error *err);

// A row's state. Unless the row `acts_next`, it will observe first, and so a field with a history
// of 1 is left out. After loading, check the reader and agent_is_finite.
void agent_save(const Agent *agent, size_t row, bool acts_next, Buffer *out);
void agent_load(Agent *agent, size_t row, bool acts_next, Reader *in);
bool agent_is_finite(const Agent *agent, size_t row);
