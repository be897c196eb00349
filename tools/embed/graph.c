// The Emitter for rondo_rl/torch_policy.py. It writes the network as JSON:
//   {"tensors": {NAME: [OFFSET, COUNT]}, "nodes": [{"op", "scope", "inputs", ...}],
//    "outputs": N, "greedy": N, "state": N, "normalizer_limit": X}
// Value 0 is the normalized observation, value 1 the state, and each node makes the next.
#include <stdlib.h>

#include "common/base/json.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/policy/heads.h"
#include "common/policy/normalizer.h"
#include "tools/embed/embed.h"

enum { VALUE_OBSERVATION, VALUE_STATE, FIRST_NODE };

typedef struct {
    Emitter emitter; // first, so that the primitives can find the rest
    const Tensors *tensors;
    const float *weights;
    json_t *nodes;
} GraphEmitter;

static Symbol symbol_of(size_t value, int64_t width) {
    Symbol x = {.width = (int)width};
    text_format(x.name, sizeof x.name, "%zu", value);
    return x;
}

static json_t *value_of(Symbol x) { return json_integer(strtol(x.name, NULL, 10)); }

// Takes `node`, which holds the arguments.
static Symbol add(Emitter *e, const char *op, const Symbol *inputs, int count, json_t *node,
                  int64_t width) {
    json_t *nodes = ((GraphEmitter *)e)->nodes, *values = json_made(json_array());
    for (int i = 0; i < count; i++) json_add(values, value_of(inputs[i]));
    json_put(json_made(node), "op", json_string(op));
    json_put(node, "scope", json_string(e->scope));
    json_put(node, "inputs", values);
    json_add(nodes, node);
    return symbol_of(FIRST_NODE + json_array_size(nodes) - 1, width);
}

// The name of the tensor that starts there, or NULL.
static const char *tensor_at(Emitter *e, const float *values) {
    const GraphEmitter *self = (GraphEmitter *)e;
    for (int i = 0; i < self->tensors->count; i++)
        if (self->weights + self->tensors->items[i].offset == values)
            return self->tensors->items[i].name;
    return NULL;
}

// A bias that is no tensor is zero.
static json_t *weight_and_bias(Emitter *e, const float *weight, const float *bias) {
    return json_made(
        json_pack("{ss ss?}", "weight", tensor_at(e, weight), "bias", tensor_at(e, bias)));
}

static Symbol constant(Emitter *e, const float *values, int width) {
    const char *name = tensor_at(e, values);
    if (name) return add(e, "parameter", NULL, 0, json_pack("{ss}", "weight", name), width);
    CHECK(width == 1);
    return add(e, "number", NULL, 0, json_pack("{sf}", "value", *values), 1);
}

static Symbol unary(Emitter *e, Unary function, Symbol x) {
    static const char *const names[] = {[UNARY_RELU] = "relu",
                                        [UNARY_TANH] = "tanh",
                                        [UNARY_SIGMOID] = "sigmoid",
                                        [UNARY_SQRT] = "sqrt",
                                        [UNARY_TRUNCATE] = "trunc"};
    return add(e, names[function], &x, 1, json_object(), x.width);
}

static Symbol binary(Emitter *e, Binary function, Symbol a, Symbol b) {
    static const char *const names[] = {
        [BINARY_ADD] = "add",    [BINARY_SUBTRACT] = "sub", [BINARY_MULTIPLY] = "mul",
        [BINARY_DIVIDE] = "div", [BINARY_MIN] = "minimum",  [BINARY_MAX] = "maximum"};
    return add(e, names[function], (Symbol[]){a, b}, 2, json_object(), a.width);
}

static Symbol slice(Emitter *e, Symbol x, int first, int width) {
    return add(e, "slice", &x, 1, json_pack("{si si}", "first", first, "width", width), width);
}

static Symbol concat(Emitter *e, const Symbol *parts, int count) {
    int width = 0;
    for (int i = 0; i < count; i++) width += parts[i].width;
    return add(e, "concat", parts, count, json_object(), width);
}

static Symbol mean(Emitter *e, Symbol x) { return add(e, "mean", &x, 1, json_object(), 1); }

static Symbol matmul(Emitter *e, Symbol x, const float *weight, const float *bias, int width) {
    json_t *node = weight_and_bias(e, weight, bias);
    json_put(node, "width", json_integer(width));
    return add(e, "linear", &x, 1, node, width);
}

static Symbol slide(Emitter *e, const char *op, Symbol x, const ImageWindow *w, json_t *node) {
    json_put(json_made(node), "window",
             json_pack("{s[iii] s[iii] s[ii] s[ii] s[ii]}", "in", w->in.height, w->in.width,
                       w->in.channels, "out", w->out.height, w->out.width, w->out.channels, "size",
                       w->height, w->width, "stride", w->stride_y, w->stride_x, "pad", w->pad_top,
                       w->pad_left));
    return add(e, op, &x, 1, node, image_size(w->out));
}

static Symbol convolve(Emitter *e, Symbol x, const ImageWindow *w, const float *weight,
                       const float *bias) {
    return slide(e, "conv", x, w, weight_and_bias(e, weight, bias));
}

static Symbol pool(Emitter *e, Symbol x, const ImageWindow *w, bool average) {
    return slide(e, average ? "avg_pool" : "max_pool", x, w, json_object());
}

static Symbol layer_norm(Emitter *e, Symbol x, int width, const float *gain, const float *bias,
                         float epsilon) {
    json_t *node = weight_and_bias(e, gain, bias);
    json_put(node, "width", json_integer(width));
    json_put(node, "epsilon", json_real(epsilon));
    return add(e, "layer_norm", &x, 1, node, x.width);
}

static json_t *tensors_to_json(const Tensors *tensors) {
    json_t *json = json_made(json_object());
    for (const Tensor *t = tensors->items; t < tensors->items + tensors->count; t++)
        json_put(json, t->name, json_pack("[II]", (json_int_t)t->offset, (json_int_t)t->count));
    return json;
}

const char *rondo_policy_graph(EmbeddedPolicy *self) {
    if (self->graph) return self->graph;
    const PolicySpec *spec = &self->file.spec;
    Model *model = NEW(Model);
    policy_build(model, spec, (ModelInit){0});
    GraphEmitter graph = {
        {"", constant, unary, binary, slice, concat, mean, matmul, convolve, pool, layer_norm},
        &model->tensors,
        self->file.weights,
        json_made(json_array())};
    Symbol x = symbol_of(VALUE_OBSERVATION, spaces_observation_size(&spec->spaces));
    Symbol state = symbol_of(VALUE_STATE, model->state_width);
    Symbol outputs = model_emit(&graph.emitter, model, graph.weights, x, &state);
    Symbol greedy = heads[spec->head].emit(&graph.emitter, outputs);
    json_t *json = json_made(
        json_pack("{so so so so so sf}", "tensors", tensors_to_json(&model->tensors), "nodes",
                  graph.nodes, "outputs", value_of(outputs), "greedy", value_of(greedy), "state",
                  value_of(state), "normalizer_limit", (double)NORMALIZER_LIMIT));
    self->graph = json_dumps(json, JSON_COMPACT);
    json_decref(json);
    free(model);
    CHECK(self->graph);
    return self->graph;
}
