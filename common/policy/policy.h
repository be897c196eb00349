// A policy turns observations into actions. Actors know kinds of head, and never an algorithm.
#pragma once

#include "common/nn/net.h"
#include "common/policy/spaces.h"

typedef enum { HEAD_EPSILON_GREEDY } HeadKind;

// With its weights, all that acting needs.
typedef struct {
    Spaces spaces;
    NetSpec net;
    HeadKind head;
} PolicySpec;

int64_t policy_weight_count(const PolicySpec *spec);

json_t *policy_spec_to_json(const PolicySpec *spec);
// Checks that the parts fit each other, since the JSON comes from a file or a peer.
bool policy_spec_from_json(PolicySpec *spec, const json_t *json, Error *err);

// Whether the weights of `found` mean the same to `wanted`. If not, the error says how they differ.
bool policy_spec_match(const PolicySpec *wanted, const PolicySpec *found, Error *err);

// The part of a version that changes even when the weights do not. It travels as these bytes.
typedef struct {
    float epsilon; // the chance of a uniformly random action
} Exploration;

// Some rows of the caller's buffers. Inputs and outputs are all indexed by rows[i].
typedef struct {
    int count;
    const int *rows;
    const void *frames[SPACES_MAX_FIELDS]; // for each field: [all rows, history, frame]
    const uint8_t *mask;                   // [all rows, choices], if actions are masked
    const uint64_t *draws;                 // [all rows]  random bits; unused when greedy
    void *actions;                         // [all rows, actions.count]
    float *log_probs;                      // [all rows]
} PolicyBatch;

typedef struct Policy Policy;

// Workspace for one thread, on the CPU. It takes batches of any size.
Policy *policy_new(const PolicySpec *spec, Isa isa, Error *err);
void policy_free(Policy *policy);

// Greedy if `exploration` is NULL. A row's action depends on no other row. Fails if the network's
// output is not finite.
bool policy_act(Policy *policy, const PolicyBatch *batch, const float *weights,
                const Exploration *exploration, Error *err);
