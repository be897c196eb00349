// Forward and backward through each field's chain.
#include "common/nn/encoder_kernels.h"
#include "common/nn/encoder_layers.h"
#include "common/nn/pooling.h"

// Gradients stop at a chain's first convolution: nothing before it learns.
static bool needs_gradient(const EncoderSpec *spec, int layer) {
    for (int i = layer; i >= 0 && spec->layers[i].field == spec->layers[layer].field; i--)
        if (spec->layers[i].kind == ENCODER_CONV) return true;
    return false;
}

static bool passes_gradient_on(const EncoderSpec *spec, int layer) {
    return layer > 0 && spec->layers[layer - 1].field == spec->layers[layer].field &&
           needs_gradient(spec, layer - 1);
}

static int64_t workspace_floats(const EncoderPass *pass, int layer) {
    if (pass->spec.layers[layer].kind != ENCODER_CONV) return 0;
    ConvolutionKind last = CONVOLVE_FORWARD;
    if (pass->kind == PASS_WITH_GRADIENTS)
        last = passes_gradient_on(&pass->spec, layer) ? CONVOLVE_INPUT_GRADIENT
                                                      : CONVOLVE_WEIGHT_GRADIENT;
    Convolution conv = {.window = pass->spec.layers[layer].window, .rows = pass->max_rows};
    int64_t most = 0;
    for (conv.kind = CONVOLVE_FORWARD; conv.kind <= last; conv.kind++) {
        int64_t floats = pass->device->convolution_workspace(pass->device, &conv);
        most = MAX(most, floats);
    }
    return most;
}

void encoder_pass_init(EncoderPass *pass, Device *device, Arena *arena, const EncoderSpec *spec,
                       int max_rows, PassKind kind) {
    *pass = (EncoderPass){.device = device, .spec = *spec, .kind = kind, .max_rows = max_rows};
    if (spec->layer_count == 0) return;
    int64_t offset = 0, workspace = 1;
    for (int i = 0; i < spec->layer_count; i++) {
        pass->offsets[i] = offset;
        offset += layer_param_count(&spec->layers[i]);
        workspace = MAX(workspace, workspace_floats(pass, i));

        int64_t count = max_rows * image_size(spec->layers[i].window.out);
        pass->outputs[i] = ARENA_ARRAY(arena, float, count);
        if (kind == PASS_WITH_GRADIENTS && needs_gradient(spec, i))
            pass->gradients[i] = ARENA_ARRAY(arena, float, count);
    }
    pass->workspace = ARENA_ARRAY(arena, float, workspace);
    if (spec->field_count > 1)
        pass->joined = ARENA_ARRAY(arena, float, (int64_t)max_rows *encoder_features(spec));
}

float *encoder_take_gradient(Arena *arena, const EncoderSpec *spec, int rows) {
    if (encoder_weight_count(spec) == 0) return NULL;
    return ARENA_ARRAY(arena, float, (int64_t)rows *encoder_features(spec));
}

// What a field has become just before a layer: a part of the input, or the previous output.
typedef struct {
    const float *data;
    int64_t stride;
    Activation activation; // that made it
} Images;

static Images images_before(const EncoderPass *pass, int field, int layer) {
    const EncoderSpec *spec = &pass->spec;
    if (layer > 0 && spec->layers[layer - 1].field == field) {
        const EncoderLayer *below = &spec->layers[layer - 1];
        return (Images){pass->outputs[layer - 1], image_size(below->window.out), below->activation};
    }
    const float *data = pass->input;
    for (int f = 0; f < field; f++) data += image_size(spec->fields[f].shape);
    return (Images){data, encoder_inputs(spec), ACTIVATION_NONE};
}

static Pooling pooling_of(const EncoderPass *pass, int i) {
    const EncoderLayer *layer = &pass->spec.layers[i];
    Images x = images_before(pass, layer->field, i);
    return (Pooling){.window = layer->window,
                     .average = layer->kind == ENCODER_AVERAGE_POOL,
                     .x = x.data,
                     .x_stride = x.stride,
                     .y = pass->outputs[i],
                     .activation = x.activation};
}

