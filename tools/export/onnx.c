// A policy as ONNX operators, in the order of policy_act.
#include <stdlib.h>

#include "common/base/memory.h"
#include "common/nn/dense.h"
#include "common/nn/encoder_layers.h"
#include "common/policy/encoding.h"
#include "common/policy/normalizer.h"
#include "common/policy/observation.h"
#include "tools/export/onnx_graph.h"

static Value number(Graph *g, float value) { return graph_floats(g, &value, SCALAR); }

static Value vector(Graph *g, const float *values, int count) {
    return graph_floats(g, values, INTS(count));
}

static Value cast(Graph *g, Value x, OnnxType type) {
    return NODE(g, "Cast", {x}, .attributes = {{.name = "to", .integer = type}});
}

// A 0 in the shape keeps that axis.
static Value reshape(Graph *g, Value x, Ints shape) {
    return NODE(g, "Reshape", {x, graph_ints(g, shape)});
}

static Value transpose(Graph *g, Value x, Ints order) {
    return NODE(g, "Transpose", {x}, .attributes = {{.name = "perm", .list = order}});
}

// Along the last axis.
static Value slice(Graph *g, Value x, int first, int count) {
    Value start = graph_ints(g, INTS(first)), end = graph_ints(g, INTS(first + count));
    return NODE(g, "Slice", {x, start, end, graph_ints(g, INTS(-1))});
}

// Likewise.
static Value join(Graph *g, const Value *parts, int count) {
    if (count == 1) return parts[0];
    Node node = {.op = "Concat", .attributes = {{.name = "axis", .integer = -1}}};
    memcpy(node.inputs, parts, (size_t)count * sizeof(Value));
    return graph_node(g, &node);
}

static Value apply(Graph *g, const char *op, Value x, Value y) { return NODE(g, op, {x, y}); }

static Value activated(Graph *g, Value x, Activation activation) {
    if (activation == ACTIVATION_NONE) return x;
    return NODE(g, activation == ACTIVATION_RELU ? "Relu" : "Tanh", {x});
}

// Inputs ------------------------------------------------------------------------------------------

static Value standardize(Graph *g, Value x, const float *mean, const float *scale, int count,
                         float limit) {
    x = apply(g, "Sub", x, vector(g, mean, count));
    x = apply(g, "Mul", x, vector(g, scale, count));
    Value low = number(g, -limit), high = number(g, limit);
    return NODE(g, "Clip", {x, low, high});
}

static Value scale_frames(Graph *g, Value x, const FrameScaling *scaling) {
    x = standardize(g, x, scaling->mean, scaling->scale, TRADING_FRAME, FEATURE_LIMIT);
    Value account = slice(g, x, 0, ACCOUNT_VALUES), unit = number(g, FEATURE_UNIT);
    Value steps = apply(g, "Mul", slice(g, x, ACCOUNT_VALUES, MARKET_FEATURES), unit);
    steps = cast(g, apply(g, "Min", steps, number(g, INT16_MAX)), ONNX_INT32);
    return join(g, (Value[]){account, apply(g, "Div", cast(g, steps, ONNX_FLOAT), unit)}, 2);
}

// As [batch, numbers], in the order of observation.h. Its statistics start at `first`.
static Value read_field(Graph *g, const Export *plan, int f, int first) {
    const PolicySpec *spec = &plan->policy->spec;
    const Field *field = &spec->spaces.fields[f];
    int size = port_size(&plan->fields[f]), pixels = field_pixels(field);
    Value x = graph_input(g, &plan->fields[f]);
    if (plan->scales_frames) x = scale_frames(g, x, &plan->scaling);
    if (field->type == FIELD_U8) {
        x = cast(g, x, ONNX_FLOAT);
        x = apply(g, "Mul", x, number(g, observation_scale(field->high)));
        if (spec->centered) x = apply(g, "Sub", x, number(g, OBSERVATION_CENTER));
    }
    if (field_is_interleaved(field)) {
        x = reshape(g, x, INTS(0, field->history, pixels, field_frame_size(field) / pixels));
        x = transpose(g, x, INTS(0, 2, 1, 3));
    }
    if (plan->fields[f].rank != 1) x = reshape(g, x, INTS(0, size));
    if (!spec->normalized) return x;
    PolicyLayout layout = policy_layout(spec);
    const float *weights = plan->policy->weights + first;
    return standardize(g, x, weights + layout.mean, weights + layout.scale, size, NORMALIZER_LIMIT);
}

