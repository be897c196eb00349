// Chooses a few colours to stand for many.
#pragma once

#include "actor/env/canvas.h"

enum { PALETTE_MAX_COLORS = 255 }; // which leaves a GIF one for transparency

typedef struct {
    // For each of the 2^24 colours: how often it was seen, and after the choice its index.
    uint32_t *table;
    Color colors[PALETTE_MAX_COLORS];
    int count;
} Palette;

void palette_init(Palette *palette);
void palette_free(Palette *palette);

static inline Color color_of_pixel(const uint8_t *pixel) {
    return (Color)pixel[0] << 16 | (Color)pixel[1] << 8 | pixel[2];
}

static inline void palette_see(Palette *palette, Color color) {
    palette->table[color] += palette->table[color] < UINT32_MAX;
}

// Once, after at least one colour was seen. It takes only colours that were seen, so flat areas
// stay exact, and so does everything if there are few enough.
void palette_choose(Palette *palette);

// Of the chosen colour nearest to one that was seen.
static inline uint8_t palette_index(const Palette *palette, Color color) {
    return (uint8_t)palette->table[color];
}
