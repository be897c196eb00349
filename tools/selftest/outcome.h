// What one check left on one device, and how far that is from what it left on another.
#pragma once

#include "common/compute/device.h"

typedef enum {
    MEASURE_BITS, // any difference is infinite
    MEASURE_EACH, // floats: the largest |got - want| / (1 + |want|)
    // Floats: the distance between the arrays, over `travel`. Adam magnifies the rounding of a tiny
    // gradient, so single weights may stray where the whole does not.
    MEASURE_WHOLE,
} Measure;

typedef struct {
    char name[64];
    Measure measure;
    size_t bytes;
    void *data;
    double travel; // how far training moved it
} Output;

// Starts as {0}.
typedef struct {
    Output *items;
    int count;
} Outcome;

// The caller fills its data. The Output is good until the next is added.
Output *outcome_add(Outcome *outcome, Measure measure, size_t bytes, const char *format, ...)
    PRINTF_LIKE(4, 5);
void outcome_free(Outcome *outcome);

double floats_distance(const float *a, const float *b, size_t count);

typedef struct {
    double size;    // the largest over the outputs; infinite for a NaN, even on both sides
    char where[64]; // that output's name
} Difference;

// With `exactly`, every output must also have the same bits.
Difference outcome_compare(const Outcome *got, const Outcome *want, bool exactly);
