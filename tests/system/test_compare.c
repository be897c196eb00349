// `rondo compare`, on runs that are written by hand so that each right answer is plain to see.
#include <stdio.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "tests/support/process.h"
#include "tests/support/results.h"

static void put(const char *run, const char *name, const char *format, ...) PRINTF_LIKE(3, 4);
static void put(const char *run, const char *name, const char *format, ...) {
    char text[1024];
    va_list args;
    va_start(args, format);
    text_vformat(text, sizeof text, format, args);
    va_end(args);
    FILE *file = fopen(run_file(run, name).text, "we");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

// Seed N takes N seconds for 1000 steps. It scores 500 at step 1000, and `score` at step 2000.
static void write_run(const char *run, int seed, const char *settings, double score) {
    run_expecting(0, "mkdir -p '%s'", run);
    put(run, "config.ini", "[run]\nseed = %d\n%s\n", seed, settings);
    put(run, "metrics.jsonl",
        "{\"steps\": 1000, \"seconds\": %d, \"loss\": 9}\n"
        "{\"steps\": 2000, \"seconds\": %d, \"loss\": %g}\n",
        seed, 2 * seed, score);
    put(run, "evaluations.jsonl",
        "{\"steps\": 1000, \"mean_return\": 500}\n{\"steps\": 2000, \"mean_return\": %g}\n", score);
    put(run, "summary.json", "{\"steps\": 2000, \"finished\": true}\n");
}

#define SETTINGS(lr) "[env]\nname = snake\n[algo]\nlr = " lr

static void write_group(const char *name, const char *settings, const double scores[4]) {
    for (int seed = 1; seed <= 4; seed++) {
        char run[128];
        text_format(run, sizeof run, "%s/seed-%d", name, seed);
        write_run(run, seed, settings, scores[seed - 1]);
    }
    put(name, "group.json", "{\"format\": 1, \"seeds\": [1, 2, 3, 4]}\n");
}

static int write_groups(void **state __attribute__((unused))) {
    write_group("high", SETTINGS("0.1"), (double[]){10, 20, 30, 100});
    write_group("low", SETTINGS("0.2"), (double[]){1, 2, 3, 4});
    write_group("mixed", SETTINGS("0.3"), (double[]){15, 20, 25, 5});
    return 0;
}

static json_t *compare(const char *arguments) {
    json_t *json = json_loads(run_expecting(0, "rondo compare --json %s", arguments), 0, NULL);
    assert_non_null(json);
    return json;
}

// The value at a path such as "groups/0/mean".
static json_t *at(json_t *json, const char *path) {
    char copy[128], *rest = copy;
    text_copy(copy, sizeof copy, path);
    for (const char *key; (key = strsep(&rest, "/"));)
        json = json_is_array(json) ? json_array_get(json, strtoul(key, NULL, 10))
                                   : json_object_get(json, key);
    if (!json) fail_msg("there is no %s", path);
    return json;
}

#define assert_number(json, path, want)                                \
    do {                                                               \
        assert_true(json_is_number(at(json, path)));                   \
        assert_close(json_number_value(at(json, path)), (want), 1e-9); \
    } while (0)
#define assert_says(json, path, part) assert_contains(json_string_value(at(json, path)), part)

TEST(the_score_is_the_last_evaluation_and_not_the_best) {
    json_t *json = compare("high low");
    assert_number(json, "groups/0/mean/value", 40);
    assert_number(json, "groups/0/iqm/value", 25);
    assert_true(json_number_value(at(json, "groups/1/mean/low")) < 1);
    assert_true(json_number_value(at(json, "groups/1/mean/high")) > 4);
    assert_number(json, "groups/0/seconds", 5);
    assert_number(json, "pairs/0/probability/value", 1);
    assert_number(json, "pairs/0/p_value", 2.0 / 70); // two of the ways to choose 4 of 8
    assert_says(json, "pairs/0/conclusion", "A beats B.");
    assert_int_equal(json_object_size(at(json, "differences")), 1);
    assert_says(json, "differences/algo.lr/1", "0.2");
    assert_int_equal(json_array_size(at(json, "notes")), 0);
    assert_number(json, "groups/0/curves/steps/1/value", 40);
    // After 4 seconds, seeds 1 and 2 have ended, seed 3 is a third of the way to 30, and 4 at 500.
    assert_number(json, "groups/0/curves/seconds/0/x", 4);
    assert_number(json, "groups/0/curves/seconds/0/value", (10 + 20 + 500 - 470 / 3.0 + 500) / 4);
    assert_number(json, "groups/0/curves/seconds/99/value", 40);
    json_decref(json);
    assert_contains(run_expecting(2, "rondo compare high low --score best"), "rewards luck");
}

TEST(other_rules_give_other_scores) {
    json_t *json = compare("high low --score mean");
    assert_number(json, "groups/0/mean/value", 270);
    json_decref(json);
    json = compare("high low --steps 1500");
    assert_number(json, "groups/1/mean/value", 500);
    json_decref(json);
    json = compare("high low --metric train/loss --minimize");
    assert_number(json, "groups/0/iqm/value", 25);
    assert_says(json, "pairs/0/conclusion", "B beats A.");
    json_decref(json);
    assert_contains(run_expecting(2, "rondo compare high --metric loss"), "has no eval/loss");
}

TEST(it_says_when_it_cannot_tell) {
    json_t *json = compare("high mixed");
    assert_number(json, "pairs/0/probability/value", 11.5 / 16);
    assert_says(json, "pairs/0/outcome", "cannot tell");
    json_decref(json);
    assert_contains(run_expecting(0, "rondo compare high/seed-[123] low/seed-[123]"),
                    "too few seeds. It takes 4 of each");
    assert_contains(run_expecting(0, "rondo compare high low mixed"), "It takes 5 of each");
    json = compare("high/seed-1 low/seed-1");
    assert_true(json_is_null(at(json, "groups/0/mean/low")));
    json_decref(json);
}

TEST(a_seed_never_counts_twice) {
    run_expecting(0, "cp -r high/seed-1 twin");
    json_t *json = compare("high/seed-1 high/seed-2 ./high/seed-1/ twin");
    assert_int_equal(json_array_size(at(json, "groups/0/runs")), 2);
    assert_says(json, "groups/1/name", "twin");
    assert_says(json, "notes/0", "counts once");
    assert_says(json, "notes/1", "the same seed");
    json_decref(json);
}

TEST(an_unfinished_seed_cuts_every_run_and_one_that_diverged_ranks_last) {
    write_group("cut", SETTINGS("0.4"), (double[]){200, 200, 200, 200});
    put("cut/seed-2", "summary.json", "{\"steps\": 1000, \"finished\": false}\n");
    put("cut/seed-2", "evaluations.jsonl", "{\"steps\": 1000, \"mean_return\": 100}\n{\"ste");
    json_t *json = compare("cut high");
    assert_number(json, "groups/0/mean/value", 400);
    assert_number(json, "groups/1/mean/value", 500);
    assert_says(json, "notes/0", "seed 2 did not finish, so no run is scored past 1000 steps");
    json_decref(json);

    put("cut/seed-2", "diverged.txt", "the loss is NaN\n");
    json = compare("cut high");
    assert_true(json_is_null(at(json, "groups/0/mean/value")));
    assert_number(json, "groups/0/iqm/value", 200);
    assert_number(json, "groups/1/mean/value", 40);
    assert_number(json, "pairs/0/probability/value", 0.75);
    assert_int_equal(json_array_size(at(json, "groups/0/curves/steps")), 1);
    json_decref(json);
}

TEST(unlike_tasks_are_refused_or_noted) {
    write_run("pole", 1, "[env]\nname = cartpole", 1);
    assert_contains(run_expecting(2, "rondo compare high pole"), "different environments");
    write_run("wide", 1, "[env]\nname = snake\nwidth = 30", 1);
    put("wide", "evaluations.jsonl", "{\"steps\": 1000, \"mean_return\": 1}\n");
    const char *text = run_expecting(0, "rondo compare high wide");
    assert_contains(text, "not scored on the same task: they differ in env.width");
    assert_contains(text, "different lengths, from 1000 to 2000 steps");
    write_group("hard", "[env]\nname = snake\nwidth = 30", (double[]){1, 2, 3, 4});
    assert_contains(run_expecting(0, "rondo compare hard high"),
                    "B beats A, but their tasks differ.");
    write_group("short", SETTINGS("0.1"), (double[]){0, 0, 0, 0});
    for (char run[] = "short/seed-1"; run[11] <= '4'; run[11]++)
        put(run, "evaluations.jsonl", "{\"steps\": 500, \"mean_return\": 1}\n");
    assert_contains(run_expecting(0, "rondo compare high short"),
                    "A beats B, with 4 times the steps.");
    put("wide", "evaluations.jsonl", "{\"steps\": 1000, \"mean_return\": 1}\nnonsense\n");
    assert_contains(run_expecting(2, "rondo compare wide"), "line 2 is damaged");
    put("hard", "sweep.json", "{}\n");
    assert_contains(run_expecting(2, "rondo compare hard"), "is a sweep");
    assert_contains(run_expecting(2, "rondo compare nowhere"), "not a run directory");
}

TEST(files_replace_only_their_own_kind_and_keep_names_as_text) {
    write_run("=1+\"<b>\033", 1, SETTINGS("0.5"), 7);
    for (int i = 0; i < 2; i++)
        assert_null(strchr(
            run_expecting(0, "rondo compare high =1* -o c.html -o c.svg -o c.csv -o c.json"), 033));
    const char *csv = run_expecting(0, "cat c.csv");
    assert_contains(csv, "\niqm,\"high\",,2000,25,");
    assert_contains(csv, "\nmean,\"'=1+\"\"<b>?\",,2000,7,,,\n");
    assert_null(strstr(run_expecting(0, "cat c.svg c.html"), "\"<b>"));
    put(".", "mine.csv", "a,b\n");
    assert_contains(run_expecting(2, "rondo compare high -o mine.csv"), "other than a comparison");
    assert_contains(run_expecting(2, "rondo compare high -o c.png"), "must end in");
}

TEST(a_report_takes_the_newest_group_whole) {
    run_expecting(0, "rondo train snake --seeds 2 run.steps=256 run.device=cpu eval.episodes=1 "
                     "eval.every=100%% eval.max_steps=5");
    const char *text = run_expecting(0, "rondo report");
    assert_contains(text, ": 2 runs,");
    assert_null(strstr(text, "taking its first"));
    json_t *json = compare("runs");
    assert_string_equal(json_string_value(at(json, "groups/0/runs/1/state")), "finished");
    assert_number(json, "groups/0/steps", 256);
    json_decref(json);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_score_is_the_last_evaluation_and_not_the_best),
        cmocka_unit_test(other_rules_give_other_scores),
        cmocka_unit_test(it_says_when_it_cannot_tell),
        cmocka_unit_test(a_seed_never_counts_twice),
        cmocka_unit_test(an_unfinished_seed_cuts_every_run_and_one_that_diverged_ranks_last),
        cmocka_unit_test(unlike_tasks_are_refused_or_noted),
        cmocka_unit_test(files_replace_only_their_own_kind_and_keep_names_as_text),
        cmocka_unit_test(a_report_takes_the_newest_group_whole),
    };
    return cmocka_run_group_tests(tests, write_groups, NULL);
}
