// A policy as one C file, in the order of policy_act. Until the end, '@' stands for the prefix.
#include <ctype.h>
#include <inttypes.h>

#include "common/nn/dense.h"
#include "common/nn/encoder_layers.h"
#include "common/policy/encoding.h"
#include "common/policy/normalizer.h"
#include "common/policy/observation.h"
#include "tools/export/c_routines.h"
#include "tools/export/export.h"

enum { MAX_PREFIX = 32, NUMBERS_ON_A_LINE = 6 };

// The parts of the file, which grow side by side.
typedef struct {
    const Export *plan;
    const PolicySpec *spec;
    Buffer members; // of the workspace
    Buffer constants, body;
    bool uses[ROUTINES];
} Source;

// An expression or a name.
typedef struct {
    char text[128];
} Code;

static PRINTF_LIKE(1, 2) Code code(const char *format, ...) {
    Code result;
    va_list args;
    va_start(args, format);
    CHECK(text_vformat(result.text, sizeof result.text, format, args));
    va_end(args);
    return result;
}

// Nine digits read back exactly.
static Code literal(float value) {
    Code digits = code("%.9g", value);
    return code("%s%sf", digits.text, strpbrk(digits.text, ".e") ? "" : ".0");
}

static Code constant(Source *s, const char *owner, const char *role, const float *values,
                     int64_t count) {
    Code name = code("@_%s_%s", owner, role);
    buffer_print(&s->constants, "static const float %s[%" PRId64 "] = {", name.text, count);
    for (int64_t i = 0; i < count; i++)
        buffer_print(&s->constants, "%s%s,", i % NUMBERS_ON_A_LINE ? " " : "\n    ",
                     literal(values[i]).text);
    buffer_print(&s->constants, "\n};\n\n");
    return name;
}

static Code array(Source *s, const char *name, int64_t count) {
    buffer_print(&s->members, "    float %s[%" PRId64 "];\n", name, count);
    return code("work->%s", name);
}

static Code from(Code array, int64_t offset) {
    return offset ? code("%s + %" PRId64, array.text, offset) : array;
}

static const char *use(Source *s, CRoutine routine) {
    s->uses[routine] = true;
    return c_routines[routine].name;
}

#define CALL(s, routine, arguments, ...) \
    buffer_print(&(s)->body, "    @_%s(" arguments ");\n", use((s), (routine)), __VA_ARGS__)

static void activate_all(Source *s, Code x, int64_t count, Activation activation) {
    if (activation == ACTIVATION_NONE) return;
    CALL(s, activation == ACTIVATION_RELU ? ROUTINE_RELU : ROUTINE_TANH, "%s, %" PRId64, x.text,
         count);
}

// Inputs ------------------------------------------------------------------------------------------

static void standardize(Source *s, Code x, const char *owner, const float *mean, const float *scale,
                        int rows, int count, float limit) {
    Code means = constant(s, owner, "mean", mean, count);
    Code scales = constant(s, owner, "scale", scale, count);
    CALL(s, ROUTINE_STANDARDIZE, "%s, %s, %s, %d, %d, %s", x.text, means.text, scales.text, rows,
         count, literal(limit).text);
}

static void read_field(Source *s, Code to, int f) {
    const Field *field = &s->spec->spaces.fields[f];
    const char *name = s->plan->fields[f].name;
    int pixels = field_pixels(field);
    Code shape = code("%d, %d, %d", field->history, pixels, field_frame_size(field) / pixels);
    if (field->type == FIELD_F32)
        CALL(s, ROUTINE_READ_F32, "%s, obs_%s, %s", to.text, name, shape.text);
    else
        CALL(s, ROUTINE_READ_U8, "%s, obs_%s, %s, %s, %s", to.text, name, shape.text,
             literal(observation_scale(field->high)).text,
             literal(s->spec->centered ? OBSERVATION_CENTER : 0).text);
}

