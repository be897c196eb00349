// From the descriptions of net.h and encoder.h to lists of ops.
#include "common/model/encoder_layers.h"
#include "common/model/ops/op.h"

// Stored runs depend on how the draws are numbered. A uniform layer takes two: a weight and a bias.
// An encoder's come after any that a net could take.

static TensorInit net_layer_init(ModelInit init, int layer, bool last) {
    float gain = last ? init.output_gain : init.hidden_gain;
    return (TensorInit){.scheme = init.scheme,
                        .gain = gain == 0 ? 1 : gain,
                        .network = init.network,
                        .draw = init.scheme == INIT_UNIFORM ? 2 * layer : layer};
}

static TensorInit convolution_init(ModelInit init, int earlier_tensors) {
    bool uniform = init.scheme == INIT_UNIFORM;
    return (TensorInit){.scheme = init.scheme,
                        .gain = uniform ? 1 : sqrtf(2.0f),
                        .network = init.network,
                        .draw = (uniform ? 2 : 1) * NET_MAX_LAYERS + earlier_tensors};
}

// After the layer `x`. `width` is an image's channels, or 0 for a dense layer.
static int add_layer_norm(Model *model, int x, int width) {
    Op norm = {&op_layer_norm, .input_count = 1, .in = {x}, .args.width = width};
    CHECK(text_format(norm.name, sizeof norm.name, "%s.norm", model->ops[x].name));
    return model_add(model, norm);
}

int net_build(Model *model, int x, const NetSpec *spec, const char *prefix, ModelInit init) {
    CHECK(model->ops[x].shape.width == spec->inputs);
    for (int i = 0; i < spec->layer_count; i++) {
        const LayerSpec *layer = &spec->layers[i];
        Op linear = {&op_linear, .input_count = 1, .in = {x},
                     .args = {.width = layer->width + (layer->kind == LAYER_DUELING),
                              .ensemble = i == 0 ? spec->ensemble_size : 0},
                     .init = net_layer_init(init, i, i + 1 == spec->layer_count)};
        CHECK(text_format(linear.name, sizeof linear.name, "%slayer%d", prefix, i));
        x = model_add(model, linear);
        if (layer->kind == LAYER_NORMALIZED) x = add_layer_norm(model, x, 0);
        if (layer->kind == LAYER_DUELING)
            x = model_add(model, (Op){&op_dueling, "dueling", .input_count = 1, .in = {x}});
        x = model_add_activation(model, x, layer->activation);
    }
    return x;
}

Model net_model(const NetSpec *spec, ModelInit init) {
    Model model = {0};
    model_add_output(&model,
                     net_build(&model, model_add_input(&model, spec->inputs), spec, "", init));
    return model;
}

static int build_field(Model *model, const EncoderSpec *spec, int field, ModelInit init) {
    Chain chain = encoder_chain(spec, field);
    int x = model_add_input(model, (int)image_size(spec->fields[field].shape));
    for (int i = chain.begin; i < chain.end; i++) {
        const EncoderLayer *layer = &spec->layers[i];
        Op op = {layer->kind == ENCODER_CONV ? &op_conv : &op_pool, .input_count = 1, .in = {x},
                 .args = {.window = layer->window, .average = layer->kind == ENCODER_AVERAGE_POOL},
                 .init = convolution_init(init, model->tensors.count)};
        CHECK(text_format(op.name, sizeof op.name, "encoder.%s.layer%d", spec->fields[field].name,
                          i - chain.begin));
        x = model_add(model, op);
        if (layer->normalized) x = add_layer_norm(model, x, layer->window.out.channels);
        x = model_add_activation(model, x, layer->activation);
    }
    return x;
}

int encoder_build(Model *model, const EncoderSpec *spec, ModelInit init) {
    CHECK(model->count == 0);
    if (spec->layer_count == 0) return model_add_input(model, encoder_inputs(spec));
    Op concat = {&op_concat, "features", .input_count = spec->field_count};
    for (int f = 0; f < spec->field_count; f++) concat.in[f] = build_field(model, spec, f, init);
    return spec->field_count == 1 ? concat.in[0] : model_add(model, concat);
}

Model encoder_model(const EncoderSpec *spec, ModelInit init) {
    Model model = {0};
    model_add_output(&model, encoder_build(&model, spec, init));
    return model;
}
