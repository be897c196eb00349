// Frames gathered into a looping GIF. They wait in memory, compressed, so that one palette can be
// chosen for them all: then nothing flickers, and each frame holds only the pixels that changed.
#pragma once

#include "tools/picture/picture.h"

enum { FILM_MAX_BYTES = 1 << 30 }; // of the waiting frames

typedef struct Film Film;

Film *film_new(uint32_t width, uint32_t height);
void film_free(Film *film);

// The frame has the film's size, and shows for that long. A GIF counts hundredths of a second.
bool film_add(Film *film, const RondoImage *frame, double seconds, Error *err);

// Once, after at least one frame. Appends the file to `out`.
bool film_encode(Buffer *out, Film *film, Error *err);
