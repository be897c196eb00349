// The Emitter for ONNX. A Symbol is a tensor [batch, width], or a constant [width].
#include <stdlib.h>

#include "common/base/memory.h"
#include "common/data/observation.h"
#include "common/policy/encoding.h"
#include "common/policy/provenance.h"
#include "tools/export/onnx_graph.h"

typedef struct {
    Emitter emitter; // first, so that the primitives can find the graph
    Graph graph;
} OnnxEmitter;

static Graph *graph_of(Emitter *e) { return &((OnnxEmitter *)e)->graph; }

static Symbol of_width(Symbol x, int64_t width) {
    x.width = (int)width;
    return x;
}

static Symbol number(Graph *g, float value) { return graph_floats(g, &value, SCALAR); }

static Symbol cast(Graph *g, Symbol x, OnnxType type) {
    return NODE(g, "Cast", {x}, .attributes = {{.name = "to", .integer = type}});
}

// A 0 in the shape keeps that axis.
static Symbol reshape(Graph *g, Symbol x, Ints shape) {
    return NODE(g, "Reshape", {x, graph_ints(g, shape)});
}

static Symbol transpose(Graph *g, Symbol x, Ints order) {
    return NODE(g, "Transpose", {x}, .attributes = {{.name = "perm", .list = order}});
}

// ONNX's images are [batch, channels, height, width]. A Symbol stays so from one convolution to the
// next, and these two convert it only when they must.

static Symbol flat(Graph *g, Symbol x) {
    if (x.channels_first.channels == 0) return x;
    return reshape(g, transpose(g, x, INTS(0, 2, 3, 1)), INTS(0, x.width));
}

static Symbol image(Graph *g, Symbol x, ImageShape shape) {
    if (memcmp(&x.channels_first, &shape, sizeof shape) == 0) return x;
    Symbol last = reshape(g, flat(g, x), INTS(0, shape.height, shape.width, shape.channels));
    return transpose(g, last, INTS(0, 3, 1, 2));
}

// The primitives ----------------------------------------------------------------------------------

static Symbol constant(Emitter *e, const float *values, int width) {
    return of_width(graph_floats(graph_of(e), values, INTS(width)), width);
}

static Symbol unary(Emitter *e, Unary function, Symbol x) {
    static const char *const names[] = {[UNARY_RELU] = "Relu",
                                        [UNARY_TANH] = "Tanh",
                                        [UNARY_SIGMOID] = "Sigmoid",
                                        [UNARY_SQRT] = "Sqrt"};
    Graph *g = graph_of(e);
    Symbol value = function == UNARY_TRUNCATE ? cast(g, cast(g, x, ONNX_INT32), ONNX_FLOAT)
                                              : NODE(g, names[function], {x});
    Symbol y = of_width(value, x.width);
    y.channels_first = x.channels_first;
    return y;
}

static Symbol binary(Emitter *e, Binary function, Symbol a, Symbol b) {
    static const char *const names[] = {
        [BINARY_ADD] = "Add",    [BINARY_SUBTRACT] = "Sub", [BINARY_MULTIPLY] = "Mul",
        [BINARY_DIVIDE] = "Div", [BINARY_MIN] = "Min",      [BINARY_MAX] = "Max"};
    Graph *g = graph_of(e);
    Symbol left = flat(g, a), right = flat(g, b);
    return of_width(NODE(g, names[function], {left, right}), a.width);
}

static Symbol slice(Emitter *e, Symbol x, int first, int width) {
    Graph *g = graph_of(e);
    Symbol all = flat(g, x), start = graph_ints(g, INTS(first));
    Symbol end = graph_ints(g, INTS(first + width)), axis = graph_ints(g, INTS(-1));
    return of_width(NODE(g, "Slice", {all, start, end, axis}), width);
}

static Symbol concat(Emitter *e, const Symbol *parts, int count) {
    CHECK(count <= NODE_MAX_INPUTS);
    Node node = {.op = "Concat", .attributes = {{.name = "axis", .integer = -1}}};
    int width = 0;
    for (int i = 0; i < count; width += parts[i++].width)
        node.inputs[i] = flat(graph_of(e), parts[i]);
    return of_width(graph_node(graph_of(e), &node), width);
}

