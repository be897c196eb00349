// The trading preset finds a planted signal. A run repeats bit for bit, so this cannot fail by
// chance.
#include "tests/support/process.h"
#include "tests/support/results.h"

static double log_return_of(const json_t *report, const char *strategy) {
    return number_in(json_object_get(json_object_get(report, "strategies"), strategy),
                     "log_return");
}

// A quarter of the preset's run, on a shorter market.
TEST(it_earns_most_of_what_the_scripted_policy_does) {
    run_expecting(0, "rondo train trading run.steps=500_000 env.candles=200_000 eval.episodes=0");
    json_t *report = json_loads(run_expecting(0, "rondo eval --json"), 0, NULL);
    assert_true(log_return_of(report, "scripted") > 5);
    assert_true(log_return_of(report, "policy") > 0.8 * log_return_of(report, "scripted"));
    assert_true(log_return_of(report, "random") < 0);
    json_decref(report);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_earns_most_of_what_the_scripted_policy_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
