// Segments that no environment played: seeded noise, in the form that an actor would send. They are
// valid for any spaces, and each action is one that the mask before it allowed.
#pragma once

#include "common/base/buffer.h"
#include "common/data/segment.h"
#include "learner/run_shape.h"

// Replaces the contents of `out`. A round after the first begins and ends within episodes.
void synthetic_segment(Buffer *out, const Spaces *spaces, const RunShape *shape, int hidden_size,
                       int shard, int64_t round);

// For tables of spaces: a field of `size` floats, and an action that is one of `n` choices.
#define FLOATS(size) \
    { .name = "x", .type = FIELD_F32, .rank = 1, .shape = {size}, .history = 1 }
#define ONE_OF(n)                    \
    {                                \
        .count = 1, .choices = { n } \
    }
#define PLAIN_SPACES(size, n) \
    { .agents = 1, .field_count = 1, .fields = {FLOATS(size)}, .actions = ONE_OF(n) }

// The last three RGB pictures, and one continuous action.
#define PICTURES(height, width)                                                                   \
    {                                                                                             \
        .name = "pixels", .type = FIELD_U8, .rank = 3, .shape = {height, width, 3}, .history = 3, \
        .high = 255                                                                               \
    }
#define PIXEL_SPACES(height, width)                                                      \
    {                                                                                    \
        .agents = 1, .field_count = 1, .fields = {PICTURES(height, width)}, .actions = { \
            .continuous = true,                                                          \
            .count = 1,                                                                  \
            .low = {-1},                                                                 \
            .high = {1}                                                                  \
        }                                                                                \
    }
