// Tells which kind of cell each pixel was meant as, whichever program's palette painted it.
#pragma once

#include "common/base/portable.h"

typedef struct {
    uint16_t rgb[3], alpha;
} Pixel;

// Gives each of `count` cells its flags: bits 0, 1 and 2 for red, green and blue.
void map_cells_from_pixels(uint8_t *cells, const Pixel *pixels, size_t count);
