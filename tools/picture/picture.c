#include "tools/picture/picture.h"

#include <png.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "common/base/memory.h"
#include "common/base/number.h"
#include "common/base/text.h"

RondoImage picture_new(uint32_t width, uint32_t height) {
    RondoImage image = {.width = width, .height = height};
    image.pixels = NEW_ARRAY(uint8_t, picture_bytes(&image));
    return image;
}

size_t picture_bytes(const RondoImage *image) { return (size_t)image->width * image->height * 3; }

static bool read_side(int *side, const char *text) {
    int64_t number = 0;
    if (!number_read_int(&number, text) || number < PICTURE_MIN_SIDE || number > PICTURE_MAX_SIDE)
        return false;
    *side = (int)number;
    return true;
}

bool picture_parse_size(int *width, int *height, const char *text, Error *err) {
    char first[32];
    int digits = (int)strcspn(text, "xX");
    return (text_format(first, sizeof first, "%.*s", digits, text) && read_side(width, first) &&
            (!text[digits] || read_side(height, text + digits + 1))) ||
           bad_input(err, "--size must be like 480 or 480x360, each from %d to %d, not \"%.80s\"",
                     PICTURE_MIN_SIDE, PICTURE_MAX_SIDE, text);
}

// libpng's simple interface writes no text, so the chunk is put in after the signature and IHDR.
static void add_with_mark(Buffer *out, const uint8_t *file, size_t bytes) {
    enum { HEAD_BYTES = 33, TYPE_BYTES = 4 };
    static const uint8_t chunk[] = "tEXtComment\0" PICTURE_MARK;
    uInt size = sizeof chunk - 1;
    buffer_add(out, file, HEAD_BYTES);
    png_save_uint_32(buffer_extend(out, 4), size - TYPE_BYTES);
    buffer_add(out, chunk, size);
    png_save_uint_32(buffer_extend(out, 4), (png_uint_32)crc32(0, chunk, size));
    buffer_add(out, file + HEAD_BYTES, bytes - HEAD_BYTES);
}

bool picture_add_png(Buffer *out, const RondoImage *image, Error *err) {
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = image->width,
                     .height = image->height,
                     .format = PNG_FORMAT_RGB};
    png_alloc_size_t bytes = PNG_IMAGE_PNG_SIZE_MAX(png);
    void *file = memory_zeroed(bytes, 1);
    bool ok = png_image_write_to_memory(&png, file, &bytes, 0, image->pixels, 0, NULL) ||
              failure(err, "cannot make a PNG: %s", png.message);
    if (ok) add_with_mark(out, file, bytes);
    free(file);
    return ok;
}
