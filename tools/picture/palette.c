#include "tools/picture/palette.h"

#include <stdlib.h>

#include "common/base/buffer.h"
#include "common/base/memory.h"

enum { ALL_COLORS = 1 << 24 };

typedef struct {
    Color color;
    float weight;
    int distance, nearest; // among those chosen so far
} ColorCandidate;

void palette_init(Palette *palette) {
    *palette = (Palette){.table = NEW_ARRAY(uint32_t, ALL_COLORS)};
}

void palette_free(Palette *palette) { free(palette->table); }

// Squared, and weighted roughly as the eye does.
static int distance_between(Color a, Color b) {
    int red = (int)(a >> 16) - (int)(b >> 16), blue = (int)(a & 0xff) - (int)(b & 0xff);
    int green = (int)(a >> 8 & 0xff) - (int)(b >> 8 & 0xff);
    return 3 * red * red + 4 * green * green + 2 * blue * blue;
}

static const ColorCandidate *worst_served(const ColorCandidate *candidates, size_t count) {
    const ColorCandidate *worst = NULL;
    float most = 0;
    for (const ColorCandidate *one = candidates; one < candidates + count; one++) {
        float harm = one->weight * (float)one->distance;
        if (harm <= most) continue;
        most = harm;
        worst = one;
    }
    return worst;
}

// Each next colour is the one that the palette so far serves worst.
void palette_choose(Palette *palette) {
    Buffer seen = {0};
    for (Color color = 0; color < ALL_COLORS; color++) {
        if (!palette->table[color]) continue;
        ColorCandidate candidate = {color, (float)palette->table[color], INT32_MAX, 0};
        buffer_add(&seen, &candidate, sizeof candidate);
    }
    ColorCandidate *candidates = (ColorCandidate *)seen.data;
    size_t count = seen.size / sizeof(ColorCandidate);
    for (const ColorCandidate *next;
         palette->count < PALETTE_MAX_COLORS && (next = worst_served(candidates, count));) {
        int index = palette->count++;
        palette->colors[index] = next->color;
        for (ColorCandidate *one = candidates; one < candidates + count; one++) {
            int distance = distance_between(one->color, palette->colors[index]);
            if (distance >= one->distance) continue;
            one->distance = distance;
            one->nearest = index;
        }
    }
    for (size_t i = 0; i < count; i++)
        palette->table[candidates[i].color] = (uint32_t)candidates[i].nearest;
    buffer_free(&seen);
}
