#include "common/model/cell.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "common/base/number.h"
#include "common/model/ops/op.h"

const Setting cell_settings[] = {
    SETTING(TEXT, NetConfig, recurrent, "none",
            "a cell of N units that remembers, after the encoder: gru N, lstm N or mingru N"),
    {0},
};

// Initial biases. With none, every unit would lose half of its state at each step, and no gradient
// would reach a cue 20 steps back. So the units keep it for 1 to some 50 steps, which is the chrono
// initialization of Tallec and Ollivier (2018) on a logarithmic scale.
static void set_time_scales(float *bias, int64_t width, float sign) {
    const float fastest = -1, slowest = 4; // logits of the share that is kept
    for (int64_t i = 0; i < width; i++)
        bias[i] = sign * (fastest + (slowest - fastest) * ((float)i + 0.5f) / (float)width);
}

static void fill_gru_bias(float *bias, int64_t count) {
    set_time_scales(bias + count / 3, count / 3, 1); // z
}

static void fill_lstm_bias(float *bias, int64_t count) {
    set_time_scales(bias, count / 4, -1);            // i
    set_time_scales(bias + count / 4, count / 4, 1); // f
}

static void fill_min_gru_bias(float *bias, int64_t count) {
    set_time_scales(bias + count / 3, count / 3, -1); // z, which here is the share that is replaced
}

static const struct {
    const char *name;
    const OpType *type;
    int gates;
    void (*fill_bias)(float *bias, int64_t count);
} kinds[] = {
    [CELL_NONE] = {"none", NULL, 0, NULL},
    [CELL_GRU] = {"gru", &op_gru, 3, fill_gru_bias},
    [CELL_LSTM] = {"lstm", &op_lstm, 4, fill_lstm_bias},
    [CELL_MIN_GRU] = {"mingru", &op_min_gru, 3, fill_min_gru_bias},
};

static bool check_weights(const CellSpec *spec, int inputs, Error *err) {
    Model model = {0};
    cell_build(&model, model_add_input(&model, inputs), spec, (ModelInit){0});
    return model.tensors.floats <= NET_MAX_WEIGHTS ||
           bad_input(err,
                     "a cell takes at most %d weights, and %s on %d inputs has %" PRId64
                     "; make it smaller, or give it fewer inputs with net.encoder",
                     NET_MAX_WEIGHTS, cell_label(spec).text, inputs, model.tensors.floats);
}

bool cell_parse(CellSpec *spec, const char *text, int inputs, Error *err) {
    *spec = (CellSpec){0};
    if (!text[0] || strcasecmp(text, kinds[CELL_NONE].name) == 0) return true;
    for (int kind = CELL_NONE + 1; kind < COUNT_OF(kinds); kind++) {
        size_t length = strlen(kinds[kind].name);
        if (strncasecmp(text, kinds[kind].name, length) != 0) continue;
        const char *rest = text + length;
        int64_t width = 0;
        if (!number_read_int(&width, rest + strspn(rest, " \t")) || width < 1 ||
            width > CELL_MAX_WIDTH)
            return bad_input(err, "%s takes 1 to %d units, as in \"%s 64\", and not \"%.100s\"",
                             kinds[kind].name, CELL_MAX_WIDTH, kinds[kind].name, text);
        *spec = (CellSpec){(CellKind)kind, (int)width};
        return check_weights(spec, inputs, err);
    }
    return bad_input(err, "\"%.100s\" is no cell; write none, gru N, lstm N or mingru N", text);
}

Label cell_label(const CellSpec *spec) {
    Label label;
    if (spec->kind == CELL_NONE)
        text_copy(label.text, sizeof label.text, kinds[CELL_NONE].name);
    else
        text_format(label.text, sizeof label.text, "%s %d", kinds[spec->kind].name, spec->width);
    return label;
}

int cell_state_width(const CellSpec *spec) {
    return spec->width * (spec->kind == CELL_LSTM ? 2 : 1);
}

// After any that builders.c takes for a net or an encoder.
enum { DRAW_EMBEDDING = 1 << 16, DRAW_INPUT = DRAW_EMBEDDING + 2, DRAW_HIDDEN = DRAW_INPUT + 2 };

// Its weights have a variance of 1 / inputs, and its bias is zero unless `fill_bias` is given.
static int add_linear(Model *model, Op op, void (*fill_bias)(float *bias, int64_t count)) {
    op.type = &op_linear;
    op.input_count = 1;
    op.init.scheme = INIT_UNIFORM;
    op.init.gain = sqrtf(3.0f);
    int y = model_add(model, op);
    model->tensors.items[model->tensors.count - 1].init = (TensorInit){.fill = fill_bias};
    return y;
}

int cell_build(Model *model, int x, const CellSpec *spec, ModelInit init) {
    if (spec->kind == CELL_NONE) return x;
    bool has_highway = spec->kind == CELL_MIN_GRU; // which needs an input as wide as the cell
    if (has_highway)
        x = add_linear(model,
                       (Op){.name = "cell.embedding",
                            .in = {x},
                            .args.width = spec->width,
                            .init = {.network = init.network, .draw = DRAW_EMBEDDING}},
                       NULL);
    int gates = add_linear(model,
                           (Op){.name = "cell.input",
                                .in = {x},
                                .args.width = kinds[spec->kind].gates * spec->width,
                                .init = {.network = init.network, .draw = DRAW_INPUT}},
                           kinds[spec->kind].fill_bias);
    TensorInit hidden = {
        .scheme = INIT_ORTHOGONAL, .gain = 1, .network = init.network, .draw = DRAW_HIDDEN};
    return model_add(model, (Op){kinds[spec->kind].type, "cell.hidden", has_highway ? 2 : 1,
                                 .in = {gates, x}, .init = hidden});
}
