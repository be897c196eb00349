// MinGRU against its equations, and on a task that needs memory. tests/numeric/test_ops.c has its
// gradients and exports.
#include "common/base/rng.h"
#include "common/compute/cpu/cpu.h"
#include "common/model/ops/op.h"
#include "common/optim/adam.h"
#include "tests/support/testing.h"

enum { STEPS = 6, ROWS = 20, LINES = STEPS * ROWS, WIDTH = 19, STATE = ROWS * WIDTH };

static Device *device;
static Arena *arena;
static Model model;
static ModelPass pass;

static int set_up(void **state __attribute__((unused))) {
    Error err;
    device = cpu_open(cpu_best_isa(), 1, &err);
    arena = arena_new(host_allocator, 16 << 20);
    return device == NULL;
}

static int tear_down(void **state __attribute__((unused))) {
    arena_free(arena);
    device->close(device);
    return 0;
}

static float *random_floats(int count, uint64_t key) {
    float *x = ARENA_ARRAY(arena, float, count);
    for (int i = 0; i < count; i++) x[i] = rng_normal(rng_split(key, (uint64_t)i));
    return x;
}

static int add_gru(int x) { return model_add(&model, (Op){&op_min_gru, "gru", 1, .in = {x}}); }

TEST(a_sequence_follows_the_equations_and_equals_its_steps) {
    model = (Model){0};
    model_add_output(&model, add_gru(model_add_input(&model, 2 * WIDTH)));
    model_pass_init(&pass, device, arena, &model, LINES, PASS_FORWARD_ONLY);
    const float *x = random_floats(LINES * 2 * WIDTH, 1), *start = random_floats(STATE, 2);
    uint8_t first[LINES];
    for (int i = 0; i < LINES; i++) first[i] = i % 7 == 0;
    float whole[LINES * WIDTH], end[STATE], states[2][STATE];
    ModelInput input = {
        x, ROWS, .steps = STEPS, .first = first, .state_in = start, .state_out = end};
    memcpy(whole, model_forward(&pass, NULL, input).values[0], sizeof whole);

    for (int unit = 0; unit < STATE; unit++) {
        double h = start[unit];
        for (int64_t line = unit / WIDTH; line < LINES; line += ROWS) {
            const float *own = x + line * 2 * WIDTH + unit % WIDTH;
            double z = 1 / (1 + exp(-(double)own[0]));
            h = (1 - z) * (first[line] ? 0 : h) + z * own[WIDTH];
            assert_close(whole[line * WIDTH + unit % WIDTH], h, 1e-6);
        }
    }

    for (int64_t t = 0; t < STEPS; t++) {
        input =
            (ModelInput){x + t * 2 * STATE, ROWS, .first = first + t * ROWS,
                         .state_in = t ? states[(t - 1) % 2] : start, .state_out = states[t % 2]};
        assert_memory_equal(model_forward(&pass, NULL, input).values[0], whole + t * STATE,
                            sizeof end);
    }
    assert_memory_equal(states[(STEPS - 1) % 2], end, sizeof end);
}

static int add_linear(int x, int width) {
    Op op = {&op_linear,
             "layer",
             1,
             {x},
             .args.width = width,
             .init = {.gain = 1, .draw = 2 * model.count}};
    return model_add(&model, op);
}

// A cue of -1 or 1 is shown at the first step, and must be given back at the last. Without memory,
// the mean squared error cannot fall below 1.
TEST(it_learns_to_recall_a_cue) {
    model = (Model){0};
    model_add_output(&model,
                     add_linear(add_gru(add_linear(model_add_input(&model, 1), 2 * WIDTH)), 1));
    model_pass_init(&pass, device, arena, &model, LINES, PASS_WITH_GRADIENTS);
    Adam adam;
    adam_init(&adam, device, arena, model.tensors.floats, adam_without_norm());
    adam.scalars->rate = 0.02f;
    float *weights = ARENA_ARRAY(arena, float, model.tensors.floats);
    float *gradients = ARENA_ARRAY(arena, float, model.tensors.floats);
    tensors_initialize(weights, &model.tensors, 1);

    float x[LINES] = {0}, d_output[LINES] = {0}, loss = 0;
    for (int row = 0; row < ROWS; row++) x[row] = row % 2 ? 1 : -1;
    for (int update = 0; update < 300; update++) {
        const float *y =
            model_forward(&pass, weights, (ModelInput){x, ROWS, .steps = STEPS}).values[0];
        loss = 0;
        for (int row = 0, last = LINES - ROWS; row < ROWS; row++) {
            float error = y[last + row] - x[row];
            loss += error * error / ROWS;
            d_output[last + row] = 2 * error / ROWS;
        }
        if (update == 0) assert_true(loss > 0.9f);
        model_backward(&pass, weights, (ModelGradients){{d_output}, ROWS, .weights = gradients});
        adam_step(&adam, weights, gradients);
    }
    assert_true(loss < 0.01f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sequence_follows_the_equations_and_equals_its_steps),
        cmocka_unit_test(it_learns_to_recall_a_cue),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
