#include "learner/report/progress.h"
#include "tests/support/testing.h"

// Each case is 1,000 rounds of 8 shards in one second, so its times are milliseconds a round.
typedef struct {
    double busy, for_segments, for_evaluation, acting, sending;
    int threads, lag;
    Limit want;
} Case;

TEST(each_limit_is_told_from_the_others) {
    const Case cases[] = {
        {0.97, 0.02, 0, 0.9, 0.01, 2, 1, LIMIT_LEARNER},
        {0.50, 0.05, 0, 0.1, 0.01, 2, 1, LIMIT_LEARNER}, // not busy, but not waiting either
        {0.97, 0.02, 0, 0, 0, 0, 1, LIMIT_NO_ACTORS},
        {0.40, 0.10, 0.5, 0.3, 0.01, 2, 1, LIMIT_EVALUATION},
        {0.30, 0.70, 0, 0.9, 0.05, 7, 1, LIMIT_ACTORS},
        {0.30, 0.70, 0, 0.9, 0.05, 8, 1, LIMIT_SHARDS},
        {0.30, 0.70, 0, 0.9, 0.05, 64, 1, LIMIT_SHARDS},
        {0.30, 0.70, 0, 0.2, 0.9, 64, 1, LIMIT_NETWORK},
        {0.30, 0.70, 0, 0.1, 0.05, 2, 1, LIMIT_SHORT_ROUNDS},
        {0.75, 0.25, 0, 0.2, 0.01, 2, 1, LIMIT_SHORT_ROUNDS}, // a lag would have hidden the acting
        {0.75, 0.25, 0, 0.2, 0.01, 2, 0, LIMIT_ACTORS},
        {0.20, 0.41, 0.39, 0.45, 0, 2, 1, LIMIT_ACTORS}, // evaluation's wait needs no explaining
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const Case *c = &cases[i];
        Interval interval = {.rounds = 1000, .seconds = 1, .busy_seconds = c->busy};
        interval.waited_seconds[WAIT_SEGMENTS] = c->for_segments;
        interval.waited_seconds[WAIT_EVALUATION] = c->for_evaluation;
        RoundsStatus status = {.actors = c->threads > 0,
                               .threads = c->threads,
                               .acting_seconds = c->acting / 1000,
                               .sending_seconds = c->sending / 1000};
        Limit got = limit_find(&interval, 1, &status, &(RunShape){.shards = 8, .lag = c->lag});
        if (got != c->want) fail_msg("case %d: %s", i, limit_words[got].hint);
    }
}

TEST(a_slow_first_round_is_not_a_short_one) {
    Interval interval = {.seconds = 9, .waited_seconds[WAIT_SEGMENTS] = 9};
    RoundsStatus status = {.actors = 1, .threads = 2};
    assert_int_equal(limit_find(&interval, 1, &status, &(RunShape){.shards = 8, .lag = 1}),
                     LIMIT_ACTORS);
}

TEST(stalls_for_checkpoints_are_named_unless_the_actors_explain_more) {
    const double cases[][3] = {
        {0.6, 0.1, 0.1}, {0.05, 0.5, 0.1}, {0.2, 0.5, 0.9}, {0.01, 0.5, 0.1}};
    const Limit want[] = {LIMIT_CHECKPOINTS, LIMIT_CHECKPOINTS, LIMIT_ACTORS, LIMIT_SHORT_ROUNDS};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Interval interval = {.rounds = 1, .seconds = 1, .busy_seconds = 0.2};
        interval.waited_seconds[WAIT_CHECKPOINT] = cases[i][0];
        interval.waited_seconds[WAIT_SEGMENTS] = cases[i][1];
        RoundsStatus status = {.actors = 1, .threads = 2, .acting_seconds = cases[i][2]};
        assert_int_equal(limit_find(&interval, 1, &status, &(RunShape){.shards = 8, .lag = 1}),
                         want[i]);
    }
}

TEST(the_line_gives_recent_rates_and_fits_about_120_columns) {
    static RunStats run_stats = {.run = {.rounds = 500, .steps = 1200000, .seconds = 100},
                                 .episodes = 2,
                                 .recent = {{12}, {12.6f}},
                                 .latest = {.means = {-1234.4}, .exists = true}};
    Interval recent = {
        .rounds = 5, .steps = 820000, .updates = 2400, .seconds = 2, .busy_seconds = 1.92};
    assert_string_equal(progress_line(&run_stats, &recent, 1000, LIMIT_ACTORS).text,
                        "50% 1.2M steps, 410k/s, 1.2k updates/s, return 12.3, eval -1234, "
                        "3m20s left, busy 96%, actor-bound: add actors");
    for (Limit limit = 0; limit < LIMIT_KINDS; limit++)
        assert_in_range(strlen(progress_line(&run_stats, &recent, 1000, limit).text), 90, 126);
}

TEST(the_line_claims_nothing_before_the_first_round) {
    static const RunStats run_stats;
    assert_string_equal(
        progress_line(&run_stats, &run_stats.run, 10, LIMIT_NO_ACTORS).text,
        " 0% 0 steps, 0/s, 0 updates/s, return -, eval -, - left, busy 0%, waiting for actors");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_limit_is_told_from_the_others),
        cmocka_unit_test(a_slow_first_round_is_not_a_short_one),
        cmocka_unit_test(stalls_for_checkpoints_are_named_unless_the_actors_explain_more),
        cmocka_unit_test(the_line_gives_recent_rates_and_fits_about_120_columns),
        cmocka_unit_test(the_line_claims_nothing_before_the_first_round),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
