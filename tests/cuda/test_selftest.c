// `rondo selftest` and `rondo bench` as a user runs them, on the emulated card.
#include "tests/cuda/emulator/controls.h"
#include "tests/support/process.h"

// All its rows run in test_bench_card.c, on a new card and an old one.
TEST(the_self_test_passes) {
    const char *said = run_expecting(0, "rondo selftest --only 'dqn: normalized'");
    assert_contains(said, "Checking cuda:0");
    assert_contains(said, "\ndqn: normalized ");
    assert_contains(said, "comparisons passed");
    assert_null(strstr(said, "emulated CUDA:"));
}

// The order shows only where several streams have work: in copies, and in whole updates.
TEST(the_self_test_passes_in_each_stream_order) {
    const char *names[] = {"copies", "dqn: priorities", "ppo: shared encoder", "td3: encoder"};
    for (StreamOrder order = 0; order < ORDER_COUNT; order++)
        for (int i = 0; order != emulator_settings()->order && i < COUNT_OF(names); i++) {
            const char *said = run_expecting(0, "EMULATED_CUDA_ORDER=%s rondo selftest --only '%s'",
                                             emulator_order_name(order), names[i]);
            assert_null(strstr(said, "emulated CUDA:"));
        }
}

// The card has no tensor cores, which are slow to emulate at these sizes.
TEST(a_check_of_any_size_runs_by_its_name) {
    const char *names[] = {"full dense: DrQ critics 1", "full conv: UAV 1"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        const char *said =
            run_expecting(0, "EMULATED_CUDA_CAPABILITY=75 rondo selftest --only '%s'", names[i]);
        assert_contains(said, names[i]);
        assert_contains(said, "All 4 comparisons passed");
    }
    assert_string_equal(run_expecting(EXIT_BAD_INPUT, "rondo selftest --only nothing"),
                        "rondo: no check has \"nothing\" in its name\n");
}

TEST(small_leaves_out_the_checks_at_full_size) {
    const char *said = run_expecting(0, "rondo selftest --small --only conv");
    assert_contains(said, "comparisons passed");
    assert_contains(said, "The checks at full size are skipped");
    assert_null(strstr(said, "full conv"));
}

TEST(a_card_that_cannot_be_used_is_one_line) {
    const char *said = run_expecting(EXIT_FAILED, "EMULATED_CUDA_DRIVER=0 rondo selftest");
    assert_contains(said, "no NVIDIA driver");
    assert_string_equal(strchr(said, '\n'), "\n");
    said = run_expecting(EXIT_BAD_INPUT, "EMULATED_CUDA_CARDS=2 rondo selftest --device cuda:2");
    assert_contains(said, "there is no card cuda:2");
}

TEST(the_benchmark_times_each_device_present) {
    const char *said = run_expecting(0, "rondo bench updates snake-prioritized --threads 1");
    assert_contains(said, "Updates on cpu");
    assert_contains(said, "Updates on cuda:0");
    assert_contains(strstr(said, "Updates on cuda:0"), "\nsnake-prioritized ");
    assert_null(strstr(said, "cuda:1"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_self_test_passes),
        cmocka_unit_test(the_self_test_passes_in_each_stream_order),
        cmocka_unit_test(a_check_of_any_size_runs_by_its_name),
        cmocka_unit_test(small_leaves_out_the_checks_at_full_size),
        cmocka_unit_test(a_card_that_cannot_be_used_is_one_line),
        cmocka_unit_test(the_benchmark_times_each_device_present),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
