// The dates of a walk-forward's folds, on daily candles from 2020-01-01.
#include "actor/env/trading/candles/candles.h"
#include "tests/support/testing.h"
#include "tools/envs/trading/walk/schedule.h"

enum { FIRST_TIME = 1577836800, DAY = 86400, DAYS = 366 };

static Fold folds[WALK_MAX_FOLDS];

// Returns the number of folds. The days from `gap` on, 40 of them, have no candle.
static int plan(FoldSchedule *schedule, int days, int gap) {
    int64_t times[DAYS];
    WalkTimeline timeline = {.times = times, .lead_in = 5};
    for (int64_t day = 0; day < days; day++)
        if (day < gap || day >= gap + 40) times[timeline.count++] = FIRST_TIME + day * DAY;
    int count;
    Error err;
    schedule_complete(schedule, &timeline);
    assert_ok(schedule_folds(folds, &count, schedule, &timeline, &err), err);
    for (int i = 1; i < count; i++) assert_true(folds[i].test_from == folds[i - 1].until);
    return count;
}

static void assert_date(int64_t time, const char *date) {
    assert_contains(candle_time_label(time).text, date);
}

TEST(months_follow_the_calendar) {
    FoldSchedule schedule = {{2, LENGTH_MONTHS}, {0}, {1, LENGTH_MONTHS}, false, START_NOT_SET};
    assert_int_equal(plan(&schedule, DAYS, DAYS), 8);
    assert_date(folds[0].test_from, "2020-05-01 00:00:00");
    assert_date(folds[1].validation_from, "2020-05-01");
    assert_date(folds[1].train_from, "2020-03-01");
    assert_date(folds[1].from, "2020-02-25");
    assert_int_equal(plan(&schedule, DAYS - 22, DAYS), 7); // December has 9 candles so far
    assert_date(folds[6].until, "2020-12-01");

    schedule.start = FIRST_TIME + (int64_t)151 * DAY;
    schedule.expanding = true;
    plan(&schedule, DAYS, DAYS);
    assert_date(folds[1].test_from, "2020-06-30");
    assert_date(folds[2].test_from, "2020-07-31");
    assert_date(folds[2].train_from, "2020-02-29");
}

TEST(the_policy_before_a_gap_goes_on_until_another_can_be_validated) {
    FoldSchedule schedule = {{2, LENGTH_MONTHS}, {0}, {1, LENGTH_MONTHS}, false, START_NOT_SET};
    assert_int_equal(plan(&schedule, DAYS, 180), 6); // no July
    assert_date(folds[1].until, "2020-09-01");
}

TEST(lengths_are_read_or_come_from_the_data) {
    FoldSchedule schedule = {.start = START_NOT_SET};
    assert_int_equal(plan(&schedule, DAYS, DAYS), 19);
    assert_string_equal(length_label(schedule.test).text, "2 weeks");
    assert_string_equal(length_label(schedule.train).text, "12 weeks");
    Error err;
    assert_ok(length_parse(&schedule.test, "1 Month", &err), err);
    assert_string_equal(length_label(schedule.test).text, "1 month");
    static const char *const bad[] = {"", "7", "d", "0d", "-1d", "1.5d", "3min", "9999999999y"};
    for (int i = 0; i < COUNT_OF(bad); i++)
        assert_false(length_parse(&schedule.test, bad[i], &err));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(months_follow_the_calendar),
        cmocka_unit_test(the_policy_before_a_gap_goes_on_until_another_can_be_validated),
        cmocka_unit_test(lengths_are_read_or_come_from_the_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
