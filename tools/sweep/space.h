// The settings that a sweep varies, each as --tune gives it:
//
//   algo.clip=0.1:0.4               a range; of integers, if the setting is an integer
//   algo.lr=log:1e-5:1e-2           even in the logarithm
//   algo.gamma=near1:0.9:0.9999     even in the logarithm of 1 - x
//   algo.lr=log:1e-5:1e-2:4         only 4 values of the range, evenly spaced
//   net.activation=tanh,relu        choices
//   net.hidden=[64,64],[256,256]    brackets keep a choice whole
//   env.size=int:4:12               integers, where the type is not known; also int:log:
#pragma once

#include "common/base/error.h"
#include "common/base/text.h"

enum { SEARCH_MAX_DIMENSIONS = 32, SEARCH_MAX_CHOICES = 256 };

typedef enum { SCALE_LINEAR, SCALE_LOG, SCALE_NEAR_ONE, SCALE_CHOICES } DimensionScale;

typedef struct {
    char *key;
    DimensionScale scale;
    bool integer, percent; // of a range
    double low, high;
    int count;      // of choices, or of a range's values; 0 for a whole range
    char **choices; // with SCALE_CHOICES
    double *values; // of a range with a count
} Dimension;

// Starts as {0}.
typedef struct {
    int count;
    Dimension dimensions[SEARCH_MAX_DIMENSIONS];
} SearchSpace;

// For each dimension, the setting's value, or the index of its choice.
typedef struct {
    double values[SEARCH_MAX_DIMENSIONS];
} SearchPoint;

// Adds "KEY=...". It does not check that the setting exists or accepts these values.
bool search_space_add(SearchSpace *space, const char *text, Error *err);
void search_space_free(SearchSpace *space);

// The number of points in the grid of all values, at most `limit`. A whole range of reals has none.
bool search_grid_size(int *size, const SearchSpace *space, int limit, Error *err);
// The last dimension changes fastest.
SearchPoint search_grid_point(const SearchSpace *space, int index);

// The value as the setting takes it. The result is in `label` or in the dimension.
const char *dimension_text(const Dimension *dimension, double value, Label *label);
// Its exact inverse. False for a text that is not of this dimension.
bool dimension_read(double *value, const Dimension *dimension, const char *text);

// How many values there are, or 0 for a whole range of reals.
int64_t dimension_size(const Dimension *dimension);
// The value at a position from 0 to 1 along the scale. A real is rounded to a few digits.
double dimension_value(const Dimension *dimension, double position);
// The position of a value; for a choice, its index.
double dimension_position(const Dimension *dimension, double value);
