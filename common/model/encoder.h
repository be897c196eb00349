// An encoder turns observations into the features that a net takes. Each field goes through its own
// chain of convolutions and poolings, which may be empty; the results are flattened and joined in
// the fields' order. This is only its description: encoder_build turns it into the ops of a Model.
#pragma once

#include "common/base/buffer.h"
#include "common/model/net.h"

enum {
    ENCODER_MAX_FIELDS = 16,
    ENCODER_MAX_LAYERS = 32, // over all fields
    ENCODER_MAX_KERNEL = 1024,
    ENCODER_MAX_FILTERS = 4096,
    ENCODER_NAME_SIZE = 32,
};

typedef enum { FORM_FLAT, FORM_SEQUENCE, FORM_IMAGE } FieldForm;

typedef struct {
    char name[ENCODER_NAME_SIZE];
    FieldForm form;
    ImageShape shape; // a sequence is one line; a flat field is one pixel, and takes no layers
} EncoderField;

typedef enum { ENCODER_CONV, ENCODER_MAX_POOL, ENCODER_AVERAGE_POOL } EncoderLayerKind;

typedef struct {
    EncoderLayerKind kind;
    int field;
    ImageWindow window;
    bool same;       // as it was described; `window` holds the padding
    bool normalized; // layer norm over each position's channels comes before the activation
    Activation activation;
} EncoderLayer;

typedef struct {
    int field_count, layer_count;
    EncoderField fields[ENCODER_MAX_FIELDS];
    EncoderLayer layers[ENCODER_MAX_LAYERS]; // field by field
} EncoderSpec;

// Gives layers to a spec whose fields are set. The text is as docs/networks.md describes it:
//
//     none
//     conv 64x6 same tanh, maxpool 2
//     map: conv 32x8 stride 4, conv 64x3 norm, prices: avgpool 2
//
// policy/encoding.h makes a spec from an environment's spaces.
bool encoder_parse(EncoderSpec *spec, const char *text, Error *err);

// Gives each field of such a spec the layers that usually suit its shape.
bool encoder_choose(EncoderSpec *spec, Error *err);

// Makes every convolution of a finished spec normalized.
bool encoder_normalize(EncoderSpec *spec, Error *err);

// In one canonical spelling, which encoder_parse reads back.
void encoder_print(Buffer *out, const EncoderSpec *spec);

// The numbers in one row of the input, and of the result. Both are 0 for a zeroed spec.
int encoder_inputs(const EncoderSpec *spec);
int encoder_features(const EncoderSpec *spec);

// Gives an empty model its inputs and the layers, and returns the features. The spec's fields must
// be set. Orthogonal filters have a gain of sqrt(2), which makes up for a ReLU.
int encoder_build(Model *model, const EncoderSpec *spec, ModelInit init);

// A model of the encoder alone. Without layers it has no tensors, and its output is its input.
Model encoder_model(const EncoderSpec *spec, ModelInit init);
