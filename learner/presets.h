// The files of deploy/presets, compiled in.
#pragma once

#include <stddef.h>

typedef struct {
    const char *name, *text; // the text's first line is a comment that says what it is for
} Preset;

extern const Preset presets[]; // ends with a NULL name