static Code read_input(Source *s) {
    const Export *plan = s->plan;
    const Spaces *spaces = &s->spec->spaces;
    int size = spaces_observation_size(spaces);
    Code input = array(s, "input", size);
    for (int f = 0, first = 0; f < spaces->field_count; first += port_size(&plan->fields[f++]))
        read_field(s, from(input, first), f);
    if (plan->scales_frames) {
        int frames = spaces->fields[0].history;
        standardize(s, input, "frame", plan->scaling.mean, plan->scaling.scale, frames,
                    TRADING_FRAME, FEATURE_LIMIT);
        CALL(s, ROUTINE_ROUND, "%s, %d, %d, %d, %s", input.text, frames, TRADING_FRAME,
             ACCOUNT_VALUES, literal(FEATURE_UNIT).text);
    }
    if (s->spec->normalized) {
        PolicyLayout layout = policy_layout(s->spec);
        const float *weights = plan->policy->weights;
        standardize(s, input, "input", weights + layout.mean, weights + layout.scale, 1, size,
                    NORMALIZER_LIMIT);
    }
    return input;
}

// The network -------------------------------------------------------------------------------------

static Code encoder_layer(Source *s, Code x, int i, const float *params) {
    const EncoderLayer *layer = &s->spec->encoder.layers[i];
    const ImageWindow *w = &layer->window;
    Code name = code("%s%d", layer->kind == ENCODER_CONV ? "conv" : "pool", i);
    Code y = array(s, name.text, image_size(w->out));
    buffer_print(
        &s->constants,
        "static const @_%s @_%s = {{%d, %d, %d}, {%d, %d, %d}, %d, %d, %d, %d, %d, %d};\n\n",
        use(s, ROUTINE_WINDOW), name.text, w->in.height, w->in.width, w->in.channels, w->out.height,
        w->out.width, w->out.channels, w->height, w->width, w->stride_y, w->stride_x, w->pad_top,
        w->pad_left);
    if (layer->kind != ENCODER_CONV) {
        CALL(s, ROUTINE_POOL, "%s, %s, &@_%s, %d", y.text, x.text, name.text,
             layer->kind == ENCODER_AVERAGE_POOL);
        return y;
    }
    Code weight = constant(s, name.text, "weight", params, window_weight_count(w));
    Code bias = constant(s, name.text, "bias", params + layer_bias_offset(layer), w->out.channels);
    CALL(s, ROUTINE_CONVOLVE, "%s, %s, &@_%s, %s, %s", y.text, x.text, name.text, weight.text,
         bias.text);
    activate_all(s, y, image_size(w->out), layer->activation);
    return y;
}

static Code encode(Source *s, Code input) {
    const EncoderSpec *spec = &s->spec->encoder;
    if (spec->layer_count == 0) return input;
    Code features = array(s, "features", encoder_features(spec));
    const float *params = s->plan->policy->weights;
    int64_t read = 0, written = 0;
    for (int f = 0; f < spec->field_count; f++) {
        Chain chain = encoder_chain(spec, f);
        Code x = from(input, read);
        for (int i = chain.begin; i < chain.end; params += layer_param_count(&spec->layers[i++]))
            x = encoder_layer(s, x, i, params);
        CALL(s, ROUTINE_COPY, "%s, %s, %" PRId64, from(features, written).text, x.text,
             image_size(chain.out));
        read += image_size(spec->fields[f].shape);
        written += image_size(chain.out);
    }
    return features;
}

