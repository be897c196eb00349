// An encoder turns observations into the features that a dense Net takes. Each field goes through
// its own chain of convolutions and poolings, which may be empty; the results are flattened and
// joined in the fields' order. Like a Net, it is a description, weights and a pass.
//
// An encoder without layers, such as a zeroed EncoderSpec, has no weights and costs nothing.
#pragma once

#include "common/base/buffer.h"
#include "common/nn/net.h"

enum {
    ENCODER_MAX_FIELDS = 16,
    ENCODER_MAX_LAYERS = 32, // over all fields
    ENCODER_MAX_KERNEL = 1024,
    ENCODER_MAX_FILTERS = 4096,
    ENCODER_NAME_SIZE = 32,
};

// The description.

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
    bool same; // as it was described; `window` holds the padding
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
//     map: conv 32x8 stride 4, conv 64x3, prices: avgpool 2
//
// policy/encoding.h makes a spec from an environment's spaces.
bool encoder_parse(EncoderSpec *spec, const char *text, Error *err);

// Gives each field of such a spec the layers that usually suit its shape.
bool encoder_choose(EncoderSpec *spec, Error *err);

// In one canonical spelling, which encoder_parse reads back.
void encoder_print(Buffer *out, const EncoderSpec *spec);

// The numbers in one row of the input, and of the result. Both are 0 for a zeroed spec.
int encoder_inputs(const EncoderSpec *spec);
int encoder_features(const EncoderSpec *spec);

// Of one row's forward pass.
int64_t encoder_multiply_adds(const EncoderSpec *spec);

// The weights. A convolution's are [kernel height, kernel width, channels, filters], and its bias
// is [filters].

NetTensors encoder_tensors(const EncoderSpec *spec);

// A multiple of NET_ALIGNMENT, so that a Net's weights may follow in the same array.
int64_t encoder_weight_count(const EncoderSpec *spec);

// As net_initialize. Its draws differ from those of a Net with the same `network`.
void encoder_initialize(float *weights, const EncoderSpec *spec, uint64_t seed, int network);

// The activations. From here on, every float pointer is device memory, and nothing allocates or
// waits for the device.

typedef struct {
    Device *device;
    EncoderSpec spec;
    PassKind kind;
    int max_rows;
    int64_t offsets[ENCODER_MAX_LAYERS];  // where each layer's weights start
    float *outputs[ENCODER_MAX_LAYERS];   // [max_rows, height, width, channels]
    float *gradients[ENCODER_MAX_LAYERS]; // likewise, from before the activation
    float *joined;                        // [max_rows, features], if there are several fields
    float *workspace;                     // for the convolutions
    const float *input;                   // of the latest forward
} EncoderPass;

// The arena owns its memory; ask arena_ok before using it.
void encoder_pass_init(EncoderPass *pass, Device *device, Arena *arena, const EncoderSpec *spec,
                       int max_rows, PassKind kind);

// From input[rows, inputs] to the result, [rows, features], which is good until the next forward.
// Without layers, the result is `input` itself.
const float *encoder_forward(EncoderPass *pass, const float *weights, const float *input, int rows);

// Where a Net that took the features leaves their gradient: [rows, features] for
// NetGradients.input. NULL if the encoder has no weights, so that the Net skips that work.
float *encoder_take_gradient(Arena *arena, const EncoderSpec *spec, int rows);

// Overwrites d_weights[encoder_weight_count] with the gradient through the first `rows` rows of the
// latest forward. That of the features is d_features, plus d_more unless it is NULL (for a second
// Net on the same features). The weights and the input must not have changed since the forward.
void encoder_backward(EncoderPass *pass, float *d_weights, const float *weights,
                      const float *d_features, const float *d_more, int rows);