static Convolution convolution_of(const EncoderPass *pass, int i, ConvolutionKind kind,
                                  const float *weights, int rows) {
    const EncoderLayer *layer = &pass->spec.layers[i];
    Images x = images_before(pass, layer->field, i);
    return (Convolution){.kind = kind,
                         .window = layer->window,
                         .rows = rows,
                         .activation = kind == CONVOLVE_FORWARD ? layer->activation : x.activation,
                         .x = x.data,
                         .x_stride = x.stride,
                         .weights = weights + pass->offsets[i],
                         .bias = weights + pass->offsets[i] + layer_bias_offset(layer),
                         .dy = pass->gradients[i],
                         .y = pass->outputs[i],
                         .workspace = pass->workspace};
}

static const float *join_fields(const EncoderPass *pass, int rows) {
    EncoderJoin join = {.to = pass->joined, .to_stride = encoder_features(&pass->spec)};
    for (int f = 0; f < pass->spec.field_count; f++) {
        Chain chain = encoder_chain(&pass->spec, f);
        Images last = images_before(pass, f, chain.end);
        join.from = last.data;
        join.from_stride = last.stride;
        encoder_join(pass->device, rows, (int)image_size(chain.out), join);
        join.to += image_size(chain.out);
    }
    return pass->joined;
}

const float *encoder_forward(EncoderPass *pass, const float *weights, const float *input,
                             int rows) {
    const EncoderSpec *spec = &pass->spec;
    CHECK(rows >= 1 && rows <= pass->max_rows);
    pass->input = input;
    if (spec->layer_count == 0) return input;
    for (int i = 0; i < spec->layer_count; i++) {
        if (spec->layers[i].kind == ENCODER_CONV) {
            Convolution conv = convolution_of(pass, i, CONVOLVE_FORWARD, weights, rows);
            pass->device->convolve(pass->device, &conv);
        } else {
            pooling_forward(pass->device, pooling_of(pass, i), rows);
        }
    }
    return pass->joined ? join_fields(pass, rows) : pass->outputs[spec->layer_count - 1];
}

static void split_fields(const EncoderPass *pass, const float *d_features, const float *d_more,
                         int rows) {
    int64_t first = 0;
    for (int f = 0; f < pass->spec.field_count; f++) {
        Chain chain = encoder_chain(&pass->spec, f);
        int last = chain.end - 1;
        if (chain.begin < chain.end && pass->gradients[last])
            encoder_split(pass->device, rows, (int)image_size(chain.out),
                          (EncoderSplit){.dy = pass->gradients[last],
                                         .y = pass->outputs[last],
                                         .d_features = d_features + first,
                                         .d_more = d_more ? d_more + first : NULL,
                                         .size = image_size(chain.out),
                                         .features = encoder_features(&pass->spec),
                                         .activation = pass->spec.layers[last].activation});
        first += image_size(chain.out);
    }
}

static void layer_backward(const EncoderPass *pass, int i, float *d_weights, const float *weights,
                           int rows) {
    const EncoderLayer *layer = &pass->spec.layers[i];
    if (layer->kind != ENCODER_CONV) {
        Pooling pooling = pooling_of(pass, i);
        pooling.dy = pass->gradients[i];
        pooling.dx = pass->gradients[i - 1];
        pooling_backward(pass->device, pooling, rows);
        return;
    }
    Convolution conv = convolution_of(pass, i, CONVOLVE_WEIGHT_GRADIENT, weights, rows);
    conv.d_weights = d_weights + pass->offsets[i];
    conv.d_bias = conv.d_weights + layer_bias_offset(layer);
    pass->device->convolve(pass->device, &conv);
    if (!passes_gradient_on(&pass->spec, i)) return;
    conv.kind = CONVOLVE_INPUT_GRADIENT;
    conv.dx = pass->gradients[i - 1];
    pass->device->convolve(pass->device, &conv);
}

void encoder_backward(EncoderPass *pass, float *d_weights, const float *weights,
                      const float *d_features, const float *d_more, int rows) {
    CHECK(pass->kind == PASS_WITH_GRADIENTS && pass->input);
    CHECK(rows >= 1 && rows <= pass->max_rows);
    if (pass->spec.layer_count == 0) return;
    split_fields(pass, d_features, d_more, rows);
    for (int i = pass->spec.layer_count - 1; i >= 0; i--)
        if (pass->gradients[i]) layer_backward(pass, i, d_weights, weights, rows);
}
