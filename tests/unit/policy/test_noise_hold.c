#include "common/policy/noise_hold.h"
#include "tests/support/testing.h"

enum { LONGEST = 16, STEPS = 100000 };

TEST(holds_follow_each_other_and_their_lengths_fall_by_the_square) {
    int counts[LONGEST + 1] = {0}, holds = 0;
    uint64_t start = 0;
    for (uint64_t step = 0; step < STEPS; step++) {
        uint64_t found = noise_hold_start(3, 5, step, LONGEST);
        assert_true(found == start || found == step);
        if (found == start) continue;
        assert_true(step - start <= LONGEST);
        counts[step - start]++;
        holds++;
        start = step;
    }
    double total = 0;
    for (int k = 1; k <= LONGEST; k++) total += 1.0 / (k * k);
    for (int k = 1; k <= LONGEST; k++) {
        double expected = holds / (total * k * k);
        assert_true(fabs(counts[k] - expected) < 4 * sqrt(expected));
    }
}

TEST(each_seed_and_environment_has_holds_of_its_own) {
    int other_seed = 0, other_env = 0;
    for (uint64_t step = 0; step < 1000; step++) {
        uint64_t start = noise_hold_start(3, 5, step, LONGEST);
        other_seed += noise_hold_start(4, 5, step, LONGEST) != start;
        other_env += noise_hold_start(3, 6, step, LONGEST) != start;
        assert_int_equal(noise_hold_start(3, 5, step, 1), step);
    }
    assert_true(other_seed > 500 && other_env > 500);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(holds_follow_each_other_and_their_lengths_fall_by_the_square),
        cmocka_unit_test(each_seed_and_environment_has_holds_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
