#include "learner/report/cores.h"
#include "tests/unit/learner/overhear.h"

static const RunShape SHAPE = {.shards = 16, .envs = 4, .rollout = 8, .lag = 1};

// What is said in `rounds` that each keep the learner busy for `training` seconds.
static const char *advice(CoreEstimate *estimate, const RunShape *shape, int rounds,
                          double training, double playing) {
    int saved = overhear_begin();
    for (int i = 0; i < rounds; i++) {
        cores_note_round(estimate, training);
        cores_advise(estimate, &(RoundsStatus){.thread_seconds = playing}, shape);
    }
    return overhear_end(saved);
}

TEST(it_is_said_once_and_not_from_the_warm_up_or_the_first_updates) {
    CoreEstimate estimate = {0};
    assert_string_equal(advice(&estimate, &SHAPE, 100, 0, 1.6), "");
    assert_string_equal(advice(&estimate, &SHAPE, 1, 30, 1.6), "");
    const char *said = advice(&estimate, &SHAPE, 100, 0.125, 1.6);
    assert_contains(said, "about 13 actor cores would keep the learner busy (a round takes 1.6 s "
                          "to play on one core, and 0.125 s to train on)\n");
    assert_int_equal(occurrences(said, "about"), 1);
}

TEST(it_names_what_keeps_so_many_cores_from_being_used) {
    assert_contains(advice(&(CoreEstimate){0}, &SHAPE, 2, 1, 0.01), "about 1 actor core would");
    assert_null(strstr(advice(&(CoreEstimate){0}, &SHAPE, 2, 1, 16), "at most one"));
    assert_contains(advice(&(CoreEstimate){0}, &SHAPE, 2, 1, 64), "more run.shards");
    assert_contains(advice(&(CoreEstimate){0}, &SHAPE, 2, 1, 65), "fewer environments");
}

TEST(nothing_is_promised_without_a_lag_or_without_actors) {
    RunShape in_turns = SHAPE;
    in_turns.lag = 0;
    assert_string_equal(advice(&(CoreEstimate){0}, &in_turns, 9, 1, 1), "");
    assert_string_equal(advice(&(CoreEstimate){0}, &SHAPE, 9, 1, 0), "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_is_said_once_and_not_from_the_warm_up_or_the_first_updates),
        cmocka_unit_test(it_names_what_keeps_so_many_cores_from_being_used),
        cmocka_unit_test(nothing_is_promised_without_a_lag_or_without_actors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
