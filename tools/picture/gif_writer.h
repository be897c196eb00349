// Frames gathered into a looping GIF. They wait in memory, compressed, so that one palette can be
// chosen for them all: then nothing flickers, and each frame holds only the pixels that changed.
#pragma once

#include "tools/picture/picture.h"

enum { GIF_WRITER_MAX_BYTES = 1 << 30 }; // of the waiting frames

typedef struct GifWriter GifWriter;

GifWriter *gif_writer_new(uint32_t width, uint32_t height);
void gif_writer_free(GifWriter *writer);

// The frame has the GIF writer's size, and shows for that long. A GIF counts hundredths of a
// second.
bool gif_writer_add(GifWriter *writer, const RondoImage *frame, double seconds, Error *err);

// Once, after at least one frame. Appends the file to `out`.
bool gif_writer_encode(Buffer *out, GifWriter *writer, Error *err);
