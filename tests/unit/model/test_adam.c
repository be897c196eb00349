#include "tests/support/testing.h"

#include <fenv.h>

#include "common/base/rng.h"
#include "common/compute/cpu/cpu.h"
#include "common/optim/adam.h"

enum { COUNT = 101 };

typedef struct {
    Arena *arena;
    Adam adam;
    float weights[COUNT], gradients[COUNT];
} Case;

static Case case_open(Isa isa, double max_norm, float rate) {
    Error err;
    Device *device = cpu_open(isa, 1, &err);
    assert_ok(device, err);
    Case c = {.arena = arena_new(host_allocator, 1 << 20)};
    adam_init(&c.adam, device, c.arena, COUNT, adam_defaults(max_norm));
    assert_true(arena_ok(c.arena));
    c.adam.scalars->rate = rate;
    return c;
}

static void case_close(Case *c) {
    arena_free(c->arena);
    c->adam.device->close(c->adam.device);
}

// Their norm goes round 0.1, 1 and 10, so a limit of 2 clips one step in three.
static void draw_gradients(Case *c, int step) {
    float scale = (float[]){0.01f, 0.1f, 1.0f}[step % 3];
    for (int i = 0; i < COUNT; i++) c->gradients[i] = scale * rng_normal(rng_bits(1, 1, i, step));
}

TEST(two_steps_worked_by_hand) {
    Case c = case_open(cpu_best_isa(), 1, 0.1f);
    c.gradients[0] = 3, c.gradients[1] = -4; // clipped to 0.6 and -0.8
    adam_step(&c.adam, c.weights, c.gradients);
    assert_close(c.adam.scalars->gradient_norm, 5, 0);
    assert_close(c.adam.mean[0], 0.06, 1e-7);
    assert_close(c.weights[0], -0.1, 1e-7);
    assert_close(c.weights[1], 0.1, 1e-7);

    c.gradients[0] = 0.5f, c.gradients[1] = 0;
    adam_step(&c.adam, c.weights, c.gradients);
    assert_close(c.weights[0], -0.1 - 0.1 * (0.104 / 0.19) / sqrt(0.00060964 / 0.001999), 1e-7);
    assert_close(c.weights[1], 0.1 + 0.1 * (0.072 / 0.19) / sqrt(0.00063936 / 0.001999), 1e-7);
    assert_true(c.weights[2] == 0);
    case_close(&c);
}

static void check_against_doubles(double max_norm) {
    Case c = case_open(cpu_best_isa(), max_norm, 0);
    double weights[COUNT] = {0}, m[COUNT] = {0}, v[COUNT] = {0};
    for (int t = 1; t <= 300; t++) {
        double rate = c.adam.scalars->rate = 0.01f / (1 + t / 50.0f), norm = 0;
        draw_gradients(&c, t);
        adam_step(&c.adam, c.weights, c.gradients);

        for (int i = 0; i < COUNT; i++) norm = hypot(norm, c.gradients[i]);
        assert_close(c.adam.scalars->gradient_norm, norm, 1e-6);
        for (int i = 0; i < COUNT; i++) {
            double g = c.gradients[i] * (max_norm > 0 ? fmin(1, max_norm / (norm + 1e-6)) : 1);
            m[i] = 0.9 * m[i] + 0.1 * g;
            v[i] = 0.999 * v[i] + 0.001 * g * g;
            weights[i] -=
                rate * m[i] / (1 - pow(0.9, t)) / (sqrt(v[i] / (1 - pow(0.999, t))) + 1e-8);
            assert_close(c.weights[i], weights[i], 5e-7);
        }
    }
    case_close(&c);
}

TEST(many_steps_match_the_paper_in_double_precision) {
    check_against_doubles(0);
    check_against_doubles(2);
}

// As torch.optim.RAdam writes it. The first five steps are plain momentum.
TEST(radam_matches_its_formula_in_double_precision) {
    Case c = case_open(cpu_best_isa(), 0, 0.01f);
    adam_make_rectified(&c.adam, c.arena);
    double weights[COUNT] = {0}, m[COUNT] = {0}, v[COUNT] = {0};
    for (int t = 1; t <= 300; t++) {
        draw_gradients(&c, t);
        adam_step(&c.adam, c.weights, c.gradients);
        double correction = 1 - pow(0.999, t), rho = 1999 - 2 * t * pow(0.999, t) / correction;
        for (int i = 0; i < COUNT; i++) {
            double g = c.gradients[i], factor = 1;
            m[i] = 0.9 * m[i] + 0.1 * g;
            v[i] = 0.999 * v[i] + 0.001 * g * g;
            if (t > 5)
                factor = sqrt((rho - 4) * (rho - 2) * 1999 / (1995.0 * 1997 * rho)) *
                         sqrt(correction) / (sqrt(v[i]) + 1e-8);
            weights[i] -= 0.01 * factor * m[i] / (1 - pow(0.9, t));
            assert_close(c.weights[i], weights[i], 5e-7);
        }
    }
    case_close(&c);
}

TEST(every_instruction_set_gives_the_same_bits) {
    float first[COUNT];
    for (int isa = 0; isa <= (int)cpu_best_isa(); isa++) {
        Case c = case_open((Isa)isa, 2, 0.01f);
        for (int t = 0; t < 20; t++) {
            draw_gradients(&c, t);
            adam_step(&c.adam, c.weights, c.gradients);
        }
        if (isa == 0) memcpy(first, c.weights, sizeof first);
        assert_memory_equal(c.weights, first, sizeof first);
        case_close(&c);
    }
}

TEST(moments_decay_to_zero_without_becoming_subnormal) {
    Case c = case_open(cpu_best_isa(), 0, 1e-4f);
    for (int i = 0; i < COUNT; i++) c.gradients[i] = ldexpf(1, -43 - i / 10);
    feclearexcept(FE_UNDERFLOW);
    for (int t = 0; t < 8000; t++) {
        adam_step(&c.adam, c.weights, c.gradients);
        memset(c.gradients, 0, sizeof c.gradients);
        if (t == 0) assert_true(c.adam.mean[0] > 0 && c.adam.variance[0] > 0);
    }
    assert_false(fetestexcept(FE_UNDERFLOW));
    for (int i = 0; i < COUNT; i++) assert_true(c.adam.mean[i] == 0 && c.adam.variance[i] == 0);
    case_close(&c);
}

TEST(a_nan_is_not_hidden) {
    Case c = case_open(cpu_best_isa(), 1, 0.1f);
    c.gradients[7] = NAN;
    adam_step(&c.adam, c.weights, c.gradients);
    assert_true(isnan(c.adam.scalars->gradient_norm) && isnan(c.weights[7]));
    case_close(&c);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_steps_worked_by_hand),
        cmocka_unit_test(many_steps_match_the_paper_in_double_precision),
        cmocka_unit_test(radam_matches_its_formula_in_double_precision),
        cmocka_unit_test(every_instruction_set_gives_the_same_bits),
        cmocka_unit_test(moments_decay_to_zero_without_becoming_subnormal),
        cmocka_unit_test(a_nan_is_not_hidden),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
