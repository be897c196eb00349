// The Emitter for C. A Symbol is an expression for an array of floats: a constant, or part of the
// caller's workspace. Until the end, '@' stands for the prefix.
#include <ctype.h>
#include <inttypes.h>

#include "common/data/observation.h"
#include "common/policy/encoding.h"
#include "tools/export/c_functions.h"
#include "tools/export/export.h"

enum { MAX_PREFIX = 32, NUMBERS_ON_A_LINE = 6 };

// The parts of the file, which grow side by side.
typedef struct {
    Emitter emitter; // first, so that the primitives can find the rest
    const Export *plan;
    Buffer fields; // of the workspace
    Buffer constants, body;
    bool uses[C_FUNCTIONS];
    int names; // made so far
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

// Such as layer0_3: the scope, and a number that no other name has.
static Code new_name(Source *s) {
    Code name = code("%s_%d", s->emitter.scope, s->names++);
    for (char *dot = name.text; (dot = strchr(dot, '.'));) *dot = '_';
    return name;
}

static Symbol symbol_of(Code expression, int64_t width) {
    Symbol symbol = {.width = (int)width};
    CHECK(text_format(symbol.name, sizeof symbol.name, "%s", expression.text));
    return symbol;
}

static Symbol named_array(Source *s, const char *name, int64_t width) {
    buffer_print(&s->fields, "    float %s[%" PRId64 "];\n", name, width);
    return symbol_of(code("work->%s", name), width);
}

static Symbol array(Source *s, int64_t width) { return named_array(s, new_name(s).text, width); }

// Where an elementwise function of x goes.
static Symbol array_like(Source *s, Symbol x) {
    return x.last_use ? symbol_of(code("%s", x.name), x.width) : array(s, x.width);
}

static const char *use(Source *s, const char *function) {
    int i = 0;
    while (!text_equal(c_functions[i].name, function)) CHECK(++i < C_FUNCTIONS);
    s->uses[i] = true;
    return function;
}

#define CALL(s, function, arguments, ...) \
    buffer_print(&(s)->body, "    @_%s(" arguments ");\n", use((s), (function)), __VA_ARGS__)

static void copy(Source *s, const char *to, Symbol x) {
    CALL(s, "copy", "%s, %s, %d", to, x.name, x.width);
}

static Code window(Source *s, const ImageWindow *w) {
    Code name = new_name(s);
    buffer_print(
        &s->constants,
        "static const @_%s @_%s = {{%d, %d, %d}, {%d, %d, %d}, %d, %d, %d, %d, %d, %d};\n\n",
        use(s, "window"), name.text, w->in.height, w->in.width, w->in.channels, w->out.height,
        w->out.width, w->out.channels, w->height, w->width, w->stride_y, w->stride_x, w->pad_top,
        w->pad_left);
    return code("&@_%s", name.text);
}

// The primitives ----------------------------------------------------------------------------------

static Symbol constant(Emitter *e, const float *values, int width) {
    Source *s = (Source *)e;
    Code name = code("@_%s", new_name(s).text);
    buffer_print(&s->constants, "static const float %s[%d] = {", name.text, width);
    for (int i = 0; i < width; i++)
        buffer_print(&s->constants, "%s%s,", i % NUMBERS_ON_A_LINE ? " " : "\n    ",
                     literal(values[i]).text);
    buffer_print(&s->constants, "\n};\n\n");
    return symbol_of(name, width);
}

static Symbol unary(Emitter *e, Unary function, Symbol x) {
    static const char *const functions[] = {[UNARY_RELU] = "relu",
                                            [UNARY_TANH] = "tanh",
                                            [UNARY_SIGMOID] = "sigmoid",
                                            [UNARY_SQRT] = "sqrt",
                                            [UNARY_TRUNCATE] = "truncate"};
    Source *s = (Source *)e;
    Symbol y = array_like(s, x);
    if (function == UNARY_SIGMOID) use(s, "tanh");
    CALL(s, functions[function], "%s, %s, %d", y.name, x.name, x.width);
    return y;
}

// A NaN in `a` passes through each of them.
static Symbol binary(Emitter *e, Binary function, Symbol a, Symbol b) {
    static const char *const formulas[] = {
        [BINARY_ADD] = "a + b",    [BINARY_SUBTRACT] = "a - b",    [BINARY_MULTIPLY] = "a * b",
        [BINARY_DIVIDE] = "a / b", [BINARY_MIN] = "b < a ? b : a", [BINARY_MAX] = "b > a ? b : a"};
    Source *s = (Source *)e;
    Symbol y = array_like(s, a);
    buffer_print(&s->body,
                 "    for (long i = 0; i < %d; i++) {\n"
                 "        float a = (%s)[i], b = (%s)[%s];\n"
                 "        (%s)[i] = %s;\n"
                 "    }\n",
                 a.width, a.name, b.name, b.width == 1 ? "0" : "i", y.name, formulas[function]);
    return y;
}

static Symbol slice(Emitter *e, Symbol x, int first, int width) {
    (void)e;
    return symbol_of(first ? code("%s + %d", x.name, first) : code("%s", x.name), width);
}

static Symbol concat(Emitter *e, const Symbol *parts, int count) {
    int width = 0;
    for (int i = 0; i < count; i++) width += parts[i].width;
    Symbol y = array((Source *)e, width);
    for (int i = 0, first = 0; i < count; first += parts[i++].width)
        copy((Source *)e, slice(e, y, first, parts[i].width).name, parts[i]);
    return y;
}

static Symbol mean(Emitter *e, Symbol x) {
    Symbol y = array((Source *)e, 1);
    CALL((Source *)e, "mean", "%s, %s, %d", y.name, x.name, x.width);
    return y;
}

static Symbol matmul(Emitter *e, Symbol x, const float *weight, const float *bias, int width) {
    Symbol w = constant(e, weight, x.width * width), b = constant(e, bias, width);
    Symbol y = array((Source *)e, width);
    CALL((Source *)e, "matmul", "%s, %s, %d, %d, %s, %s", y.name, x.name, x.width, width, w.name,
         b.name);
    return y;
}

static Symbol convolve(Emitter *e, Symbol x, const ImageWindow *w, const float *weight,
                       const float *bias) {
    Source *s = (Source *)e;
    Symbol filters = constant(e, weight, (int)window_weight_count(w));
    Symbol biases = constant(e, bias, w->out.channels), y = array(s, image_size(w->out));
    CALL(s, "convolve", "%s, %s, %s, %s, %s", y.name, x.name, window(s, w).text, filters.name,
         biases.name);
    return y;
}

static Symbol pool(Emitter *e, Symbol x, const ImageWindow *w, bool average) {
    Source *s = (Source *)e;
    Symbol y = array(s, image_size(w->out));
    CALL(s, "pool", "%s, %s, %s, %d", y.name, x.name, window(s, w).text, average);
    return y;
}

static Symbol layer_norm(Emitter *e, Symbol x, int width, const float *gain, const float *bias,
                         float epsilon) {
    Symbol gains = constant(e, gain, width), biases = constant(e, bias, width);
    Symbol y = array_like((Source *)e, x);
    buffer_print(&((Source *)e)->body, "    for (long i = 0; i < %d; i += %d)\n    ", x.width,
                 width);
    CALL((Source *)e, "layer_norm", "%s + i, %s + i, %d, %s, %s, %s", y.name, x.name, width,
         gains.name, biases.name, literal(epsilon).text);
    return y;
}

// Inputs and outputs ------------------------------------------------------------------------------

// As floats, in the order of observation.h.
static Symbol read_field(Source *s, int f) {
    const PolicySpec *spec = &s->plan->policy->spec;
    const Field *field = &spec->spaces.fields[f];
    const Port *port = &s->plan->fields[f];
    int pixels = field_pixels(field);
    Code shape = code("%d, %d, %d", field->history, pixels, field_frame_size(field) / pixels);
    Symbol y = array(s, port_size(port));
    if (field->type == FIELD_F32)
        CALL(s, "read_f32", "%s, obs_%s, %s", y.name, port->name, shape.text);
    else
        CALL(s, "read_u8", "%s, obs_%s, %s, %s, %s", y.name, port->name, shape.text,
             literal(observation_scale(field->high)).text,
             literal(spec->centered ? OBSERVATION_CENTER : 0).text);
    return y;
}

static void choose_best(Source *s, Symbol scores, const ActionSpace *actions) {
    for (int i = 0, first = 0; i < actions->count; first += actions->choices[i++]) {
        buffer_print(&s->body, "    action[%d] = @_%s(%s + %d, %s, %d);\n", i, use(s, "best"),
                     scores.name, first, actions->masked ? code("mask + %d", first).text : "NULL",
                     actions->choices[i]);
        if (actions->masked) buffer_print(&s->body, "    if (action[%d] < 0) return 2;\n", i);
    }
}

static void choose_bounded(Source *s, Symbol units, const ActionSpace *actions) {
    for (int i = 0; i < actions->count; i++)
        buffer_print(&s->body, "    action[%d] = @_%s((%s)[%d], %s, %s);\n", i, use(s, "bound"),
                     units.name, i, literal(actions->low[i]).text, literal(actions->high[i]).text);
}

static void write_steps(Source *s) {
    const Spaces *spaces = &s->plan->policy->spec.spaces;
    int memory = s->plan->model.state_width;
    ExportSymbols symbols = {.memory = symbol_of(code("memory"), memory)};
    for (int f = 0; f < spaces->field_count; f++) symbols.fields[f] = read_field(s, f);

    export_emit(&s->emitter, s->plan, &symbols);
    copy(s, named_array(s, "outputs", symbols.outputs.width).name, symbols.outputs);
    buffer_print(&s->body, "    if (!@_%s(work->outputs, %d)) return 1;\n", use(s, "finite"),
                 symbols.outputs.width);
    (spaces->actions.continuous ? choose_bounded : choose_best)(s, symbols.greedy,
                                                                &spaces->actions);
    if (memory) copy(s, "next_memory", symbols.memory);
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
    int memory = plan->model.state_width;
    if (memory) buffer_print(out, "    const float memory[%d],\n", memory);
    buffer_print(out, "    %s action[%d]", types[plan->action.type], spaces->actions.count);
    if (memory) buffer_print(out, ",\n    float next_memory[%d]", memory);
    buffer_print(out, ")");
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
        "// Returns 0, or 1 if an output is not finite%s.\n%s"
        "#ifdef __cplusplus\nextern \"C\"\n#endif\n",
        macro, macro, macro, s->fields.data,
        s->plan->policy->spec.spaces.actions.masked ? ", or 2 if the mask allows no action" : "",
        s->plan->model.state_width
            ? "// Only if it returns 0 is next_memory written, which may be memory itself.\n"
            : "");
    write_signature(out, s->plan);
    buffer_print(out, ";\n\n#endif\n\n");
}

