#include "actor/env/uav/map_colours.h"

#include "actor/env/uav/map.h"

enum { YELLOW = MAP_NO_FLY | MAP_OBSTACLE, WHITE = YELLOW | MAP_LANDING, HUES = WHITE + 1 };

static int peak_of(const Pixel *pixel) {
    return MAX(pixel->rgb[0], MAX(pixel->rgb[1], pixel->rgb[2]));
}

// The flags of the nearest pure colour, whatever the brightness. Palettes have gold for yellow and
// azure for blue, so yellow takes a wide range of hues, and cyan and magenta narrow ones.
static uint8_t hue_of(const Pixel *pixel) {
    const uint16_t *rgb = pixel->rgb;
    int peak = peak_of(pixel), least = MIN(rgb[0], MIN(rgb[1], rgb[2]));
    if (4 * least >= 3 * peak) return WHITE;
    int percent = rgb[2] == least ? 67 : 85;
    uint8_t flags = 0;
    for (int channel = 0; channel < 3; channel++)
        if (100 * (rgb[channel] - least) >= percent * (peak - least)) flags |= 1 << channel;
    return flags;
}

// As it looks on black. A picture that is transparent throughout has only its colours to go by.
static double brightness_of(const Pixel *pixel, int most_alpha) {
    return peak_of(pixel) * (most_alpha ? (double)pixel->alpha / most_alpha : 1);
}

void map_cells_from_pixels(uint8_t *cells, const Pixel *pixels, size_t count) {
    int most_alpha = 0;
    for (size_t i = 0; i < count; i++) most_alpha = MAX(most_alpha, pixels[i].alpha);
    double brightest = 0, brightest_of_hue[HUES] = {0};
    for (size_t i = 0; i < count; i++) {
        double brightness = brightness_of(&pixels[i], most_alpha);
        cells[i] = hue_of(&pixels[i]);
        brightest = MAX(brightest, brightness);
        brightest_of_hue[cells[i]] = MAX(brightest_of_hue[cells[i]], brightness);
    }
    brightest_of_hue[WHITE] = brightest; // dark grey is a kind of black

    // A soft edge is under half as bright as its paint, which may itself be dark. Specks are
    // darker.
    bool has_black = false;
    for (size_t i = 0; i < count; i++) {
        double brightness = brightness_of(&pixels[i], most_alpha);
        if (2 * brightness <= brightest_of_hue[cells[i]] || 4 * brightness <= brightest)
            cells[i] = 0;
        has_black |= cells[i] == 0;
    }
    // With no black, white is the canvas that a paint program starts with.
    for (size_t i = 0; i < count && !has_black; i++)
        if (cells[i] == WHITE) cells[i] = 0;
}
