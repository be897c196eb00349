// A head turns a network's outputs into actions. Each kind is one row of `heads`, which acting,
// learning and export all read.
#pragma once

#include "common/policy/policy.h"

typedef struct {
    Device *device; // a CPU
    const Spaces *spaces;
    const float *outputs;  // [batch->count, output_count], and finite
    const float *log_stds; // [actions.count], if actions are continuous
} HeadInput;

typedef struct {
    const char *name;    // in JSON
    const char *meaning; // of the outputs, for people
    bool continuous;     // the kind of action that it gives
    bool has_log_std;    // a learned vector among the policy's weights: the tensor log_deviation
    int (*output_count)(const Spaces *spaces);
    // Greedy if `exploration` is NULL.
    bool (*act)(const PolicyBatch *batch, const HeadInput *in, const Exploration *exploration,
                Error *err);
    // Exports the greedy action: a score for each choice, of which the best allowed one is taken,
    // or each continuous action, where its bounds are -1 and 1.
    Symbol (*emit)(Emitter *e, Symbol outputs);
} Head;

enum { HEAD_KINDS = HEAD_SMOOTH_SQUASHED + 1 };
enum { MAX_LOG_STD = 30 }; // a Gaussian head refuses one further from zero
extern const Head heads[HEAD_KINDS];

// What an evaluation samples with. A head with no distribution of its own takes one of the two.
#define EVAL_EPSILON "0.05"
#define EVAL_NOISE "0.1"
static inline Exploration head_sampling(HeadKind head, double epsilon, double noise) {
    return (Exploration){.epsilon = head == HEAD_EPSILON_GREEDY ? (float)epsilon : 0,
                         .std = head == HEAD_TANH ? (float)noise : 0};
}
