// `rondo selftest` and `rondo bench` as a user runs them, on the emulated card.
#include "tests/cuda/emulator/controls.h"
#include "tests/support/process.h"

TEST(the_self_test_passes_in_each_stream_order) {
    for (StreamOrder order = 0; order < ORDER_COUNT; order++) {
        const char *said =
            run_expecting(0, "EMULATED_CUDA_ORDER=%s rondo selftest", emulator_order_name(order));
        assert_contains(said, "Checking cuda:0");
        assert_contains(said, "\ndqn ");
        assert_contains(said, "comparisons passed");
        assert_null(strstr(said, "emulated CUDA:"));
    }
}

TEST(a_card_that_cannot_be_used_is_one_line) {
    const char *said = run_expecting(EXIT_FAILED, "EMULATED_CUDA_DRIVER=0 rondo selftest");
    assert_contains(said, "no NVIDIA driver");
    assert_string_equal(strchr(said, '\n'), "\n");
    said = run_expecting(EXIT_BAD_INPUT, "EMULATED_CUDA_CARDS=2 rondo selftest --device cuda:2");
    assert_contains(said, "there is no card cuda:2");
}

TEST(the_benchmark_times_each_device_present) {
    const char *said = run_expecting(0, "rondo bench updates snake --threads 1");
    assert_contains(said, "Updates on cpu");
    assert_contains(said, "Updates on cuda:0");
    assert_contains(strstr(said, "Updates on cuda:0"), "\nsnake ");
    assert_null(strstr(said, "cuda:1"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_self_test_passes_in_each_stream_order),
        cmocka_unit_test(a_card_that_cannot_be_used_is_one_line),
        cmocka_unit_test(the_benchmark_times_each_device_present),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
