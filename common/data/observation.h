// How an observation becomes a network's input: the fields in order, each flattened. An image,
// whose frame is [H, W] or [H, W, C], becomes [H, W, history, C], which stacks its history into its
// channels. Any other field stays [history, frame].
//
// Acting and training both convert through this, and so see the same floats.
#pragma once

#include "common/base/portable.h"

// For a u8 field whose largest value is `high`.
HD float observation_scale(float high) { return 1.0f / high; }

HD float observation_from_u8(uint8_t value, float scale) { return (float)value * scale; }

// A centered policy subtracts this from each u8 field, after that division.
#define OBSERVATION_CENTER 0.5f

// The i-th number of frames of either type.
HD float observation_read(const void *frames, int64_t i, bool is_u8, float scale) {
    return is_u8 ? observation_from_u8(((const uint8_t *)frames)[i], scale)
                 : ((const float *)frames)[i];
}

// Where, within its field, the `depth` channels of one pixel of one frame begin.
HD int64_t observation_place(int history, int depth, int frame, int pixel) {
    return ((int64_t)pixel * history + frame) * depth;
}
