// The recurrent cells against their equations in double precision, in both passes and across
// resets. tests/numeric/test_ops.c has the emulated card and the exports.
#include "common/base/rng.h"
#include "common/compute/cpu/cpu.h"
#include "common/model/cell.h"
#include "common/optim/adam.h"
#include "tests/support/testing.h"

enum { STEPS = 6, ROWS = 5, LINES = STEPS * ROWS, INPUTS = 3, MAX_WIDTH = 70 };

static Device *device;
static Arena *arena;
static Model model;
static ModelPass pass;
static CellSpec cell;

static float *weights, *x, *start;
static uint8_t first[LINES];

static int set_up(void **state __attribute__((unused))) {
    Error err;
    device = cpu_open(cpu_best_isa(), 1, &err);
    arena = arena_new(host_allocator, 64 << 20);
    return device == NULL;
}

static int tear_down(void **state __attribute__((unused))) {
    arena_free(arena);
    device->close(device);
    return 0;
}

static float *random_floats(int64_t count, float std, uint64_t key) {
    float *values = ARENA_ARRAY(arena, float, count);
    for (int64_t i = 0; i < count; i++) values[i] = std * rng_normal(rng_split(key, (uint64_t)i));
    return values;
}

// Episodes start at a sequence's first step, in its middle, twice in a row, and at its last step.
static void make_case(CellKind kind, int width) {
    cell = (CellSpec){kind, width};
    model = (Model){0};
    model_add_output(&model,
                     cell_build(&model, model_add_input(&model, INPUTS), &cell, (ModelInit){0}));
    assert_int_equal(model.state_width, cell_state_width(&cell));
    model_pass_init(&pass, device, arena, &model, LINES, PASS_WITH_INPUT_GRADIENTS);
    weights = random_floats(model.tensors.floats, 1 / sqrtf((float)width), 1);
    x = random_floats((int64_t)LINES * INPUTS, 1, 2);
    start = random_floats((int64_t)ROWS * model.state_width, 1, 3);
    for (int i = 0; i < LINES; i++) first[i] = i % 7 == 0 || i == 2 * ROWS + 2;
}

static const float *forward_whole(float *end) {
    ModelInput input = {
        x, ROWS, .steps = STEPS, .first = first, .state_in = start, .state_out = end};
    return model_forward(&pass, weights, input).values[0];
}

// The reference -----------------------------------------------------------------------------------

static double sigmoid(double value) { return 1 / (1 + exp(-value)); }

static void multiply(double *out, const double *in, int inputs, int outputs, const char *layer) {
    char name[64];
    text_format(name, sizeof name, "cell.%s.weight", layer);
    const float *w = weights + tensors_find(&model.tensors, name)->offset;
    text_format(name, sizeof name, "cell.%s.bias", layer);
    const Tensor *bias = tensors_find(&model.tensors, name);
    for (int j = 0; j < outputs; j++) {
        out[j] = bias ? weights[bias->offset + j] : 0;
        for (int i = 0; i < inputs; i++) out[j] += in[i] * w[i * outputs + j];
    }
}

static void step_gru(double *y, double *h, const double *in) {
    int n = cell.width;
    double w[3 * MAX_WIDTH] = {0}, u[3 * MAX_WIDTH] = {0};
    multiply(w, in, INPUTS, 3 * n, "input");
    multiply(u, h, n, 3 * n, "hidden");
    for (int i = 0; i < n; i++) {
        double r = sigmoid(w[i] + u[i]), z = sigmoid(w[n + i] + u[n + i]);
        y[i] = h[i] = (1 - z) * tanh(w[2 * n + i] + r * u[2 * n + i]) + z * h[i];
    }
}

static void step_lstm(double *y, double *h, const double *in) {
    int n = cell.width;
    double w[4 * MAX_WIDTH] = {0}, u[4 * MAX_WIDTH] = {0}, *c = h + n;
    multiply(w, in, INPUTS, 4 * n, "input");
    multiply(u, h, n, 4 * n, "hidden");
    for (int i = 0; i < 4 * n; i++) w[i] += u[i];
    for (int i = 0; i < n; i++) {
        c[i] = sigmoid(w[n + i]) * c[i] + sigmoid(w[i]) * tanh(w[2 * n + i]);
        y[i] = h[i] = sigmoid(w[3 * n + i]) * tanh(c[i]);
    }
}

