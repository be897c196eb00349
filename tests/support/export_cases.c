#include "tests/support/export_cases.h"

#include <stdlib.h>

#include "actor/env/trading/trading.h"
#include "common/base/memory.h"
#include "common/base/rng.h"
#include "common/compute/cpu/cpu.h"
#include "common/policy/encoding.h"
#include "common/policy/heads.h"
#include "tests/support/policies.h"
#include "tests/support/testing.h"

typedef struct {
    const char *name;
    Field fields[4];
    const char *encoder;
    CellSpec cell;
    LayerSpec hidden[4];
    LayerKind last;
    HeadKind head;
    int choices[3]; // of each part; a continuous action has three parts
    bool masked, normalized, centered;
} ExportKind;

// clang-format off
#define U8(name, history, high, rank, ...) {name, FIELD_U8, rank, {__VA_ARGS__}, history, 0, high}
#define F32(name, history, rank, ...) {name, FIELD_F32, rank, {__VA_ARGS__}, history, -99, 99}
#define RELU(width) {LAYER_DENSE, width, ACTIVATION_RELU}
#define TANH(width) {LAYER_DENSE, width, ACTIVATION_TANH}
#define NORM(width, activation) {LAYER_NORMALIZED, width, ACTIVATION_##activation}

static const ExportKind kinds[EXPORT_CASES] = {
    {.name = "linear", .fields = {F32("state", 1, 1, 5)}, .choices = {3}},
    {.name = "dueling", .fields = {U8("cells", 1, 3, 1, 12)},
     .hidden = {NORM(24, RELU), NORM(17, TANH)}, .last = LAYER_DUELING, .choices = {5},
     .masked = true},
    // Names that the export or C has other uses for.
    {.name = "parts",
     .fields = {F32("action", 1, 0, 0), U8("mask", 3, 7, 0, 0), F32("int", 2, 4, 2, 1, 2, 2),
                F32("2nd", 3, 2, 2, 3)},
     .hidden = {TANH(32)}, .head = HEAD_SOFTMAX, .choices = {2, 5, 3}, .masked = true,
     .normalized = true},
    {.name = "unmasked", .fields = {F32("state", 4, 1, 3)}, .hidden = {RELU(16)},
     .head = HEAD_SOFTMAX, .choices = {4, 2}},
    {.name = "sequence", .fields = {F32("prices", 21, 1, 3)},
     .encoder = "conv 8x6 same tanh, maxpool 2, conv 6x3 stride 2 linear, avgpool 2",
     .hidden = {RELU(16)}, .head = HEAD_SOFTMAX, .choices = {3}, .normalized = true},
    {.name = "image", .fields = {U8("screen", 4, 255, 2, 20, 17)},
     .encoder = "conv 8x4 stride 2, conv 8x3x2 stride 2 same, conv 4x1 stride 3 same",
     .hidden = {RELU(24)}, .last = LAYER_DUELING, .choices = {6}},
    {.name = "fields",
     .fields = {F32("battery", 1, 1, 2), U8("map", 2, 9, 3, 11, 13, 2), F32("log", 8, 1, 2),
                F32("local", 1, 3, 7, 6, 3)},
     .encoder = "map: avgpool 2x3, conv 5x2x4 same, log: conv 4x3, "
                "local: conv 4x3 same linear, maxpool 3x2",
     .hidden = {RELU(32), RELU(16)}, .choices = {5}, .masked = true, .normalized = true},
    {.name = "gaussian", .fields = {F32("state", 1, 1, 9)}, .hidden = {TANH(32), TANH(32)},
     .head = HEAD_GAUSSIAN, .normalized = true},
    {.name = "td3", .fields = {F32("state", 1, 1, 7)}, .hidden = {RELU(32)}, .head = HEAD_TANH},
    {.name = "sac", .fields = {F32("state", 2, 1, 4)}, .hidden = {NORM(32, RELU)},
     .head = HEAD_SQUASHED_GAUSSIAN, .normalized = true},
    {.name = "drq", .fields = {U8("pixels", 3, 255, 3, 13, 13, 3), F32("joints", 1, 1, 2)},
     .encoder = "conv 8x3 stride 2, conv 8x3", .hidden = {NORM(10, TANH), RELU(32)},
     .head = HEAD_TANH, .centered = true},
    {.name = "pqn", .fields = {U8("grid", 1, 1, 3, 7, 6, 4), F32("log", 5, 1, 2)},
     .encoder = "grid: conv 8x3 norm, conv 5x2 norm, log: conv 4x5 norm tanh",
     .hidden = {NORM(16, RELU)}, .choices = {4}, .masked = true},
    {.name = "flashsac", .fields = {F32("state", 1, 1, 6)},
     .hidden = {{LAYER_DENSE, 12, ACTIVATION_NONE}, {LAYER_RESIDUAL, 12, ACTIVATION_RELU},
                {LAYER_RESIDUAL, 12, ACTIVATION_RELU}, {LAYER_RMS, 12, ACTIVATION_NONE}},
     .head = HEAD_SMOOTH_SQUASHED},
    {.name = "gru", .fields = {U8("grid", 1, 1, 3, 5, 4, 2)}, .encoder = "conv 4x3",
     .cell = {CELL_GRU, 12}, .hidden = {NORM(16, RELU)}, .choices = {4}, .masked = true},
    {.name = "lstm", .fields = {F32("memory", 1, 1, 5)}, .cell = {CELL_LSTM, 10},
     .hidden = {TANH(16)}, .head = HEAD_GAUSSIAN, .normalized = true},
    {.name = "mingru", .fields = {F32("state", 2, 1, 3), U8("flags", 1, 1, 1, 4)},
     .cell = {CELL_MIN_GRU, 14}, .head = HEAD_SOFTMAX, .choices = {3, 2}, .masked = true},
    {.name = "trading", .fields = {F32("candles", 6, 1, TRADING_FRAME + 1)}, .encoder = "conv 8x3",
     .hidden = {TANH(16)}, .head = HEAD_SOFTMAX, .choices = {ORDER_KINDS}},
};
// clang-format on

