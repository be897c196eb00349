// An environment's fields as an encoder sees them, in the layout of observation.h.
#pragma once

#include "common/nn/encoder.h"
#include "common/policy/spaces.h"

// The encoder that `text` (the setting net.encoder) describes. The Net that follows it takes
// encoder_features(spec) inputs.
bool encoder_for_spaces(EncoderSpec *spec, const Spaces *spaces, const char *text, Error *err);

// The pixels of one frame, for observation_place. A field that is no image is a single pixel.
int field_pixels(const Field *field);

// Converts one observation's frames[history, frame] of this field to a network's input.
void field_to_input(float *input, const Field *field, const void *frames);