static void step_min_gru(double *y, double *h, const double *in) {
    int n = cell.width;
    double embedded[MAX_WIDTH] = {0}, w[3 * MAX_WIDTH] = {0};
    multiply(embedded, in, INPUTS, n, "embedding");
    multiply(w, embedded, n, 3 * n, "input");
    for (int i = 0; i < n; i++) {
        double candidate = w[i] >= 0 ? w[i] + 0.5 : sigmoid(w[i]), p = sigmoid(w[2 * n + i]);
        h[i] += sigmoid(w[n + i]) * (candidate - h[i]);
        y[i] = p * h[i] + (1 - p) * embedded[i];
    }
}

// Fills y[LINES, width] and end[ROWS, state_width].
static void reference(double *y, double *end) {
    void (*step)(double *, double *, const double *) = cell.kind == CELL_GRU    ? step_gru
                                                       : cell.kind == CELL_LSTM ? step_lstm
                                                                                : step_min_gru;
    for (int i = 0; i < ROWS * model.state_width; i++) end[i] = start[i];
    for (int64_t line = 0; line < LINES; line++) {
        double in[INPUTS], *state = end + line % ROWS * model.state_width;
        for (int i = 0; i < INPUTS; i++) in[i] = x[line * INPUTS + i];
        if (first[line]) memset(state, 0, sizeof(double) * (size_t)model.state_width);
        step(y + line * cell.width, state, in);
    }
}

// Of the loss sum(dy * y), by a central difference, which double precision makes nearly exact.
static double reference_gradient(float *value, const float *dy) {
    double y[LINES * MAX_WIDTH] = {0}, end[ROWS * 2 * MAX_WIDTH], change = 0;
    float kept = *value, sides[2] = {kept - 1e-5f, kept + 1e-5f};
    for (int side = 0; side < 2; side++) {
        *value = sides[side];
        reference(y, end);
        for (int i = 0; i < LINES * cell.width; i++) change += (side ? 1 : -1) * y[i] * dy[i];
    }
    *value = kept;
    return change / ((double)sides[1] - sides[0]);
}

// The tests ---------------------------------------------------------------------------------------

TEST(both_passes_follow_the_equations) {
    for (int kind = CELL_GRU; kind <= CELL_MIN_GRU; kind++) {
        make_case((CellKind)kind, 7);
        double y[LINES * MAX_WIDTH] = {0}, end[ROWS * 2 * MAX_WIDTH] = {0};
        float our_end[ROWS * 2 * MAX_WIDTH], dx[LINES * INPUTS];
        reference(y, end);
        const float *ours = forward_whole(our_end);
        for (int i = 0; i < LINES * cell.width; i++) assert_close(ours[i], y[i], 2e-6);
        for (int i = 0; i < ROWS * model.state_width; i++) assert_close(our_end[i], end[i], 2e-6);

        const float *dy = random_floats((int64_t)LINES * cell.width, 1, 4);
        float *d_weights = random_floats(model.tensors.floats, 1, 5);
        model_backward(&pass, weights, (ModelGradients){{dy}, ROWS, d_weights, dx});
        for (int i = 0; i < LINES * INPUTS; i++)
            assert_close(dx[i], reference_gradient(&x[i], dy), 2e-5);
        for (int t = 0; t < model.tensors.count; t++) {
            const Tensor *tensor = &model.tensors.items[t];
            for (int64_t i = tensor->offset; i < tensor->offset + tensor->count; i++)
                assert_close(d_weights[i], reference_gradient(&weights[i], dy), 2e-5);
        }
    }
}