static void make_spaces(Spaces *spaces, const ExportKind *kind) {
    *spaces = (Spaces){.agents = 1};
    for (int f = 0; f < COUNT_OF(kind->fields) && kind->fields[f].name[0]; f++)
        spaces->fields[spaces->field_count++] = kind->fields[f];
    ActionSpace *actions = &spaces->actions;
    if (heads[kind->head].continuous)
        *actions = (ActionSpace){
            .continuous = true, .count = 3, .low = {-1, 0.1f, -7}, .high = {1, 0.7f, -2}};
    for (int i = 0; i < COUNT_OF(kind->choices) && kind->choices[i]; i++)
        actions->choices[actions->count++] = kind->choices[i];
    actions->masked = kind->masked;
}

static void make_spec(PolicySpec *spec, const ExportKind *kind) {
    Error err;
    *spec = (PolicySpec){.cell = kind->cell,
                         .head = kind->head,
                         .normalized = kind->normalized,
                         .centered = kind->centered};
    make_spaces(&spec->spaces, kind);
    const char *encoder = kind->encoder ? kind->encoder : "none";
    assert_ok(encoder_for_spaces(&spec->encoder, &spec->spaces, encoder, &err), err);
    NetSpec *net = &spec->net;
    *net = (NetSpec){.inputs = encoder_features(&spec->encoder), .ensemble_size = 1};
    if (kind->cell.kind != CELL_NONE) net->inputs = kind->cell.width;
    for (int i = 0; i < COUNT_OF(kind->hidden) && kind->hidden[i].width; i++)
        net->layers[net->layer_count++] = kind->hidden[i];
    net->layers[net->layer_count++] =
        (LayerSpec){kind->last, heads[kind->head].output_count(&spec->spaces), ACTIVATION_NONE};
}

// Each output's weights sum to zero, or else what all inputs share would decide the action.
static void draw_matrix(float *values, int64_t in, int64_t out, uint64_t key) {
    for (int64_t j = 0; j < out; j++) {
        float mean = 0;
        for (int64_t i = 0; i < in; i++) {
            values[i * out + j] = rng_normal(rng_split(key, i * out + j)) * sqrtf(3.0f / (float)in);
            mean += values[i * out + j] / (float)in;
        }
        for (int64_t i = 0; i < in; i++) values[i * out + j] -= mean;
    }
}

static float *draw_weights(const PolicySpec *spec, uint64_t key) {
    size_t bytes = (size_t)policy_weight_count(spec) * sizeof(float);
    float *weights = aligned_alloc(TENSOR_ALIGNMENT * sizeof(float), bytes);
    assert_non_null(weights);
    memset(weights, 0, bytes);
    Tensors tensors = policy_tensors(spec);
    for (int t = 0; t < tensors.count; t++) {
        const Tensor *tensor = &tensors.items[t];
        float *values = weights + tensor->offset;
        bool is_gain = tensor->init.constant == 1;
        for (int64_t i = 0; i < tensor->count; i++)
            values[i] = is_gain + 0.15f * rng_normal(rng_split(rng_split(key, t), i));
        int64_t out = tensor->shape[tensor->rank - 1];
        if (!is_gain && text_ends_with(tensor->name, ".weight"))
            draw_matrix(values, tensor->count / out, out, rng_split(key, t));
    }
    return weights;
}

