// What a check of operations works with: a device, memory that holds noise, and a place for
// results.
#pragma once

#include "common/base/arena.h"
#include "tools/selftest/outputs.h"

typedef struct {
    Device *device;
    Arena *arena, *shared;
    CheckOutputs *outputs;
    const void *variant; // the check's
    uint64_t draws;
} Probe;

// Ask this before using any memory of the probe's.
bool probe_fits(const Probe *probe);

// Uniform within `scale`. The second and third give device memory.
void probe_fill_noise(Probe *probe, float *host, int64_t count, float scale);
float *probe_noise(Probe *probe, int64_t count, float scale);
// From -2 to 2. A sum of up to 4 million products of them is exact in any order, in TF32 too.
float *probe_integers(Probe *probe, int64_t count);

// Adds device memory to the outputs. COMPARE_WHOLE is taken against the output's own norm.
void probe_keep(Probe *probe, OutputComparison comparison, const float *data, int64_t count,
                const char *name);
