// The self-test's checks at full size, on a card that only counts: it holds each of their calls to
// the rules, and shows what they reach.
#include "common/base/text.h"
#include "tests/cuda/backend_rig.h"
#include "tests/support/training.h"
#include "tools/selftest/full_size.h"
#include "tools/selftest/selftest.h"
#include "tools/selftest/updates.h"

static Device *counting_card(void) {
    emulator_reset();
    emulator_settings()->count_only = true;
    return open_card();
}

TEST(only_a_real_card_gets_them_unasked) {
    Device *card = counting_card(), *cpu = test_device();
    assert_false(selftest_is_full_size(card));
    assert_false(selftest_is_full_size(cpu));
    text_copy(card->details, sizeof card->details, "NVIDIA H100 80GB HBM3");
    assert_true(selftest_is_full_size(card));
    card->close(card);
    cpu->close(cpu);
}

// A layer is three products: forward, and two gradients.
TEST(each_operation_goes_to_cublas_and_one_goes_in_parts) {
    Device *card = counting_card();
    int in_parts = 0;
    for (const OperationCheck *check = full_size_operations; check->name; check++) {
        Error err;
        CheckOutputs outputs = {0};
        int64_t before = emulator_counts().cublas_calls;
        assert_ok(operation_run(&outputs, check, card, &err), err);
        int parts = strstr(check->name, "in parts") ? 2 : 1;
        assert_int_equal(emulator_counts().cublas_calls - before, 3 * parts);
        in_parts += parts > 1;
        outputs_free(&outputs);
    }
    assert_int_equal(in_parts, 1);
    card->close(card);
}

static void (*card_repeat)(Device *device, DeviceGraph *graph);
static int graphs_run;

static void repeat_and_count(Device *device, DeviceGraph *graph) {
    graphs_run++;
    card_repeat(device, graph);
}

TEST(each_training_calls_cublas_and_makes_enough_updates) {
    for (const Workload *check = full_size_updates; check->name; check++) {
        Error err;
        SyntheticRun run;
        RoundResult result;
        Device *card = counting_card();
        card_repeat = card->repeat;
        card->repeat = repeat_and_count;
        graphs_run = 0;
        assert_ok(synthetic_run_open(&run, check, card, &err), err);
        int64_t rounds = run.experiment.rounds;
        for (int64_t round = 0; round < rounds; round++) {
            assert_ok(synthetic_run_make_round(&run, round, &err), err);
            trainer_queue(run.trainer, run.segments);
            assert_ok(trainer_collect(run.trainer, &result, &err), err);
        }
        int64_t assessments = strstr(check->name, "ppo") ? rounds : 0;
        assert_int_equal(graphs_run - assessments, SELFTEST_MIN_UPDATES);
        assert_true(emulator_counts().cublas_calls > 0);
        synthetic_run_close(&run);
        card->close(card);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_real_card_gets_them_unasked),
        cmocka_unit_test(each_operation_goes_to_cublas_and_one_goes_in_parts),
        cmocka_unit_test(each_training_calls_cublas_and_makes_enough_updates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
