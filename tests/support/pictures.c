#include "tests/support/pictures.h"

#include <stdlib.h>

#include "common/base/error.h"
#include "common/base/memory.h"

enum { COLOURS = 8, MAX_PIXEL_BYTES = 8 };

static void on_write(png_structp png, png_bytep data, size_t bytes) {
    buffer_add(png_get_io_ptr(png), data, bytes);
}

static void add_colours(png_structp png, png_infop info, PngStyle style) {
    png_color palette[COLOURS];
    for (int i = 0; i < COLOURS; i++)
        palette[i] =
            (png_color){(png_byte)((i & 1) * style.level), (png_byte)((i >> 1 & 1) * style.level),
                        (png_byte)((i >> 2) * style.level)};
    if (style.colour_type == PNG_COLOR_TYPE_PALETTE) png_set_PLTE(png, info, palette, COLOURS);
    if (style.transparent)
        png_set_tRNS(png, info, (png_byte[COLOURS]){0}, COLOURS,
                     &(png_color_16){.blue = (png_uint_16)style.level});
    png_set_gAMA(png, info, 0.2);
}

// A sample of less than 8 bits takes a byte here.
static void fill_row(uint8_t *row, const uint8_t *cells, int width, int channels, PngStyle style) {
    bool grey = !(style.colour_type & PNG_COLOR_MASK_COLOR);
    for (int x = 0; x < width; x++)
        for (int channel = 0; channel < channels; channel++) {
            bool set = grey ? channel == 0 && cells[x] : cells[x] >> channel & 1;
            int sample = style.colour_type == PNG_COLOR_TYPE_PALETTE ? cells[x] : set * style.level;
            if (style.depth == 16) *row++ = (uint8_t)(sample >> 8);
            *row++ = (uint8_t)sample;
        }
}

void png_add(Buffer *out, const uint8_t *cells, int width, int height, PngStyle style) {
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    CHECK(info);
    png_set_write_fn(png, out, on_write, NULL);
    png_set_IHDR(png, info, (png_uint_32)width, (png_uint_32)height, style.depth, style.colour_type,
                 style.interlaced, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    add_colours(png, info, style);
    png_write_info(png, info);
    png_set_packing(png);
    uint8_t *row = memory_zeroed((size_t)width, MAX_PIXEL_BYTES);
    for (int passes = png_set_interlace_handling(png); passes > 0; passes--)
        for (int y = 0; y < height; y++) {
            fill_row(row, cells + (ptrdiff_t)y * width, width, png_get_channels(png, info), style);
            png_write_row(png, row);
        }
    png_write_end(png, NULL);
    png_destroy_write_struct(&png, &info);
    free(row);
}
