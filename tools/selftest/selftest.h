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
} Role;

// Prints a table, a row at a time. Fails if any comparison does.
bool selftest_run(Device *const devices[ROLE_COUNT], FILE *out, Error *err);
