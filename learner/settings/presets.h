// The files of deploy/presets, compiled in.
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

typedef struct {
    const char *name, *text; // the text's first line is a comment that says what it is for
} Preset;

extern const Preset presets[]; // ends with a NULL name

// An unknown name is bad input, and the message suggests the nearest.
const Preset *preset_find(const char *name, Error *err);

// Whether a ConfigEntry's origin is a line of a preset.
bool preset_is_origin(const char *origin);

// A line for each: its name and what it is for.
void presets_print(Buffer *out);
