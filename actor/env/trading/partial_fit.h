// Least squares that tells what later inputs explain beyond earlier ones.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { FIT_MAX_INPUTS = 96 };

// The first `earlier` inputs include any constant. A row whose output is NaN is left out.
typedef struct {
    double (*inputs)[FIT_MAX_INPUTS];
    const double *outputs;
    size_t rows;
    int earlier, count;
} FitRows;

// Fits on `fitted`. For each row of `tried`, gives what the earlier inputs leave of its output, and
// how much of that the later ones predict. False if there are too few rows to fit on.
bool partial_fit(double *left, double *predicted, FitRows fitted, FitRows tried);
