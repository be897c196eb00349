// What one check left on one device, and how far that is from what it left on another.
#pragma once

#include "common/compute/device.h"

typedef enum {
    COMPARE_BITS, // any difference is infinite
    COMPARE_EACH, // floats: the largest |got - want| / (1 + |want|)
    // Floats: the distance between the arrays, over `travel`. Adam magnifies the rounding of a tiny
    // gradient, so single weights may stray where the whole does not.
    COMPARE_WHOLE,
} OutputComparison;

typedef struct {
    char name[64];
    OutputComparison comparison;
    size_t bytes;
    void *data;
    double travel; // how far training moved it; of an operation, its norm
} CheckOutput;

// Starts as {0}.
typedef struct {
    CheckOutput *items;
    int count;
} CheckOutputs;

// The caller fills its data. The CheckOutput is good until the next is added.
CheckOutput *outputs_add(CheckOutputs *outputs, OutputComparison comparison, size_t bytes,
                         const char *format, ...) PRINTF_LIKE(4, 5);
void outputs_free(CheckOutputs *outputs);

double floats_distance(const float *a, const float *b, size_t count);

typedef struct {
    double size;    // the largest over the outputs; infinite for a NaN, even on both sides
    char where[64]; // that output's name
} Difference;

// With `exactly`, every output must also have the same bits.
Difference outputs_compare(const CheckOutputs *got, const CheckOutputs *want, bool exactly);
