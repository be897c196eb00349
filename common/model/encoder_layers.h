// What the parts of the encoder share: how its layers fit together.
#pragma once

#include "common/base/text.h"
#include "common/model/encoder.h"

// A layer as a user describes it, before it meets a shape.
typedef struct {
    EncoderLayerKind kind;
    int filters, stride;
    int size, width; // of the window; with no width, it is square, or one line of a sequence
    bool same, normalized;
    Activation activation;
} LayerOptions;

// Appends a layer to a field's chain, which must be the last so far.
bool encoder_add_layer(EncoderSpec *spec, int field, const LayerOptions *options, Error *err);
bool encoder_check_size(const EncoderSpec *spec, Error *err);

// One field's layers, [begin, end), and the shape that comes out of them.
typedef struct {
    int begin, end;
    ImageShape out;
} Chain;

Chain encoder_chain(const EncoderSpec *spec, int field);

Label label_shape(FieldForm form, ImageShape shape); // "image 84x84x4"