static Code net_layer(Source *s, Code x, int i, LayerPlace place) {
    const NetSpec *net = &s->spec->net;
    const LayerSpec *layer = &net->layers[i];
    const float *weights = s->plan->policy->weights + policy_layout(s->spec).net;
    const float *params = weights + place.dense;
    Dense dense = dense_of(net, i);
    bool duels = layer->kind == LAYER_DUELING;
    Code name = code("layer%d", i);
    Code y = array(s, i + 1 < net->layer_count ? name.text : "outputs", layer->width);
    Code product = duels ? array(s, code("%s_parts", name.text).text, dense.out) : y;
    Code weight = constant(s, name.text, "weight", params, (int64_t)dense.in * dense.out);
    Code bias = constant(s, name.text, "bias", params + dense_bias_offset(&dense), dense.out);
    CALL(s, ROUTINE_DENSE, "%s, %s, %d, %d, %s, %s", product.text, x.text, dense.in, dense.out,
         weight.text, bias.text);
    if (layer->kind == LAYER_NORMALIZED) {
        Code gain = constant(s, name.text, "gain", weights + place.norm_gain, layer->width);
        Code shift = constant(s, name.text, "shift", weights + place.norm_bias, layer->width);
        CALL(s, ROUTINE_LAYER_NORM, "%s, %d, %s, %s, %s", y.text, layer->width, gain.text,
             shift.text, literal(LAYER_NORM_EPSILON).text);
    }
    if (duels)
        CALL(s, ROUTINE_DUEL, "%s, %s, %d", y.text, product.text, layer->width);
    else
        activate_all(s, y, layer->width, layer->activation);
    return y;
}

static void choose_best(Source *s, Code outputs) {
    const ActionSpace *actions = &s->spec->spaces.actions;
    for (int i = 0, first = 0; i < actions->count; first += actions->choices[i++]) {
        buffer_print(&s->body, "    action[%d] = @_%s(%s, %s, %d);\n", i, use(s, ROUTINE_BEST),
                     from(outputs, first).text,
                     actions->masked ? from(code("mask"), first).text : "NULL",
                     actions->choices[i]);
        if (actions->masked) buffer_print(&s->body, "    if (action[%d] < 0) return 2;\n", i);
    }
}

static void choose_bounded(Source *s, Code outputs) {
    const ActionSpace *actions = &s->spec->spaces.actions;
    CALL(s, ROUTINE_COPY, "action, %s, %d", outputs.text, actions->count);
    if (s->spec->head != HEAD_GAUSSIAN)
        activate_all(s, code("action"), actions->count, ACTIVATION_TANH);
    for (int i = 0; i < actions->count; i++)
        buffer_print(&s->body, "    action[%d] = @_%s(action[%d], %s, %s);\n", i,
                     use(s, ROUTINE_BOUND), i, literal(actions->low[i]).text,
                     literal(actions->high[i]).text);
}

static void write_steps(Source *s) {
    const NetSpec *net = &s->spec->net;
    Code x = encode(s, read_input(s));
    LayerPlace place = {0};
    for (int i = 0; i < net->layer_count; i++) {
        place = layer_place(net, i, place.end);
        x = net_layer(s, x, i, place);
    }
    buffer_print(&s->body, "    if (!@_%s(%s, %d)) return 1;\n", use(s, ROUTINE_FINITE), x.text,
                 net_outputs(net));
    if (s->spec->spaces.actions.continuous)
        choose_bounded(s, x);
    else
        choose_best(s, x);
}

// The file ----------------------------------------------------------------------------------------

// A field's name may be a keyword, or start with a digit, so its parameter has a prefix.
static void write_signature(Buffer *out, const Export *plan) {
    static const char *const types[] = {
        [PORT_U8] = "uint8_t", [PORT_F32] = "float", [PORT_CHOICE] = "int32_t"};
    const Spaces *spaces = &plan->policy->spec.spaces;
    buffer_print(out, "int @_act(\n    @_work *work,\n");
    for (const Port *port = plan->fields; port < plan->fields + spaces->field_count; port++)
        buffer_print(out, "    const %s obs_%s[%d],\n", types[port->type], port->name,
                     port_size(port));
    if (spaces->actions.masked)
        buffer_print(out, "    const uint8_t mask[%d],\n", port_size(&plan->mask));
    buffer_print(out, "    %s action[%d])", types[plan->action.type], spaces->actions.count);
}

