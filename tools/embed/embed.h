// All that librondo_policy.so exports. rondo_rl/policy_library.py is the other side.
#pragma once

#include "common/policy/policy_file.h"

#define EXPORTED __attribute__((visibility("default")))

// One thread at a time may use it.
typedef struct {
    PolicyFile file;
    Policy *policy;
    char *description, *graph; // made when first asked for
} EmbeddedPolicy;

typedef struct {
    int32_t count;
    int32_t sample; // 0 is greedy
    float epsilon, temperature;
    uint64_t seed, call;                   // the coordinates of the random draws
    const void *frames[SPACES_MAX_FIELDS]; // for each field: [count, history, frame]
    const uint8_t *mask; // [count, choices]  for any discrete actions, trained with masks or not
    float *hidden;       // [count, state_width]  acting advances it
    void *actions;       // [count, parts]
} EmbeddedBatch;

// From the bytes of a policy file. NULL on failure.
EXPORTED EmbeddedPolicy *rondo_policy_open(const void *data, size_t bytes, Error *err);
EXPORTED void rondo_policy_close(EmbeddedPolicy *self);

EXPORTED bool rondo_policy_act(EmbeddedPolicy *self, const EmbeddedBatch *batch, Error *err);

// The policy owns what these three return. The texts are JSON.
EXPORTED const char *rondo_policy_describe(EmbeddedPolicy *self);
EXPORTED const char *rondo_policy_graph(EmbeddedPolicy *self); // see graph.c
EXPORTED const float *rondo_policy_weights(const EmbeddedPolicy *self);
