// What `make bench` reads from the programs. No speed is asserted.
#include <stdlib.h>

#include "tests/support/process.h"
#include "tests/support/results.h"

static void assert_peak(const char *said) {
    assert_contains(said, "\n1 ");
    double gigaflops = strtod(strstr(said, "\n1 ") + 3, NULL);
    assert_true(gigaflops >= 0 && gigaflops < 1000); // more means that the loop was optimized away
}

// The program itself checks that each chain has counted all its steps.
TEST(the_peak_is_measured_with_the_instructions_in_use) {
    assert_peak(run_expecting(0, "rondo bench peak"));
    const char *said = run_expecting(0, "RONDO_ISA=portable rondo bench peak");
    assert_contains(said, "(portable)");
    assert_peak(said);
    assert_null(strstr(said, "Updates"));
    assert_contains(run_expecting(EXIT_BAD_INPUT, "rondo bench peak --threads 2"), "--threads");
}

TEST(the_summary_has_the_size_of_an_update) {
    run_expecting(0, "rondo train snake run.steps=256 eval.episodes=0 algo.batch=8 net.hidden=16 "
                     "algo.double=true --run-dir sized");
    // Three passes forward, and one backward that counts twice.
    assert_int_equal(summary_number("sized", "update_multiply_adds"), 8 * 5 * (11 * 16 + 16 * 3));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_peak_is_measured_with_the_instructions_in_use),
        cmocka_unit_test(the_summary_has_the_size_of_an_update),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