// The encoder -------------------------------------------------------------------------------------

// From [height, width, channels, filters] to [filters, channels, height, width].
static Value filters_of(Graph *g, const ImageWindow *w, const float *weights) {
    int64_t places = (int64_t)w->height * w->width, channels = w->in.channels;
    float *moved = NEW_ARRAY(float, window_weight_count(w));
    for (int64_t place = 0; place < places; place++)
        for (int64_t channel = 0; channel < channels; channel++)
            for (int64_t filter = 0; filter < w->out.channels; filter++)
                moved[(filter * channels + channel) * places + place] = *weights++;
    Value value = graph_floats(g, moved, INTS(w->out.channels, channels, w->height, w->width));
    free(moved);
    return value;
}

static int pad_after(int in, int out, int kernel, int stride, int pad_before) {
    return MAX((out - 1) * stride + kernel - in - pad_before, 0);
}

static Value encoder_layer(Graph *g, Value x, const EncoderLayer *layer, const float *params) {
    const ImageWindow *w = &layer->window;
    Node node = {.op = layer->kind == ENCODER_MAX_POOL ? "MaxPool" : "AveragePool",
                 .inputs = {x},
                 .attributes = {{.name = "kernel_shape", .list = INTS(w->height, w->width)},
                                {.name = "strides", .list = INTS(w->stride_y, w->stride_x)}}};
    if (layer->kind != ENCODER_CONV) return graph_node(g, &node);
    int bottom = pad_after(w->in.height, w->out.height, w->height, w->stride_y, w->pad_top);
    int right = pad_after(w->in.width, w->out.width, w->width, w->stride_x, w->pad_left);
    node.op = "Conv";
    node.inputs[1] = filters_of(g, w, params);
    node.inputs[2] = vector(g, params + layer_bias_offset(layer), w->out.channels);
    node.attributes[2] =
        (Attribute){.name = "pads", .list = INTS(w->pad_top, w->pad_left, bottom, right)};
    return activated(g, graph_node(g, &node), layer->activation);
}

// ONNX has its channels first. Moves *params past the chain's.
static Value encode_field(Graph *g, Value x, const EncoderSpec *spec, int f, const float **params) {
    Chain chain = encoder_chain(spec, f);
    if (chain.begin == chain.end) return x;
    ImageShape in = spec->fields[f].shape;
    x = transpose(g, reshape(g, x, INTS(0, in.height, in.width, in.channels)), INTS(0, 3, 1, 2));
    for (int i = chain.begin; i < chain.end; i++) {
        x = encoder_layer(g, x, &spec->layers[i], *params);
        *params += layer_param_count(&spec->layers[i]);
    }
    return reshape(g, transpose(g, x, INTS(0, 2, 3, 1)), INTS(0, image_size(chain.out)));
}

static Value features_of(Graph *g, const Export *plan) {
    const PolicySpec *spec = &plan->policy->spec;
    const float *params = plan->policy->weights;
    Value parts[SPACES_MAX_FIELDS];
    for (int f = 0, first = 0; f < spec->spaces.field_count; f++) {
        parts[f] = encode_field(g, read_field(g, plan, f, first), &spec->encoder, f, &params);
        first += port_size(&plan->fields[f]);
    }
    return join(g, parts, spec->spaces.field_count);
}

// The dense layers and the head -------------------------------------------------------------------