// One float in a hundred is far enough out for a normalizer to clip it.
static void draw_field(Buffer *out, const Field *field, uint64_t key) {
    for (int i = 0; i < EXPORT_ROWS * field->history * field_frame_size(field); i++) {
        uint64_t bits = rng_split(key, i);
        uint8_t byte = (uint8_t)rng_below(bits, (uint32_t)field->high + 1);
        float real = rng_normal(bits) * (rng_below(rng_mix(bits), 100) ? 1.0f : 20.0f);
        if (field->type == FIELD_U8)
            buffer_add(out, &byte, 1);
        else
            buffer_add(out, &real, sizeof real);
    }
}

static void draw_masks(Buffer *out, const ActionSpace *actions, uint64_t key) {
    for (int i = 0; i < EXPORT_ROWS * actions->count; i++) {
        int choices = actions->choices[i % actions->count];
        uint64_t bits = rng_split(key, i);
        uint8_t *mask = buffer_extend(out, (size_t)choices);
        for (int choice = 0; choice < choices; choice++) mask[choice] = bits >> (40 + choice) & 1;
        mask[rng_below(bits, (uint32_t)choices)] = 1;
    }
}

// Rondo gets the frames from its environment, and the export the features of the same candles.
// The high is also a column of env.features, which is given over the close.
static void observe_market(Buffer *frames, Buffer *features, PolicyFile *policy) {
    enum { CANDLES = 1500, WINDOW = 6 };
    MarketSettings settings = {.window = WINDOW,
                               .validation_share = 0.3,
                               .test_share = 0.3,
                               .scaling = "auto",
                               .synthetic = {1, CANDLES, 0.01, 0.1}};
    Market market;
    Candles candles;
    Error err;
    assert_ok(synthetic_make(&candles, &settings.synthetic, &err), err);
    Buffer csv = {0};
    buffer_print(&csv, "time,open,high,low,close,volume\n");
    for (const Candle *row = candles.rows; row < candles.rows + CANDLES; row++)
        buffer_print(&csv, "%lld,%.17g,%.17g,%.17g,%.17g,%.17g\n", (long long)row->time, row->open,
                     row->high, row->low, row->close, row->volume);
    RondoSetup setup = {.values = &(RondoValue){.name = "features", .text = "high"},
                        .value_count = 1,
                        .files = &(RondoFile){"data", "a.csv", csv.data, csv.size},
                        .file_count = 1};
    assert_ok(market_open(&market, &settings, &setup, &err), err);
    buffer_free(&csv);
    config_set(&policy->env, "env.scaling", market.scaling_text.data, "");
    static double unscaled[CANDLES][MARKET_FEATURES];
    IndicatorState state = {0};
    for (int row = 0; row < CANDLES; row++)
        indicators_features(unscaled[row], &state, &candles.rows[row]);

    for (int row = CANDLES - EXPORT_ROWS; row < CANDLES; row++) {
        double position = (double[]){0, 1, -1, 0.5, 2}[row % 5];
        trading_observe_window(buffer_extend(frames, sizeof(float[WINDOW][TRADING_FRAME + 1])),
                               &market, (uint32_t)row, position);
        for (int at = row + 1 - WINDOW; at <= row; at++) {
            double cash = 1 - position, coin = position / candles.rows[row].close;
            double worth = cash + coin * candles.rows[at].close;
            double gain = log(worth / (cash + coin * candles.rows[at - 1].close));
            float frame[TRADING_FRAME + 1] = {(float)(cash / worth), (float)gain, 0, 0,
                                              (float)(1 - cash / worth)};
            for (int i = 0; i < MARKET_FEATURES; i++) frame[5 + i] = (float)unscaled[at][i];
            frame[TRADING_FRAME] = (float)(candles.rows[at].high / candles.rows[at].close);
            buffer_add(features, frame, sizeof frame);
        }
    }
    candles_free(&candles);
    market_free(&market);
}

static Path path_of(const ExportCase *test, const char *ending) {
    char name[64];
    text_format(name, sizeof name, "%s.%s", test->name, ending);
    return scratch_path(name);
}

