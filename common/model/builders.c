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

typedef struct {
    Model *model;
    const NetSpec *spec;
    const char *prefix;
    ModelInit init;
    bool batch_norms;
} NetBuilder;

static int add_to_layer(const NetBuilder *net, int layer, const char *part, Op op) {
    CHECK(text_format(op.name, sizeof op.name, "%slayer%d%s", net->prefix, layer, part));
    return model_add(net->model, op);
}

// One of the two halves of a residual layer. The second's draws come after any of an encoder.
static int add_half_block(const NetBuilder *net, int x, int i, bool expands) {
    enum { EXPANSION = 4, SECOND_DRAWS = 2 * NET_MAX_LAYERS + TENSORS_MAX };
    const LayerSpec *layer = &net->spec->layers[i];
    Op linear = {&op_linear, .input_count = 1, .in = {x},
                 .args = {layer->width * (expands ? EXPANSION : 1), .no_bias = net->batch_norms},
                 .init = net_layer_init(net->init, expands ? i : SECOND_DRAWS + i, false)};
    x = add_to_layer(net, i, expands ? ".expand" : ".contract", linear);
    if (net->batch_norms)
        x = add_to_layer(net, i, expands ? ".expand.norm" : ".contract.norm",
                         (Op){&op_batch_norm, .input_count = 1, .in = {x}});
    return model_add_activation(net->model, x, layer->activation);
}

static int add_residual_block(const NetBuilder *net, int x, int i) {
    int branch = add_half_block(net, add_half_block(net, x, i, true), i, false);
    return add_to_layer(net, i, "", (Op){&op_add, .input_count = 2, .in = {x, branch}});
}

static int add_linear_layer(const NetBuilder *net, int x, int i) {
    const NetSpec *spec = net->spec;
    const LayerSpec *layer = &spec->layers[i];
    Op linear = {&op_linear, .input_count = 1, .in = {x},
                 .args = {.width = layer->width + (layer->kind == LAYER_DUELING),
                          .ensemble = i == 0 && !net->batch_norms ? spec->ensemble_size : 0,
                          .no_bias = i == 0 && net->batch_norms},
                 .init = net_layer_init(net->init, i, i + 1 == spec->layer_count)};
    x = add_to_layer(net, i, "", linear);
    if (layer->kind == LAYER_NORMALIZED) return add_layer_norm(net->model, x, 0);
    if (layer->kind != LAYER_DUELING) return x;
    return model_add(net->model, (Op){&op_dueling, "dueling", .input_count = 1, .in = {x}});
}

static int add_layers(const NetBuilder *net, int x) {
    CHECK(net->model->ops[x].shape.width == net->spec->inputs);
    for (int i = 0; i < net->spec->layer_count; i++) {
        const LayerSpec *layer = &net->spec->layers[i];
        if (layer->kind == LAYER_RESIDUAL) {
            x = add_residual_block(net, x, i);
            continue;
        }
        x = layer->kind == LAYER_RMS
                ? add_to_layer(net, i, "", (Op){&op_rms_norm, .input_count = 1, .in = {x}})
                : add_linear_layer(net, x, i);
        x = model_add_activation(net->model, x, layer->activation);
    }
    return x;
}

int net_build(Model *model, int x, const NetSpec *spec, const char *prefix, ModelInit init) {
    return add_layers(&(NetBuilder){model, spec, prefix, init, .batch_norms = false}, x);
}

Model net_model(const NetSpec *spec, ModelInit init) {
    Model model = {0};
    model_add_output(&model,
                     net_build(&model, model_add_input(&model, spec->inputs), spec, "", init));
    return model;
}

Model net_model_with_batch_norms(const NetSpec *spec, ModelInit init) {
    Model model = {0};
    int x = model_add_ensemble_input(&model, (ValueShape){spec->ensemble_size, spec->inputs});
    x = model_add(&model, (Op){&op_batch_norm, "input.norm", .input_count = 1, .in = {x}});
    NetBuilder net = {&model, spec, "", init, .batch_norms = true};
    model_add_output(&model, add_layers(&net, x));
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