static Value duel(Graph *g, Value parts, int actions) {
    Value advantages = slice(g, parts, 0, actions), value = slice(g, parts, actions, 1);
    Value mean =
        NODE(g, "ReduceMean", {advantages}, .attributes = {{.name = "axes", .list = INTS(1)}});
    return apply(g, "Add", apply(g, "Sub", value, mean), advantages);
}

static Value outputs_of(Graph *g, Value x, const NetSpec *net, const float *weights) {
    LayerPlace place = {0};
    for (int i = 0; i < net->layer_count; i++) {
        const LayerSpec *layer = &net->layers[i];
        Dense dense = dense_of(net, i);
        place = layer_place(net, i, place.end);
        Value weight = graph_floats(g, weights + place.dense, INTS(dense.in, dense.out));
        Value bias = vector(g, weights + place.dense + dense_bias_offset(&dense), dense.out);
        x = NODE(g, "Gemm", {x, weight, bias});
        if (layer->kind == LAYER_NORMALIZED) {
            Value gain = vector(g, weights + place.norm_gain, layer->width);
            Value shift = vector(g, weights + place.norm_bias, layer->width);
            x = NODE(g, "LayerNormalization", {x, gain, shift},
                     .attributes = {{.name = "epsilon", .real = LAYER_NORM_EPSILON}});
        }
        x = layer->kind == LAYER_DUELING ? duel(g, x, layer->width)
                                         : activated(g, x, layer->activation);
    }
    return x;
}

static Value best_choices(Graph *g, Value outputs, const Export *plan) {
    const ActionSpace *actions = &plan->policy->spec.spaces.actions;
    if (actions->masked) {
        Value allowed = cast(g, graph_input(g, &plan->mask), ONNX_BOOL);
        outputs = NODE(g, "Where", {allowed, outputs, number(g, -INFINITY)});
    }
    Value parts[SPACES_MAX_ACTIONS];
    for (int i = 0, first = 0; i < actions->count; first += actions->choices[i++]) {
        Value own = actions->count > 1 ? slice(g, outputs, first, actions->choices[i]) : outputs;
        parts[i] = NODE(g, "ArgMax", {own}, .attributes = {{.name = "axis", .integer = 1}});
    }
    return join(g, parts, actions->count);
}

static Value bounded_actions(Graph *g, Value x, const PolicySpec *spec) {
    const ActionSpace *actions = &spec->spaces.actions;
    float radius[SPACES_MAX_ACTIONS], middle[SPACES_MAX_ACTIONS];
    for (int i = 0; i < actions->count; i++) {
        radius[i] = 0.5f * actions->high[i] - 0.5f * actions->low[i];
        middle[i] = 0.5f * actions->low[i] + 0.5f * actions->high[i];
    }
    if (spec->head == HEAD_SQUASHED_GAUSSIAN) x = slice(g, x, 0, actions->count);
    if (spec->head != HEAD_GAUSSIAN) x = activated(g, x, ACTIVATION_TANH);
    x = apply(g, "Mul", x, vector(g, radius, actions->count));
    x = apply(g, "Add", x, vector(g, middle, actions->count));
    x = apply(g, "Max", x, vector(g, actions->low, actions->count));
    return apply(g, "Min", x, vector(g, actions->high, actions->count));
}

void export_onnx(Buffer *out, const Export *plan) {
    const PolicySpec *spec = &plan->policy->spec;
    Graph graph = {0};
    Value outputs = outputs_of(&graph, features_of(&graph, plan), &spec->net,
                               plan->policy->weights + policy_layout(spec).net);
    Value action = spec->spaces.actions.continuous ? bounded_actions(&graph, outputs, spec)
                                                   : best_choices(&graph, outputs, plan);
    graph_output(&graph, &plan->action, action);
    graph_output(&graph, &plan->outputs, outputs);

    Buffer description = {0};
    export_describe(&description, plan, "int64", true);
    json_t *json = policy_spec_to_json(spec);
    char *policy = json_dumps(json, JSON_COMPACT);
    CHECK(policy);
    graph_finish(&graph, out, description.data, policy);
    free(policy);
    json_decref(json);
    buffer_free(&description);
}