static void act(ExportCase *test, const Buffer *inputs) {
    const Spaces *spaces = &test->policy.spec.spaces;
    int rows[EXPORT_ROWS];
    float log_probs[EXPORT_ROWS];
    for (int i = 0; i < EXPORT_ROWS; i++) rows[i] = i;
    test->actions = NEW_ARRAY(float, EXPORT_ROWS * spaces->actions.count);
    PolicyBatch batch = {.count = EXPORT_ROWS,
                         .rows = rows,
                         .mask = (const uint8_t *)inputs[spaces->field_count].data,
                         .actions = test->actions,
                         .log_probs = log_probs};
    for (int f = 0; f < spaces->field_count; f++) batch.frames[f] = inputs[f].data;
    Error err;
    Isa isa;
    assert_ok(cpu_choose_isa(&isa, &err), err);
    Policy *policy = policy_new(&test->policy.spec, isa, &err);
    assert_ok(policy, err);
    size_t width = (size_t)policy_state_width(&test->policy.spec);
    if (width) {
        batch.hidden = NEW_ARRAY(float, EXPORT_ROWS *width);
        batch.count = 1;
    }
    for (size_t row = 0; row < EXPORT_ROWS; row += (size_t)batch.count) {
        batch.rows = rows + row;
        if (width && row % EXPORT_EPISODE)
            memcpy(batch.hidden + row * width, batch.hidden + (row - 1) * width,
                   width * sizeof(float));
        assert_ok(policy_act(policy, &batch, test->policy.weights, NULL, &err), err);
    }
    free(batch.hidden);
    policy_free(policy);
}

static double number_at(const ExportCase *test, const void *actions, int i) {
    if (test->policy.spec.spaces.actions.continuous) return ((const float *)actions)[i];
    return ((const int32_t *)actions)[i];
}

// Without masks, which would make any policy's actions vary.
static void assert_actions_vary(ExportCase *test, const Buffer *inputs) {
    ActionSpace *space = &test->policy.spec.spaces.actions;
    bool masked = space->masked;
    space->masked = false;
    act(test, inputs);
    space->masked = masked;
    for (int part = 0; part < space->count; part++) {
        int changes = 0;
        for (int i = part + space->count; i < EXPORT_ROWS * space->count; i += space->count)
            changes += fabs(number_at(test, test->actions, i) -
                            number_at(test, test->actions, i - space->count)) > 0.02;
        if (changes < EXPORT_ROWS / 4)
            fail_msg("%s: part %d changes only %d times", test->name, part, changes);
    }
    free(test->actions);
}

void export_case_open(ExportCase *test, int index) {
    const ExportKind *kind = &kinds[index];
    uint64_t key = rng_mix((uint64_t)index + 1);
    *test = (ExportCase){.name = kind->name};
    PolicyFile *policy = &test->policy;
    const Spaces *spaces = &policy->spec.spaces;
    make_spec(&policy->spec, kind);
    policy->weights = draw_weights(&policy->spec, key);
    config_set(&policy->env, "env.name", kind->name, "");
    test->input_count = spaces->field_count + kind->masked;

    Buffer inputs[COUNT_OF(kind->fields) + 1] = {0}, features = {0};
    if (text_equal(kind->name, "trading"))
        observe_market(&inputs[0], &features, policy);
    else
        for (int f = 0; f < spaces->field_count; f++)
            draw_field(&inputs[f], &spaces->fields[f], rng_split(~key, f));
    if (kind->masked) draw_masks(&inputs[spaces->field_count], &spaces->actions, rng_mix(key));
    assert_actions_vary(test, inputs);
    act(test, inputs);

    Error err;
    assert_ok(policy_file_write(policy, path_of(test, "safetensors").text, &err), err);
    for (int i = 0; i < test->input_count; i++) {
        const Buffer *given = features.size ? &features : &inputs[i];
        Path path = path_of(test, (char[]){(char)('0' + i), '\0'});
        assert_ok(file_write(path.text, given->data, given->size, &err), err);
        buffer_free(&inputs[i]);
    }
    buffer_free(&features);
}

void export_case_close(ExportCase *test) {
    policy_file_free(&test->policy);
    free(test->actions);
}

void export_case_check(const ExportCase *test, const char *ending) {
    int parts = test->policy.spec.spaces.actions.count;
    Buffer found = {0};
    Error err;
    assert_ok(file_read(&found, path_of(test, ending).text, 1 << 20, &err), err);
    assert_int_equal(found.size, sizeof(float) * EXPORT_ROWS * parts);
    for (int i = 0; i < EXPORT_ROWS * parts; i++) {
        double got = number_at(test, found.data, i), want = number_at(test, test->actions, i);
        if (!(fabs(got - want) <= 1e-4))
            fail_msg("%s.%s, row %d: %.9g, not %.9g", test->name, ending, i / parts, got, want);
    }
    buffer_free(&found);
}