static Symbol mean(Emitter *e, Symbol x) {
    Graph *g = graph_of(e);
    return of_width(
        NODE(g, "ReduceMean", {flat(g, x)}, .attributes = {{.name = "axes", .list = INTS(1)}}), 1);
}

static Symbol matmul(Emitter *e, Symbol x, const float *weight, const float *bias, int width) {
    Graph *g = graph_of(e);
    Symbol a = flat(g, x), b = graph_floats(g, weight, INTS(x.width, width));
    return of_width(NODE(g, "Gemm", {a, b, graph_floats(g, bias, INTS(width))}), width);
}

// From [height, width, channels, filters] to [filters, channels, height, width].
static Symbol filters_of(Graph *g, const ImageWindow *w, const float *weights) {
    int64_t places = (int64_t)w->height * w->width, channels = w->in.channels;
    float *moved = NEW_ARRAY(float, window_weight_count(w));
    for (int64_t place = 0; place < places; place++)
        for (int64_t channel = 0; channel < channels; channel++)
            for (int64_t filter = 0; filter < w->out.channels; filter++)
                moved[(filter * channels + channel) * places + place] = *weights++;
    Symbol value = graph_floats(g, moved, INTS(w->out.channels, channels, w->height, w->width));
    free(moved);
    return value;
}

static int pad_after(int in, int out, int kernel, int stride, int pad_before) {
    return MAX((out - 1) * stride + kernel - in - pad_before, 0);
}

// Completes a node that slides a window over x.
static Symbol slide(Graph *g, Node *node, Symbol x, const ImageWindow *w) {
    node->inputs[0] = image(g, x, w->in);
    node->attributes[0] = (Attribute){.name = "kernel_shape", .list = INTS(w->height, w->width)};
    node->attributes[1] = (Attribute){.name = "strides", .list = INTS(w->stride_y, w->stride_x)};
    Symbol y = of_width(graph_node(g, node), image_size(w->out));
    y.channels_first = w->out;
    return y;
}

static Symbol convolve(Emitter *e, Symbol x, const ImageWindow *w, const float *weight,
                       const float *bias) {
    Graph *g = graph_of(e);
    int bottom = pad_after(w->in.height, w->out.height, w->height, w->stride_y, w->pad_top);
    int right = pad_after(w->in.width, w->out.width, w->width, w->stride_x, w->pad_left);
    Node node = {.op = "Conv"};
    node.inputs[1] = filters_of(g, w, weight);
    node.inputs[2] = graph_floats(g, bias, INTS(w->out.channels));
    node.attributes[2] =
        (Attribute){.name = "pads", .list = INTS(w->pad_top, w->pad_left, bottom, right)};
    return slide(g, &node, x, w);
}

static Symbol pool(Emitter *e, Symbol x, const ImageWindow *w, bool average) {
    return slide(graph_of(e), &(Node){.op = average ? "AveragePool" : "MaxPool"}, x, w);
}

static Symbol layer_norm(Emitter *e, Symbol x, int width, const float *gain, const float *bias,
                         float epsilon) {
    Graph *g = graph_of(e);
    Symbol in = flat(g, x), gains = graph_floats(g, gain, INTS(width));
    if (width < x.width) in = reshape(g, in, INTS(0, x.width / width, width));
    Symbol y = NODE(g, "LayerNormalization", {in, gains, graph_floats(g, bias, INTS(width))},
                    .attributes = {{.name = "epsilon", .real = epsilon}});
    return of_width(width < x.width ? reshape(g, y, INTS(0, x.width)) : y, x.width);
}

// Inputs and outputs ------------------------------------------------------------------------------

