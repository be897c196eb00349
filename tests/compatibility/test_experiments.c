// The groups, sweeps and walk-forwards of any release go on from where they were.
#include "learner/run/group.h"
#include "tests/compatibility/expected.h"

// Groups ------------------------------------------------------------------------------------------

static void check_group(const char *group) {
    copy_twice(group);
    run_expecting(0, "rondo train --run-dir copy --seeds 3 run.steps=576");
    for (int seed = 1; seed <= 2; seed++) {
        Path stored = group_seed_directory(group, seed);
        json_t *later = load_expected(stored.text, "later");
        assert_went_on(stored.text, group_seed_directory("copy", seed).text, later);
        json_decref(later);
    }
    assert_true(summary_number("copy/seed-3", "steps") == 576);
    assert_contains(run_expecting(0, "rondo compare stored copy"), "run.steps");
}

TEST(a_group_gains_steps_and_a_seed) { for_each_released_since("0.2.0", "group", check_group); }

// Sweeps ------------------------------------------------------------------------------------------

// Training a stored trial again would give the same line, so the second is given returns that no
// training can reach.
static void check_stopped_sweep(const char *sweep) {
    copy_twice(sweep);
    run_expecting(0,
                  "sed -i '2s/\"returns\": [^]]*/\"returns\": [900, 900, 900/' copy/trials.jsonl");
    run_expecting(0, "rondo sweep --run-dir copy");
    json_t *then = json_lines("stored", "trials.jsonl"), *now = json_lines("copy", "trials.jsonl");
    assert_int_equal(json_array_size(then), 2);
    assert_int_equal(json_array_size(now), 4);
    assert_metric(sweep, "score", number_in(json_array_get(now, 0), "score"),
                  json_array_get(then, 0));
    assert_keys_remain(sweep, json_array_get(then, 0), json_array_get(now, 3));
    for (size_t i = 2; i < 4; i++)
        assert_string_equal(json_string_value(json_object_get(json_array_get(now, i), "state")),
                            "finished");
    json_t *result = load_json(scratch_path("copy").text, "result.json");
    assert_true(number_in(result, "best") == 1 && number_in(result, "score") == 900);
    assert_true(json_equal(json_object_get(result, "settings"),
                           json_object_get(json_array_get(then, 1), "settings")));
    json_decref(result);
    json_decref(then);
    json_decref(now);
}

TEST(a_stopped_sweep_finishes) {
    for_each_released_since("0.2.0", "stopped-sweep", check_stopped_sweep);
}

static void check_finished_sweep(const char *sweep) {
    copy_twice(sweep);
    run_expecting(0, "rondo report stored -o report.html");
    run_expecting(0, "rm copy/result.json");
    run_expecting(0, "rondo sweep --run-dir copy");
    run_expecting(0, "cmp stored/rescoring.jsonl copy/rescoring.jsonl");
    json_t *then = load_json(sweep, "result.json");
    json_t *now = load_json(scratch_path("copy").text, "result.json");
    static const char *const keys[] = {"trials", "best", "score", "settings", "seeds", "outcome"};
    for (int i = 0; i < COUNT_OF(keys); i++)
        if (!json_equal(json_object_get(then, keys[i]), json_object_get(now, keys[i])))
            fail_msg("%s: its %s is not what it was", sweep, keys[i]);
    assert_keys_remain(sweep, then, now);
    json_decref(then);
    json_decref(now);
    run_expecting(0, "rondo train stored/best.ini --run-dir copy/best");
}

TEST(a_finished_sweep_gives_its_result_again) {
    for_each_released_since("0.2.0", "finished-sweep", check_finished_sweep);
}

// Walk-forwards -----------------------------------------------------------------------------------

static void check_walk_forward(const char *walk) {
    copy_twice(walk);
    run_expecting(0, "rm -r copy/fold-3 copy/result.json");
    assert_contains(run_expecting(0, "rondo walk-forward --run-dir copy"),
                    "2 of the 6 policies are still to train");
    json_t *then = load_json(walk, "result.json");
    json_t *now = load_json(scratch_path("copy").text, "result.json");
    assert_keys_remain(walk, then, now);
    json_t *folds_then = json_object_get(then, "folds"), *folds = json_object_get(now, "folds");
    assert_int_equal(json_array_size(folds_then), 3);
    assert_int_equal(json_array_size(folds), 3);
    static const char *const keys[] = {"candles",   "policy",       "worst_seed",
                                       "best_seed", "buy_and_hold", "trades"};
    for (size_t fold = 0; fold < 2; fold++)
        for (int i = 0; i < COUNT_OF(keys); i++)
            assert_metric(walk, keys[i], number_in(json_array_get(folds, fold), keys[i]),
                          json_array_get(folds_then, fold));
    json_decref(then);
    json_decref(now);
}

TEST(a_walk_forward_trains_only_its_missing_fold) {
    for_each_released_since("0.2.0", "walk-forward", check_walk_forward);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_group_gains_steps_and_a_seed),
        cmocka_unit_test(a_stopped_sweep_finishes),
        cmocka_unit_test(a_finished_sweep_gives_its_result_again),
        cmocka_unit_test(a_walk_forward_trains_only_its_missing_fold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
