// An environment's fields as an encoder sees them, in the layout of observation.h.
#pragma once

#include "common/data/spaces.h"
#include "common/model/encoder.h"

// The encoder that `text` (the setting net.encoder) describes, or that "auto" chooses. The Net that
// follows it takes encoder_features(spec) inputs.
bool encoder_for_spaces(EncoderSpec *spec, const Spaces *spaces, const char *text, Error *err);

// The pixels of one frame, for observation_place. A field that is no image is a single pixel.
int field_pixels(const Field *field);

// Whether a network sees the field's numbers in another order than [history, frame].
bool field_is_interleaved(const Field *field);

// Converts `count` of the field's numbers to floats, in the order that they have.
void field_convert(float *input, const Field *field, const void *values, int64_t count);

// Converts one observation's frames[history, frame] of an interleaved field.
void field_interleave(float *input, const Field *field, const void *frames);