// As floats, in the order of observation.h.
static Symbol read_field(Graph *g, const Export *plan, int f) {
    const PolicySpec *spec = &plan->policy->spec;
    const Field *field = &spec->spaces.fields[f];
    int size = port_size(&plan->fields[f]), pixels = field_pixels(field);
    Symbol x = graph_input(g, &plan->fields[f]);
    if (field->type == FIELD_U8) {
        x = cast(g, x, ONNX_FLOAT);
        x = NODE(g, "Mul", {x, number(g, observation_scale(field->high))});
        if (spec->centered) x = NODE(g, "Sub", {x, number(g, OBSERVATION_CENTER)});
    }
    if (field_is_interleaved(field)) {
        x = reshape(g, x, INTS(0, field->history, pixels, field_frame_size(field) / pixels));
        x = transpose(g, x, INTS(0, 2, 1, 3));
    }
    return of_width(plan->fields[f].rank == 1 ? x : reshape(g, x, INTS(0, size)), size);
}

static Symbol best_choices(Emitter *e, Symbol scores, const Symbol *mask,
                           const ActionSpace *actions) {
    Graph *g = graph_of(e);
    if (actions->masked) {
        Symbol allowed = cast(g, *mask, ONNX_BOOL), all = flat(g, scores);
        scores = of_width(NODE(g, "Where", {allowed, all, number(g, -INFINITY)}), scores.width);
    }
    Symbol parts[SPACES_MAX_ACTIONS];
    for (int i = 0, first = 0; i < actions->count; first += actions->choices[i++]) {
        Symbol own = flat(g, emit_slice(e, scores, first, actions->choices[i]));
        parts[i] =
            of_width(NODE(g, "ArgMax", {own}, .attributes = {{.name = "axis", .integer = 1}}), 1);
    }
    return emit_concat(e, parts, actions->count);
}

static Symbol bounded_actions(Emitter *e, Symbol x, const ActionSpace *actions) {
    float radius[SPACES_MAX_ACTIONS], middle[SPACES_MAX_ACTIONS];
    for (int i = 0; i < actions->count; i++) {
        radius[i] = 0.5f * actions->high[i] - 0.5f * actions->low[i];
        middle[i] = 0.5f * actions->low[i] + 0.5f * actions->high[i];
    }
    x = binary(e, BINARY_MULTIPLY, x, constant(e, radius, x.width));
    x = binary(e, BINARY_ADD, x, constant(e, middle, x.width));
    x = binary(e, BINARY_MAX, x, constant(e, actions->low, x.width));
    return binary(e, BINARY_MIN, x, constant(e, actions->high, x.width));
}

static void write_graph(Emitter *e, const Export *plan) {
    const Spaces *spaces = &plan->policy->spec.spaces;
    const ActionSpace *actions = &spaces->actions;
    Graph *g = graph_of(e);
    int memory = plan->model.state_width;
    ExportSymbols symbols = {0};
    for (int f = 0; f < spaces->field_count; f++) symbols.fields[f] = read_field(g, plan, f);
    Symbol mask = actions->masked ? graph_input(g, &plan->mask) : (Symbol){0};
    if (memory) symbols.memory = of_width(graph_input(g, &plan->memory), memory);

    export_emit(e, plan, &symbols);
    Symbol action = actions->continuous ? bounded_actions(e, symbols.greedy, actions)
                                        : best_choices(e, symbols.greedy, &mask, actions);
    graph_output(g, &plan->action, action);
    graph_output(g, &plan->outputs, flat(g, symbols.outputs));
    if (memory) graph_output(g, &plan->next_memory, flat(g, symbols.memory));
}

void export_onnx(Buffer *out, const Export *plan) {
    OnnxEmitter onnx = {.emitter = {"", constant, unary, binary, slice, concat, mean, matmul,
                                    convolve, pool, layer_norm}};
    write_graph(&onnx.emitter, plan);

    Buffer description = {0};
    export_describe(&description, plan, "int64", true);
    json_t *json = policy_spec_to_json(&plan->policy->spec);
    char *policy = json_dumps(json, JSON_COMPACT);
    CHECK(policy);
    graph_finish(&onnx.graph, out, description.data, policy,
                 provenance_spaces(plan->policy->provenance));
    free(policy);
    json_decref(json);
    buffer_free(&description);
}
