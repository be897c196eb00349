// For the tests of `rondo record` and `rondo watch`: a quick run, and reading a PNG.
#pragma once

#include <png.h>
#include <stdlib.h>

#include "common/base/memory.h"
#include "tests/support/probe.h"
#include "tools/picture/picture.h"

#define TRAIN_QUICKLY "rondo train " SHORT_RUN " eval.max_steps=50 "

// Free its pixels.
static inline RondoImage read_png(const char *name) {
    png_image png = {.version = PNG_IMAGE_VERSION};
    assert_true(png_image_begin_read_from_file(&png, scratch_path(name).text));
    png.format = PNG_FORMAT_RGB;
    RondoImage image = picture_new(png.width, png.height);
    assert_true(png_image_finish_read(&png, NULL, image.pixels, 0, NULL));
    return image;
}