// As an actor takes them: a row and a step at a time, on any instruction set.
TEST(a_sequence_has_the_bits_of_its_steps) {
    Error err;
    Device *portable = cpu_open(ISA_PORTABLE, 1, &err);
    static ModelPass single;
    for (int i = 0; i < 6; i++) {
        make_case((CellKind)(CELL_GRU + i % 3), i < 3 ? 3 : MAX_WIDTH);
        model_pass_init(&single, portable, arena, &model, 1, PASS_FORWARD_ONLY);
        float end[ROWS * 2 * MAX_WIDTH], next[2 * MAX_WIDTH];
        const float *whole = forward_whole(end);
        size_t state_bytes = sizeof(float) * (size_t)model.state_width;
        for (int64_t line = 0; line < LINES; line++) {
            float *own = start + line % ROWS * model.state_width;
            if (first[line]) memset(own, 0, state_bytes);
            ModelInput input = {x + line * INPUTS, 1, .state_in = own, .state_out = next};
            assert_memory_equal(model_forward(&single, weights, input).values[0],
                                whole + line * cell.width, sizeof(float) * (size_t)cell.width);
            memcpy(own, next, state_bytes);
        }
        assert_memory_equal(start, end, ROWS * state_bytes);
    }
    portable->close(portable);
}

// A cue of -1 or 1 is shown at the first step, and must be given back 20 steps later. Without
// memory, the mean squared error cannot fall below 1.
TEST(from_its_initial_weights_each_learns_to_recall_a_cue) {
    enum { CUES = 2, LENGTH = 21, LAST = (LENGTH - 1) * CUES };
    const NetSpec head = {16, 1, 1, {{LAYER_DENSE, 1, ACTIVATION_NONE}}};
    for (int kind = CELL_GRU; kind <= CELL_MIN_GRU; kind++) {
        model = (Model){0};
        cell = (CellSpec){(CellKind)kind, head.inputs};
        int h = cell_build(&model, model_add_input(&model, 1), &cell, (ModelInit){0});
        model_add_output(&model, net_build(&model, h, &head, "", (ModelInit){0}));
        model_pass_init(&pass, device, arena, &model, LENGTH * CUES, PASS_WITH_GRADIENTS);
        Adam adam;
        adam_init(&adam, device, arena, model.tensors.floats, adam_without_norm());
        adam.scalars->rate = 0.01f;
        weights = ARENA_ARRAY(arena, float, model.tensors.floats);
        float *gradients = ARENA_ARRAY(arena, float, model.tensors.floats);
        tensors_initialize(weights, &model.tensors, 1);

        float cues[LENGTH * CUES] = {-1, 1}, dy[LENGTH * CUES] = {0}, loss = 0;
        for (int update = 0; update < 150; update++) {
            const float *y =
                model_forward(&pass, weights, (ModelInput){cues, CUES, .steps = LENGTH}).values[0];
            loss = 0;
            for (int row = 0; row < CUES; row++) {
                dy[LAST + row] = y[LAST + row] - cues[row];
                loss += dy[LAST + row] * dy[LAST + row] / CUES;
            }
            if (update == 0) assert_true(loss > 0.9f);
            model_backward(&pass, weights, (ModelGradients){{dy}, CUES, .weights = gradients});
            adam_step(&adam, weights, gradients);
        }
        assert_true(loss < 0.01f);
    }
}

TEST(a_cell_is_read_from_text_or_refused_with_the_cause) {
    Error err;
    const char *read[][2] = {{"none", "none"},
                             {"gru 64", "gru 64"},
                             {"LSTM   256", "lstm 256"},
                             {"mingru128", "mingru 128"}};
    for (int i = 0; i < COUNT_OF(read); i++) {
        assert_ok(cell_parse(&cell, read[i][0], 4, &err), err);
        assert_string_equal(cell_label(&cell).text, read[i][1]);
    }
    const char *refused[][2] = {{"gru", "as in \"gru 64\""},   {"lstm 0", "1 to 4096 units"},
                                {"lstm 4097", "1 to 4096"},    {"gru 64, 64", "1 to 4096"},
                                {"mingru 1.5", "1 to 4096"},   {"rnn 64", "write none, gru N"},
                                {"true", "write none, gru N"}, {"lstm 4096", "net.encoder"}};
    for (int i = 0; i < COUNT_OF(refused); i++) {
        assert_false(cell_parse(&cell, refused[i][0], NET_MAX_INPUTS, &err));
        assert_int_equal(err.status, EXIT_BAD_INPUT);
        assert_non_null(strstr(err.text, refused[i][1]));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_passes_follow_the_equations),
        cmocka_unit_test(a_sequence_has_the_bits_of_its_steps),
        cmocka_unit_test(from_its_initial_weights_each_learns_to_recall_a_cue),
        cmocka_unit_test(a_cell_is_read_from_text_or_refused_with_the_cause),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
