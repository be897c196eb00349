// What a Python environment leaves to the learner's normalization.
#pragma once

#include <stdbool.h>

typedef struct {
    // The name of a wrapper that would have normalized them, or "".
    char observations[64], rewards[64];
    bool small_bytes; // a u8 field's values stay far below its upper bound
} NormalizationNeeds;
