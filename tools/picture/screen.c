#include "tools/picture/screen.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "tools/picture/palette.h"

static const uint32_t UNKNOWN = UINT32_MAX;

void screen_resize(Screen *screen, TerminalSize size) {
    screen_free(screen);
    screen->size = size;
    screen->image = picture_new((uint32_t)size.columns, 2 * (uint32_t)MAX(size.rows - 1, 1));
    size_t pixels = picture_bytes(&screen->image) / 3;
    screen->shown = NEW_ARRAY(uint32_t, pixels);
    for (size_t i = 0; i < pixels; i++) screen->shown[i] = UNKNOWN;
    screen->status[0] = '\0';
}

void screen_free(Screen *screen) {
    free(screen->image.pixels);
    free(screen->shown);
}

// The nearer of a colour in xterm's cube of 6 x 6 x 6, and one of its 24 greys. The cube has
// few dark colours, but a clear hue matters more than its brightness.
static uint32_t xterm_index(const uint8_t *pixel) {
    int grey = MIN(MAX(((pixel[0] + pixel[1] + pixel[2]) / 3 - 3) / 10, 0), 23);
    int cube = 0, cube_error = 0, grey_error = 0;
    for (int c = 0; c < 3; c++) {
        int level = pixel[c] < 48 ? 0 : MAX((pixel[c] - 35) / 40, 1);
        int off_cube = pixel[c] - (level ? 55 + 40 * level : 0),
            off_grey = pixel[c] - 8 - 10 * grey;
        cube = 6 * cube + level;
        cube_error += off_cube * off_cube;
        grey_error += off_grey * off_grey;
    }
    int brightest = MAX(MAX(pixel[0], pixel[1]), pixel[2]);
    bool has_hue = brightest - MIN(MIN(pixel[0], pixel[1]), pixel[2]) > 48;
    return (uint32_t)(has_hue || cube_error <= grey_error ? 16 + cube : 232 + grey);
}

static uint32_t color_at(const Screen *screen, int x, int y) {
    const uint8_t *pixel = screen->image.pixels + ((size_t)y * screen->image.width + (size_t)x) * 3;
    return screen->true_color ? color_of_pixel(pixel) : xterm_index(pixel);
}

enum { UPPER, LOWER };

static void print_color(Buffer *out, const Screen *screen, int half, uint32_t color) {
    int command = half == UPPER ? 38 : 48;
    if (screen->true_color)
        buffer_print(out, "\033[%d;2;%u;%u;%um", command, color >> 16, color >> 8 & 0xff,
                     color & 0xff);
    else
        buffer_print(out, "\033[%d;5;%um", command, color);
}

static void print_row(Buffer *out, Screen *screen, int row, uint32_t pen[2]) {
    uint32_t *shown = screen->shown + (size_t)row * screen->image.width * 2;
    for (int x = 0, cursor = -1; x < screen->size.columns; x++, shown += 2) {
        uint32_t cell[2] = {color_at(screen, x, 2 * row), color_at(screen, x, 2 * row + 1)};
        if (memcmp(cell, shown, sizeof cell) == 0) continue;
        memcpy(shown, cell, sizeof cell);
        if (cursor != x) buffer_print(out, "\033[%d;%dH", row + 1, x + 1);
        cursor = x + 1;
        bool plain = cell[UPPER] == cell[LOWER];
        for (int half = plain ? LOWER : UPPER; half <= LOWER; half++) {
            if (pen[half] != cell[half]) print_color(out, screen, half, cell[half]);
            pen[half] = cell[half];
        }
        buffer_print(out, plain ? " " : "▀");
    }
}

// Cut between characters. One that takes several bytes may take fewer cells, but never more.
static void print_status(Buffer *out, const Screen *screen) {
    int bytes = MIN((int)strlen(screen->status), screen->size.columns);
    while (bytes > 0 && (screen->status[bytes] & 0xc0) == 0x80) bytes--;
    buffer_print(out, "\033[%d;1H\033[0m\033[2K%.*s", screen->size.rows, bytes, screen->status);
}

void screen_print(Buffer *out, Screen *screen, const char *status) {
    uint32_t pen[2] = {UNKNOWN, UNKNOWN};
    for (int row = 0; row < screen->size.rows - 1; row++) print_row(out, screen, row, pen);
    char line[sizeof screen->status];
    text_copy(line, sizeof line, status);
    text_make_printable(line);
    if (text_equal(line, screen->status)) return;
    text_copy(screen->status, sizeof screen->status, line);
    print_status(out, screen);
}
