// Runs each operation and each algorithm on a GPU and on the CPU, and compares what they leave.
#pragma once

#include <stdio.h>

#include "common/compute/device.h"

typedef enum {
    ROLE_REFERENCE, // the CPU
    ROLE_FP32,      // the others are one GPU, opened in three ways
    ROLE_EAGER,     // fp32, without graphs
    ROLE_TF32,
    ROLE_COUNT,
} DeviceRole;

// Whether a card gets the checks at the presets' sizes by default. Every real one does.
bool selftest_is_full_size(const Device *gpu);

typedef struct {
    const char *only; // a part of the names of the checks to run, or NULL for all
    bool full_size;   // include the checks at the presets' sizes
} SelftestScope;

// Prints a table, a row at a time. Fails if any comparison does.
bool selftest_run(Device *const devices[ROLE_COUNT], SelftestScope scope, FILE *out, Error *err);
