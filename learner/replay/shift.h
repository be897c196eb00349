// Random shifts (Kostrikov et al., 2021): an image is extended by repeating its edges, and then
// cropped back to its size at a random place.
#pragma once

#include "common/base/portable.h"

// Pixel (y, x) of the result is pixel (y + down, x + right) of the image.
typedef struct {
    int down, right;
} Shift;

HD int shift_source(int place, int by, int length) { return MIN(MAX(place + by, 0), length - 1); }
