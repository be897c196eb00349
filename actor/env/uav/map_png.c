// Reads a map from a PNG. libpng's simplified interface applies gamma and blends alpha, either of
// which can turn a channel's 1 into a 0, so this uses the full one and only widens the samples.
#include <png.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "actor/env/uav/map.h"
#include "actor/env/uav/map_colours.h"
#include "common/base/memory.h"

typedef struct {
    const char *name, *start;
} Format;

static const char png_start[] = "\x89PNG";
static const Format other_formats[] = {
    {"JPEG", "\xff\xd8\xff"}, {"GIF", "GIF8"}, {"TIFF", "II*"}, {"WebP", "RIFF"}};

static bool starts_with(const RondoFile *file, const char *start) {
    return file->bytes >= strlen(start) && memcmp(file->data, start, strlen(start)) == 0;
}

static const char *other_format(const RondoFile *file) {
    for (int i = 0; i < COUNT_OF(other_formats); i++)
        if (starts_with(file, other_formats[i].start)) return other_formats[i].name;
    return NULL;
}

bool map_is_picture(const RondoFile *file) {
    const char *extension = strrchr(file->name, '.');
    return starts_with(file, png_start) || other_format(file) ||
           (extension && (!strcasecmp(extension, ".png") || !strcasecmp(extension, ".bmp")));
}

// libpng leaves by longjmp, so all that must be freed is kept here.
typedef struct {
    const RondoFile *file;
    size_t position;
    Error *err;
    png_structp png;
    png_infop info;
    Pixel *pixels; // [height, width]
} Decoder;

static void on_error(png_structp png, png_const_charp cause) {
    const Decoder *decoder = png_get_error_ptr(png);
    error_set(decoder->err, EXIT_BAD_INPUT, "this PNG is damaged (%s)", cause);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp cause) {
    (void)png;
    (void)cause;
}

static void on_read(png_structp png, png_bytep out, size_t bytes) {
    Decoder *decoder = png_get_io_ptr(png);
    if (bytes > decoder->file->bytes - decoder->position) png_error(png, "it ends too soon");
    memcpy(out, (const uint8_t *)decoder->file->data + decoder->position, bytes);
    decoder->position += bytes;
}

static bool read_header(Decoder *decoder, Map *map) {
    png_structp png = decoder->png;
    png_set_read_fn(png, decoder, on_read);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); // ours has the better message
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1); // text, profiles, gamma
    png_read_info(png, decoder->info);
    map->width = (int)png_get_image_width(png, decoder->info);
    map->height = (int)png_get_image_height(png, decoder->info);
    if (map->width <= MAP_MAX_SIDE && map->height <= MAP_MAX_SIDE) return true;
    return bad_input(decoder->err,
                     "it is %d x %d pixels, and the limit is %d x %d; a map has one pixel for each "
                     "cell, so scale it down without smoothing",
                     map->width, map->height, MAP_MAX_SIDE, MAP_MAX_SIDE);
}

static void read_pixels(Decoder *decoder, const Map *map) {
    png_structp png = decoder->png;
    png_set_expand_16(png);
    png_set_swap(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, UINT16_MAX, PNG_FILLER_AFTER);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, decoder->info);
    size_t width = (size_t)map->width;
    CHECK(png_get_rowbytes(png, decoder->info) == width * sizeof(Pixel));
    decoder->pixels = NEW_ARRAY(Pixel, (size_t)map->height * width);
    for (int pass = 0; pass < passes; pass++)
        for (int y = 0; y < map->height; y++)
            png_read_row(png, (png_bytep)(decoder->pixels + (size_t)y * width), NULL);
    png_read_end(png, NULL); // checks the last checksums
}

static bool decode(Decoder *decoder, Map *map) {
    if (setjmp(png_jmpbuf(decoder->png))) return false;
    if (!read_header(decoder, map)) return false;
    read_pixels(decoder, map);
    size_t count = (size_t)map->width * (size_t)map->height;
    map->cells = NEW_ARRAY(uint8_t, count);
    map_cells_from_pixels(map->cells, decoder->pixels, count);
    return true;
}

static bool check_format(const RondoFile *file, Error *err) {
    if (starts_with(file, png_start)) return true;
    if (file->bytes == 0) return bad_input(err, "the file is empty");
    const char *format = other_format(file);
    if (!format) return bad_input(err, "this is not a PNG, which a map must be");
    return bad_input(err,
                     "this is a %s picture, and a map must be a PNG; save it from the original "
                     "drawing, since compression blurs the cells",
                     format);
}

static bool check_landing(const Map *map, Error *err) {
    int landing = map_count(map, MAP_LANDING);
    if (landing > map_count(map, MAP_LANDING | MAP_NO_FLY)) return true;
    return bad_input(err, "the map has no landing cell%s; " MAP_COLOUR_CODE,
                     landing ? " outside the no-fly zones (white and grey contain red)" : "");
}

bool map_read(Map *map, const RondoFile *file, Error *err) {
    *map = (Map){0};
    if (!check_format(file, err)) return failure_in(err, "%s", file->name);
    Decoder decoder = {.file = file, .err = err};
    decoder.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &decoder, on_error, on_warning);
    decoder.info = png_create_info_struct(decoder.png);
    bool ok = decoder.info ? decode(&decoder, map) && check_landing(map, err)
                           : failure(err, "libpng could not start");
    png_destroy_read_struct(&decoder.png, &decoder.info, NULL);
    free(decoder.pixels);
    if (ok) return true;
    map_free(map);
    return failure_in(err, "%s", file->name);
}
