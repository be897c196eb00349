// The self-test must pass on a sound device, and fail on each of these faulty ones.
#include <stdlib.h>

#include "common/base/text.h"
#include "tests/support/testing.h"
#include "tests/support/training.h"
#include "tools/selftest/selftest.h"
#include "tools/selftest/updates.h"

static Device sound; // the operations that the faulty ones wrap
static char *table;
static Error err;

// The CPU takes every role. `spoil` is applied to that of one of them.
static bool passes_with(DeviceRole spoiled, void (*spoil)(Device *device)) {
    Device *devices[ROLE_COUNT];
    for (int i = 0; i < ROLE_COUNT; i++) devices[i] = test_device();
    sound = *devices[spoiled];
    spoil(devices[spoiled]);
    free(table);
    size_t size;
    FILE *out = open_memstream(&table, &size);
    assert_non_null(out);
    bool passed = selftest_run(devices, (SelftestScope){0}, out, &err);
    assert_int_equal(fclose(out), 0);
    for (int i = 0; i < ROLE_COUNT; i++) devices[i]->close(devices[i]);
    return passed;
}

static void assert_caught(DeviceRole role, void (*spoil)(Device *device), const char *line) {
    assert_false(passes_with(role, spoil));
    assert_int_equal(err.status, EXIT_FAILED);
    assert_contains(table, "FAILED");
    assert_contains(table, line);
}

static void leave_alone(Device *device) { (void)device; }

TEST(a_sound_device_passes) {
    assert_ok(passes_with(ROLE_FP32, leave_alone), err);
    assert_contains(table, "comparisons passed");
    assert_null(strstr(table, "FAILED"));
}

static void gemm_with_nan(Device *device, const Gemm *gemm) {
    sound.gemm(device, gemm);
    if (gemm->ensemble_size > 1 && gemm->gate) gemm->c[0] = NAN;
}
static void plant_nan(Device *device) { device->gemm = gemm_with_nan; }

TEST(one_nan_fails) {
    assert_caught(ROLE_TF32, plant_nan, "tanh gate: TF32 differs from CPU in m = 1, n = 1, k = 1");
}

static void gemm_one_short(Device *device, const Gemm *gemm) {
    Gemm shorter = *gemm;
    shorter.k -= gemm->k > 1000;
    sound.gemm(device, &shorter);
}
static void plant_short_sum(Device *device) { device->gemm = gemm_one_short; }

TEST(one_term_missing_from_a_thousand_fails_even_in_tf32) {
    assert_caught(ROLE_TF32, plant_short_sum, "gemm a b: TF32 differs from CPU in m = 4, n = 7");
}

static void sum_with_overrun(Device *device, float *out, const float *x, int rows, int columns) {
    sound.sum_rows(device, out, x, rows, columns);
    if (columns == 257) out[columns] = 0;
}
static void plant_overrun(Device *device) { device->sum_rows = sum_with_overrun; }

TEST(a_write_past_the_end_fails) {
    assert_caught(ROLE_FP32, plant_overrun, "sum_rows: fp32 differs from CPU in 33 rows of 257");
}

static void sum_that_wavers(Device *device, float *out, const float *x, int64_t count) {
    static int calls;
    sound.sum_squares(device, out, x, count);
    if (count == 31 && calls++ % 2) *out = nextafterf(*out, INFINITY);
}
static void plant_wavering(Device *device) { device->sum_squares = sum_that_wavers; }

TEST(one_bit_that_does_not_repeat_fails) {
    assert_caught(ROLE_TF32, plant_wavering, "sum_squares: repeat differs from TF32");
    assert_null(strstr(table, "differs from CPU"));
}

// As if the first learning rate had been recorded into a graph.
static void launch_with_frozen_rate(Device *device, const Kernel *kernel, int rows, int columns,
                                    const void *args) {
    sound.launch(device, kernel, rows, columns, args);
    if (text_equal(kernel->name, "fill_floats")) **(float *const *)args = 0.002f;
}
static void plant_frozen_rate(Device *device) { device->launch = launch_with_frozen_rate; }

TEST(a_frozen_learning_rate_fails_in_every_kind_of_column) {
    assert_caught(ROLE_TF32, plant_frozen_rate, "dqn: TF32 differs from CPU");
    assert_caught(ROLE_EAGER, plant_frozen_rate, "dqn: eager differs from fp32");
}

static void gemm_with_weak_gradient(Device *device, const Gemm *gemm) {
    Gemm shorter = *gemm;
    shorter.k -= gemm->a.transposed && gemm->k == 32;
    sound.gemm(device, &shorter);
}
static void plant_lost_sample(Device *device) { device->gemm = gemm_with_weak_gradient; }

TEST(a_gradient_that_lacks_one_sample_fails) {
    assert_caught(ROLE_FP32, plant_lost_sample, "dqn: fp32 differs from CPU in q.");
}

TEST(a_nan_on_both_sides_is_no_match) {
    for (OutputComparison comparison = COMPARE_EACH; comparison <= COMPARE_WHOLE; comparison++) {
        CheckOutputs outputs = {0};
        CheckOutput *output = outputs_add(&outputs, comparison, 3 * sizeof(float), "x");
        output->travel = 1;
        assert_true(outputs_compare(&outputs, &outputs, true).size == 0);
        ((float *)output->data)[1] = NAN;
        assert_true(isinf(outputs_compare(&outputs, &outputs, true).size));
        outputs_free(&outputs);
    }
}

TEST(any_algorithm_can_be_checked_without_a_row) {
    Device *device = test_device();
    for (const Algorithm *const *algorithm = algorithms; *algorithm; algorithm++) {
        PlainCheck check;
        CheckOutputs outputs = {0};
        assert_ok(plain_check_make(&check, *algorithm, &err), err);
        assert_ok(updates_run(&outputs, &check.workload, device, MEMORY_DEVICE, &err), err);
        outputs_free(&outputs);
    }
    device->close(device);
    assert_true(algorithm_has_own_check(&(Algorithm){.name = "dqn"}));
    assert_false(algorithm_has_own_check(&(Algorithm){.name = "dq"}));
}

TEST(a_check_with_too_few_updates_is_refused) {
    Workload brief = {"brief", "run.steps=512 replay.start=1 algo.updates=9 net.hidden=4",
                      update_checks[0].spaces};
    Device *device = test_device();
    CheckOutputs outputs = {0};
    assert_false(updates_run(&outputs, &brief, device, MEMORY_DEVICE, &err));
    assert_contains(err.text, "it made 18 updates");
    outputs_free(&outputs);
    device->close(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sound_device_passes),
        cmocka_unit_test(one_nan_fails),
        cmocka_unit_test(one_term_missing_from_a_thousand_fails_even_in_tf32),
        cmocka_unit_test(a_write_past_the_end_fails),
        cmocka_unit_test(one_bit_that_does_not_repeat_fails),
        cmocka_unit_test(a_frozen_learning_rate_fails_in_every_kind_of_column),
        cmocka_unit_test(a_gradient_that_lacks_one_sample_fails),
        cmocka_unit_test(a_nan_on_both_sides_is_no_match),
        cmocka_unit_test(any_algorithm_can_be_checked_without_a_row),
        cmocka_unit_test(a_check_with_too_few_updates_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
