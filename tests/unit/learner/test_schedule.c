#include "common/base/text.h"
#include "learner/parts/schedule.h"
#include "tests/support/testing.h"

static Schedule over_1000(ScheduleKind kind, double start, double end) {
    return (Schedule){kind, start, end, .length.steps = 1000};
}

TEST(each_kind_follows_its_formula) {
    const double start = 0.01, end = 0.0001;
    for (int steps = 0; steps <= 1000; steps += 7) {
        double share = steps / 1000.0;
        const double wanted[] = {
            [SCHEDULE_CONSTANT] = start,
            [SCHEDULE_LINEAR] = start * (1 - share) + end * share,
            [SCHEDULE_COSINE] = end + (start - end) * (1 + cos(M_PI * share)) / 2,
            [SCHEDULE_EXPONENTIAL] = start * pow(end / start, share),
        };
        for (int kind = 0; kind < COUNT_OF(wanted); kind++) {
            Schedule schedule = over_1000(kind, start, end);
            assert_close(schedule_at(&schedule, steps) / wanted[kind], 1, 5e-6);
        }
    }
}

TEST(the_ends_are_exact_and_the_last_value_stays) {
    for (int kind = SCHEDULE_LINEAR; kind <= SCHEDULE_EXPONENTIAL; kind++) {
        Schedule rising = over_1000(kind, 0.1, 0.7);
        assert_close(schedule_at(&rising, 0), 0.1f, 0);
        assert_close(schedule_at(&rising, 1000), 0.7f, 0);
        assert_close(schedule_at(&rising, INT64_MAX), 0.7f, 0);
    }
    Schedule constant = over_1000(SCHEDULE_CONSTANT, 0.1, 0.7);
    assert_close(schedule_at(&constant, 5000), 0.1f, 0);
}

// These are chances, so rounding must not carry them outside their ends.
TEST(no_value_lies_outside_the_ends) {
    for (int kind = SCHEDULE_LINEAR; kind <= SCHEDULE_EXPONENTIAL; kind++) {
        Schedule schedule = {kind, 1, 0.05, .length.steps = 1000000000};
        for (int64_t steps = 1; steps < schedule.length.steps; steps *= 2) {
            assert_true(schedule_at(&schedule, steps) <= 1.0f);
            assert_true(schedule_at(&schedule, schedule.length.steps - steps) >= 0.05f);
        }
    }
}

TEST(only_an_exponential_schedule_cannot_reach_zero) {
    Error err;
    Schedule schedule = over_1000(SCHEDULE_COSINE, 1, 0);
    assert_ok(schedule_check(&schedule, "algo.epsilon", &err), err);
    schedule.kind = SCHEDULE_EXPONENTIAL;
    assert_false(schedule_check(&schedule, "algo.epsilon", &err));
    assert_int_equal(err.status, EXIT_BAD_INPUT);
    assert_contains(err.text, "algo.epsilon_end");
}

TEST(factors_are_joined_by_lines_and_multiply_the_curve) {
    Schedule schedule = {SCHEDULE_CONSTANT, 0.5, .factors = "100:0.2, 200:1, 201:0.5, 301:0"};
    const double wanted[][2] = {{0, 0.1},    {100, 0.1},   {125, 0.2}, {200, 0.5},
                                {201, 0.25}, {251, 0.125}, {301, 0},   {1e9, 0}};
    for (int i = 0; i < COUNT_OF(wanted); i++)
        assert_close(schedule_at(&schedule, (int64_t)wanted[i][0]), wanted[i][1], 1e-7);
    Schedule falling = {SCHEDULE_LINEAR, 1, 0, .length.steps = 1000, .factors = "0:0, 500:1"};
    assert_close(schedule_at(&falling, 250), 0.75 * 0.5, 1e-7);
    assert_close(schedule_first(&falling), 1, 0);
}

TEST(factors_out_of_order_or_range_are_refused) {
    static const char *const lists[] = {"5:1, 5:0", "9:1, 5:0", "0:1.5", "0:-1", "0:nan", "7"};
    for (int i = 0; i < COUNT_OF(lists); i++) {
        Schedule schedule = {.start = 1};
        Error why;
        text_copy(schedule.factors, sizeof schedule.factors, lists[i]);
        assert_false(schedule_check(&schedule, "algo.lr", &why));
        assert_contains(why.text, "algo.lr_factors");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_follows_its_formula),
        cmocka_unit_test(the_ends_are_exact_and_the_last_value_stays),
        cmocka_unit_test(no_value_lies_outside_the_ends),
        cmocka_unit_test(only_an_exponential_schedule_cannot_reach_zero),
        cmocka_unit_test(factors_are_joined_by_lines_and_multiply_the_curve),
        cmocka_unit_test(factors_out_of_order_or_range_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