static void write_definitions(Buffer *out, const Source *s, const char *macro) {
    buffer_print(out, "#ifndef %s_DECLARATIONS_ONLY\n\n", macro);
    for (int i = 0; i < C_FUNCTIONS; i++)
        if (s->uses[i]) buffer_print(out, "%s\n", c_functions[i].source);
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
    Source s = {
        {"input", constant, unary, binary, slice, concat, mean, matmul, convolve, pool, layer_norm},
        .plan = plan};
    if (!check_prefix(prefix, err)) return false;
    if (plan->model.tensors.floats > EXPORT_C_MAX_WEIGHTS)
        return bad_input(err, "a C file takes at most %d weights, not %" PRId64 "; use --onnx",
                         EXPORT_C_MAX_WEIGHTS, plan->model.tensors.floats);
    Code macro = code("%s", prefix);
    for (char *c = macro.text; *c; c++) *c = (char)toupper((uint8_t)*c);

    Buffer text = {0};
    write_steps(&s);
    write_declarations(&text, &s, macro.text);
    write_definitions(&text, &s, macro.text);
    buffer_free(&s.fields);
    buffer_free(&s.constants);
    buffer_free(&s.body);
    add_description(out, plan);
    add_with_prefix(out, text.data, prefix);
    buffer_free(&text);
    return true;
}
