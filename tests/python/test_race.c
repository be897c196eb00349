// The harness of `make bench`, without its peers.
#include "tests/support/process.h"

#define PYTHON "PYTHONPATH='" SOURCE_DIR "/tools/bench' python "

TEST(medians_ratios_and_checks_of_work_are_right) {
    run_expecting(0, PYTHON "'%s/tests/python/race_arithmetic.py'", SOURCE_DIR);
}

TEST(an_unknown_row_is_answered_with_the_known_ones) {
    assert_contains(run_expecting(2, PYTHON "-m race sac-65"), " sac-64 ");
}

TEST(the_search_for_pytorchs_fastest_survives_failures_and_leaves_no_process) {
    run_expecting(0, PYTHON "'%s/tests/python/torch_search.py'", SOURCE_DIR);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(medians_ratios_and_checks_of_work_are_right),
        cmocka_unit_test(an_unknown_row_is_answered_with_the_known_ones),
        cmocka_unit_test(the_search_for_pytorchs_fastest_survives_failures_and_leaves_no_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
