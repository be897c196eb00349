// Spaces and a policy that use every feature at once.
#pragma once

#include <math.h>

#include "common/policy/encoding.h"
#include "common/policy/policy.h"

enum { PIXELS = 2 * 3 * 3, PRICES = 3 * 2, CHOICES = 3 + 2 };

static inline Spaces example_spaces(void) {
    return (Spaces){
        .agents = 2,
        .field_count = 2,
        .metric_count = 1,
        .fields = {{"pixels", FIELD_U8, 2, {3, 3}, .history = 2, .low = 0, .high = 255},
                   {"prices", FIELD_F32, 1, {2}, .history = 3, .low = -INFINITY, .high = 0.1f}},
        .actions = {.masked = true, .count = 2, .choices = {3, 2}},
        .metrics = {"score"},
    };
}

static inline ActionSpace example_torques(void) {
    return (ActionSpace){.continuous = true, .count = 2, .low = {-2, 0.1f}, .high = {2, 0.7f}};
}

static inline PolicySpec example_policy(int hidden) {
    NetSpec net = {PIXELS + PRICES, 1, 2, {{.width = hidden}, {.width = CHOICES}}};
    net.layers[0].activation = ACTIVATION_TANH;
    return (PolicySpec){.spaces = example_spaces(), .net = net, .head = HEAD_EPSILON_GREEDY};
}

static inline PolicySpec recurrent_policy(CellKind kind, int width) {
    PolicySpec spec = example_policy(2);
    spec.cell = (CellSpec){kind, width};
    spec.net.inputs = width;
    return spec;
}

// An encoder, and then one linear layer.
static inline PolicySpec encoded_policy(const char *layers) {
    PolicySpec spec = {.spaces = example_spaces(), .head = HEAD_EPSILON_GREEDY};
    Error err;
    CHECK(encoder_for_spaces(&spec.encoder, &spec.spaces, layers, &err));
    spec.net = (NetSpec){encoder_features(&spec.encoder), 1, 1, {{.width = CHOICES}}};
    return spec;
}
