// An ensemble that is taken one MLP at a time has the bits of the walk over whole layers.
#include "tests/support/testing.h"

#include "common/base/rng.h"
#include "common/compute/cpu/arithmetic.h"
#include "common/compute/cpu/cpu.h"
#include "common/model/ensemble.h"
#include "common/model/net.h"

enum { ROWS = 130, BACKWARD_ROWS = 121 };

typedef struct {
    NetSpec spec;
    int threads;
    bool suits;
} Case;

#define DENSE(width, activation) \
    { LAYER_DENSE, width, ACTIVATION_##activation }

static const Case cases[] = {
    {{4, 2, 3, {DENSE(96, RELU), DENSE(100, RELU), DENSE(1, NONE)}}, 2, true},
    {{23, 9, 3, {DENSE(40, TANH), DENSE(33, TANH), DENSE(3, NONE)}}, 2, true},
    {{5, 3, 4, {DENSE(70, NONE), DENSE(70, RELU), DENSE(9, NONE), DENSE(2, NONE)}}, 3, true},
    {{23, 3, 3, {DENSE(80, RELU), DENSE(70, RELU), DENSE(1, NONE)}}, 1, true},
    {{3, 33, 3, {DENSE(64, RELU), DENSE(8, RELU), DENSE(1, NONE)}}, 1, true},
    {{3, 32, 3, {DENSE(64, RELU), DENSE(8, RELU), DENSE(1, NONE)}}, 1, true},
    {{30, 20, 2, {DENSE(31, RELU), DENSE(1, NONE)}}, 1, true},
    {{4, 2, 3, {DENSE(96, RELU), DENSE(100, RELU), DENSE(1, NONE)}}, 3, false},
    {{64, 30, 2, {DENSE(12, RELU), DENSE(1, NONE)}}, 1, false},
    {{4, 2, 3, {DENSE(96, RELU), {LAYER_NORMALIZED, 99, ACTIVATION_RELU}, DENSE(1, NONE)}},
     1,
     false},
};

static float *random_floats(Arena *arena, int64_t count, uint64_t key) {
    float *x = ARENA_ARRAY(arena, float, count);
    for (int64_t i = 0; i < count; i++) x[i] = 0.2f * rng_normal(rng_split(key, i));
    return x;
}

// Appends the outputs and gradients of each kind of pass. Returns whether it went by MLPs.
static bool run_passes(Buffer *out, const NetSpec *spec, Device *device) {
    static Model model;
    static ModelPass pass;
    model = net_model(spec, (ModelInit){0});
    Arena *arena = arena_new(host_allocator, 64 << 20);
    int64_t inputs = (int64_t)ROWS * spec->inputs, floats = model.tensors.floats;
    int64_t outputs = (int64_t)ROWS * spec->ensemble_size * net_outputs(spec);
    const float *weights = random_floats(arena, floats, 1), *x = random_floats(arena, inputs, 2);
    const float *dy = random_floats(arena, outputs, 3);
    for (PassKind kind = PASS_FORWARD_ONLY; kind <= PASS_WITH_INPUT_GRADIENTS; kind++) {
        model_pass_init(&pass, device, arena, &model, ROWS + 1, kind);
        assert_true(arena_ok(arena));
        buffer_add(out, model_apply(&pass, weights, x, ROWS), outputs * sizeof(float));
        enum { WEIGHTS = 1, INPUT = 2 };
        int most = kind == PASS_WITH_INPUT_GRADIENTS ? WEIGHTS | INPUT : (int)kind;
        for (int wanted = WEIGHTS; wanted <= most; wanted++) {
            float *d = ARENA_ARRAY(arena, float, floats + inputs);
            model_backward(&pass, weights,
                           (ModelGradients){{dy},
                                            BACKWARD_ROWS,
                                            .weights = wanted & WEIGHTS ? d : NULL,
                                            .input = wanted & INPUT ? d + floats : NULL});
            buffer_add(out, d, (floats + inputs) * sizeof(float));
        }
    }
    arena_free(arena);
    return ensemble_suits(&pass);
}

static void compare_with_the_walk(const Case *c, Arithmetic arithmetic) {
    Device *device = cpu_open_with(cpu_best_isa(), arithmetic, c->threads, &(Error){0});
    Buffer by_mlps = {0}, by_layers = {0};
    assert_int_equal(run_passes(&by_mlps, &c->spec, device), c->suits);
    device->fork = NULL; // by which a model knows the CPU
    assert_false(run_passes(&by_layers, &c->spec, device));
    assert_memory_equal(by_mlps.data, by_layers.data, by_layers.size);
    buffer_free(&by_mlps);
    buffer_free(&by_layers);
    device->close(device);
}

TEST(mlps_have_the_bits_of_whole_layers) {
    for (int i = 0; i < COUNT_OF(cases); i++) {
        compare_with_the_walk(&cases[i], ARITHMETIC_FP32);
        compare_with_the_walk(&cases[i], cpu_best_bf16(cpu_best_isa()));
    }
}

TEST(a_first_layer_that_bf16_rounds_stays_whole) {
    Case wide = {{64, 8, 2, {DENSE(40, RELU), DENSE(1, NONE)}}, 2, true};
    compare_with_the_walk(&wide, ARITHMETIC_FP32);
    wide.suits = false;
    compare_with_the_walk(&wide, cpu_best_bf16(cpu_best_isa()));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mlps_have_the_bits_of_whole_layers),
        cmocka_unit_test(a_first_layer_that_bf16_rounds_stays_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
