// Images that own their pixels, and PNG.
#pragma once

#include "actor/env/env.h"
#include "common/base/buffer.h"
#include "common/base/error.h"

enum { PICTURE_MIN_SIDE = 16, PICTURE_MAX_SIDE = 2048 };

// A comment in every PNG and GIF, by which an earlier recording is told from other pictures.
#define PICTURE_MARK "Recorded by Rondo"

RondoImage picture_new(uint32_t width, uint32_t height); // black; free its pixels
size_t picture_bytes(const RondoImage *image);

// Reads a --size of W or WxH. The first leaves the height as it is.
bool picture_parse_size(int *width, int *height, const char *text, Error *err);

// Appends a PNG file to `out`.
bool picture_add_png(Buffer *out, const RondoImage *image, Error *err);
