// Writes PNG files of every kind.
#pragma once

#include <png.h>

#include "common/base/buffer.h"

typedef struct {
    int colour_type, depth; // PNG_COLOR_TYPE_*, and the bits of a sample
    bool interlaced;
    bool transparent; // tRNS, for a type without alpha. Where there is alpha, it is always 0.
    int level;        // of a channel that is set
} PngStyle;

#define PLAIN_PNG ((PngStyle){PNG_COLOR_TYPE_RGB, 8, .level = 255})

// Bits 0, 1 and 2 of a cell set red, green and blue; any of them sets grey. A palette needs 4 bits.
// The file claims a gamma that would darken a faint channel to 0.
void png_add(Buffer *out, const uint8_t *cells, int width, int height, PngStyle style);