static void write_declarations(Buffer *out, const Source *s, const char *macro) {
    buffer_print(
        out,
        "//\n"
        "// Compile this file as C99 or C++11, or include it. It needs no library. To get\n"
        "// only its declarations, define %s_DECLARATIONS_ONLY before including it.\n\n"
        "#ifndef %s_DECLARED\n#define %s_DECLARED\n\n"
        "#include <stddef.h>\n#include <stdint.h>\n\n"
        "// Memory for one call at a time, which needs no setting up.\n"
        "typedef struct {\n%s} @_work;\n\n"
        "// Gives the greedy action for one observation, and leaves work->outputs.\n"
        "// Returns 0, or 1 if an output is not finite%s.\n"
        "#ifdef __cplusplus\nextern \"C\"\n#endif\n",
        macro, macro, macro, s->members.data,
        s->spec->spaces.actions.masked ? ", or 2 if the mask allows no action" : "");
    write_signature(out, s->plan);
    buffer_print(out, ";\n\n#endif\n\n");
}

static void write_definitions(Buffer *out, const Source *s, const char *macro) {
    buffer_print(out, "#ifndef %s_DECLARATIONS_ONLY\n\n", macro);
    for (int i = 0; i < ROUTINES; i++)
        if (s->uses[i]) buffer_print(out, "%s\n", c_routines[i].source);
    buffer_print(out, "// The weights follow. @_act is at the end.\n\n");
    buffer_add(out, s->constants.data, s->constants.size);
    write_signature(out, s->plan);
    buffer_print(out, " {\n%s    return 0;\n}\n\n#endif\n", s->body.data);
}

static void add_description(Buffer *out, const Export *plan) {
    Buffer text = {0};
    export_describe(&text, plan, "int32", false);
    for (const char *line = text.data; *line; line = strchr(line, '\n') + 1)
        buffer_print(out, "// %.*s\n", (int)strcspn(line, "\n"), line);
    buffer_free(&text);
}

static void add_with_prefix(Buffer *out, const char *text, const char *prefix) {
    for (const char *mark; (mark = strchr(text, '@')); text = mark + 1) {
        buffer_add(out, text, (size_t)(mark - text));
        buffer_add(out, prefix, strlen(prefix));
    }
    buffer_add(out, text, strlen(text));
}

static bool check_prefix(const char *prefix, Error *err) {
    bool plain = isalpha((uint8_t)prefix[0]) && strlen(prefix) <= MAX_PREFIX;
    for (const char *c = prefix; *c; c++) plain = plain && (isalnum((uint8_t)*c) || *c == '_');
    if (!plain)
        return bad_input(err, "--prefix must be a letter, then up to %d letters, digits and '_'",
                         MAX_PREFIX - 1);
    if (text_starts_with(code("%s_", prefix).text, "obs_"))
        return bad_input(err, "--prefix cannot be %s: the inputs' names start with obs_", prefix);
    return true;
}

bool export_c(Buffer *out, const Export *plan, const char *prefix, Error *err) {
    Source s = {.plan = plan, .spec = &plan->policy->spec};
    if (!check_prefix(prefix, err)) return false;
    if (policy_weight_count(s.spec) > EXPORT_C_MAX_WEIGHTS)
        return bad_input(err, "a C file takes at most %d weights, not %" PRId64 "; use --onnx",
                         EXPORT_C_MAX_WEIGHTS, policy_weight_count(s.spec));
    Code macro = code("%s", prefix);
    for (char *c = macro.text; *c; c++) *c = (char)toupper((uint8_t)*c);

    Buffer text = {0};
    write_steps(&s);
    write_declarations(&text, &s, macro.text);
    write_definitions(&text, &s, macro.text);
    buffer_free(&s.members);
    buffer_free(&s.constants);
    buffer_free(&s.body);
    add_description(out, plan);
    add_with_prefix(out, text.data, prefix);
    buffer_free(&text);
    return true;
}
