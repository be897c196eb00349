#pragma once

#include "common/compute/kernel.h"

// The value travels in the arguments, so it needs no staging memory and no wait.
typedef struct {
    float *to;
    float value;
} FillFloats;

HD void fill_floats_row(const FillFloats *k, int i) { k->to[i] = k->value; }
KERNEL(fill_floats, FillFloats)
