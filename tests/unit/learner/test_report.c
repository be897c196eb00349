#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/base/host.h"
#include "common/base/text.h"
#include "learner/report/episode_log.h"
#include "learner/report/limit.h"
#include "learner/report/metrics.h"
#include "tests/unit/learner/overhear.h"

enum { SHARDS = 2, ROUND_STEPS = 30, WIDTH = 4 };

static const Experiment experiment = {
    .run.log_rounds = 2,
    .eval.episodes = 4,
    .shape = {.shards = SHARDS, .envs = 3, .rollout = 5, .lag = 1},
    .rounds = 5};
static const Spaces spaces = {.metric_count = 2, .metrics = {"score", "return"}};
static const Device device = {.name = "cuda:1"};
static const Segment no_episodes[SHARDS];
static Path directory;
static Folder folder;
static const ReportSetup setup = {.directory = &folder,
                                  .experiment = &experiment,
                                  .spaces = &spaces,
                                  .device = &device,
                                  .head = HEAD_EPSILON_GREEDY};

static Report *open_report(void) {
    directory = scratch_path("run");
    Error err;
    folder = *test_folder(directory.text);
    Report *report = report_open(&setup, &err);
    assert_ok(report, err);
    return report;
}

static void add_round(Report *report, int version, int updates, float loss,
                      const Segment *segments) {
    RoundResult result = {.version = version,
                          .updates = updates,
                          .exploration.epsilon = 0.05f,
                          .train_metrics = {{"loss", loss}},
                          .train_metric_count = loss > 0};
    Error err;
    assert_ok(report_round(report, &result, segments, &err), err);
}

// Returns the closing words.
static const char *finish(Report *report, bool finished) {
    Error err;
    int saved = overhear_begin();
    bool ok = report_finish(report, finished, &err);
    report_close(report);
    const char *said = overhear_end(saved);
    assert_ok(ok, err);
    return said;
}

// An array of the file's lines, each of which must be whole and valid.
static json_t *read_lines(const char *name) {
    Buffer text = {0};
    Error err;
    assert_ok(file_read(&text, path_join(directory.text, name).text, 1 << 20, &err), err);
    json_t *lines = json_array();
    for (char *line = text.data, *end; *line; line = end + 1) {
        assert_non_null(end = strchr(line, '\n'));
        json_t *object = json_loadb(line, (size_t)(end - line), JSON_REJECT_DUPLICATES, NULL);
        assert_int_equal(json_array_append_new(lines, object), 0);
    }
    buffer_free(&text);
    return lines;
}

static json_t *read_summary(void) {
    json_t *summary = json_load_file(path_join(directory.text, "summary.json").text, 0, NULL);
    assert_non_null(summary);
    return summary;
}

static double number(const json_t *object, const char *key) {
    if (!json_is_number(json_object_get(object, key))) fail_msg("%s is not a number", key);
    return json_number_value(json_object_get(object, key));
}

TEST(lines_follow_the_round_number_and_train_metrics_are_means_over_updates) {
    Report *report = open_report();
    add_round(report, 1, 0, 0, no_episodes);
    add_round(report, 2, 0, 0, no_episodes);
    add_round(report, 3, 1, 8, no_episodes);
    add_round(report, 4, 4, 4, no_episodes);
    add_round(report, 5, 8, 1, no_episodes);
    assert_contains(finish(report, true), "trained 150 steps in ");

    json_t *lines = read_lines("metrics.jsonl"), *summary = read_summary();
    assert_int_equal(json_array_size(lines), 3);
    json_t *first = json_array_get(lines, 0), *last = json_array_get(lines, 2), *value;
    assert_int_equal(json_integer_value(json_object_get(first, "steps")), 2 * ROUND_STEPS);
    assert_true(json_is_null(json_object_get(first, "return_mean")));
    assert_true(number(first, "epsilon") == 0.05 && number(first, "rss_mb") > 0);
    assert_close(number(json_array_get(lines, 1), "loss"), (8 + 3 * 4) / 4.0, 0);
    assert_close(number(last, "loss"), 1, 0);
    assert_close(number(last, "updates"), 8, 0);
    assert_close(number(summary, "loss"), (8 + 3 * 4 + 4 * 1) / 8.0, 0);
    assert_close(number(summary, "steps_per_second") * number(summary, "seconds"), 150, 1e-5);

    const char *key;
    json_object_foreach(last, key, value) assert_non_null(json_object_get(summary, key));
    assert_string_equal(json_string_value(json_object_get(summary, "device")), "cuda:1");
    assert_true(json_is_true(json_object_get(summary, "finished")));
    assert_true(json_is_true(json_object_get(summary, "repeatable")));
    assert_true(json_is_null(json_object_get(summary, "best_evaluation")));
    json_decref(lines);
    json_decref(summary);
}

TEST(means_are_of_the_last_hundred_episodes_in_shard_order) {
    float episodes[130][WIDTH];
    for (int i = 0; i < 130; i++)
        memcpy(episodes[i], (float[]){(float)i, 7, (float)(2 * i), -1}, sizeof episodes[i]);
    Segment segments[SHARDS] = {{.header.episode_count = 60, .episodes = episodes[0]},
                                {.header.episode_count = 70, .episodes = episodes[60]}};
    Report *report = open_report();
    add_round(report, 1, 0, 0, no_episodes);
    add_round(report, 2, 0, 0, segments);
    finish(report, true);

    json_t *lines = read_lines("metrics.jsonl"), *line = json_array_get(lines, 0);
    assert_int_equal(json_array_size(lines), 1); // the last round has its line already
    assert_close(number(line, "episodes"), 130, 0);
    assert_close(number(line, "return_mean"), (30 + 129) / 2.0, 0);
    assert_close(number(line, "length_mean"), 7, 0);
    assert_close(number(line, "score_mean"), 30 + 129, 0);
    assert_close(number(line, "env.return_mean"), -1, 0);
    json_decref(lines);
}

TEST(each_episode_has_a_line_and_a_resume_takes_back_the_later_ones) {
    const float episodes[][WIDTH] = {{1.5f, 7, NAN, -1}, {2, 8, 3, 4}, {9, 9, 9, 9}};
    Segment segments[SHARDS] = {{.header.episode_count = 1, .episodes = episodes[0]},
                                {.header.episode_count = 1, .episodes = episodes[1]}};
    Report *report = open_report();
    add_round(report, 1, 0, 0, segments);
    static RunStats saved;
    saved = *report_run_stats(report);
    add_round(report, 2, 0, 0, segments);
    report_close(report);

    ReportSetup resuming = setup;
    resuming.resumed = &saved;
    Error err;
    assert_ok(report = report_open(&resuming, &err), err);
    add_round(report, 2, 0, 0,
              (Segment[SHARDS]){{.header.episode_count = 1, .episodes = episodes[2]}});
    report_close(report);
    Buffer text = {0};
    assert_ok(folder_read(&text, &folder, "episodes.jsonl", 1000, &err), err);
    assert_string_equal(
        text.data,
        "{\"episode\": 1, \"steps\": 30, \"return\": 1.5, \"length\": 7, \"score\": null, "
        "\"env.return\": -1.0}\n"
        "{\"episode\": 2, \"steps\": 30, \"return\": 2.0, \"length\": 8, \"score\": 3.0, "
        "\"env.return\": 4.0}\n"
        "{\"episode\": 3, \"steps\": 60, \"return\": 9.0, \"length\": 9, \"score\": 9.0, "
        "\"env.return\": 9.0}\n");
    buffer_free(&text);
}

TEST(each_doubling_of_the_episodes_adds_as_many_lines_and_favours_no_environment) {
    int64_t number = 1;
    for (; number <= 100000; number++) assert_true(episode_is_logged(number));
    for (int64_t end = 200000; end <= 3200000; end *= 2) {
        int counts[2] = {0};
        for (; number <= end; number++) counts[number % 2] += episode_is_logged(number);
        assert_int_equal(counts[0] + counts[1], 10000);
        assert_in_range(counts[0], 4800, 5200);
    }
}

TEST(the_recent_return_is_of_the_last_tenth_of_the_steps) {
    static RunStats run_stats = {.run.steps = 55000};
    assert_true(isnan(run_stats_recent_return(&run_stats)));
    for (; run_stats.episodes < 155; run_stats.episodes++)
        memcpy(run_stats.recent[run_stats.episodes % 100],
               (float[]){(float)run_stats.episodes, 1000}, 8);
    assert_close(run_stats_recent_return(&run_stats), (149 + 154) / 2.0, 0);
    run_stats.run.steps *= 1000;
    assert_close(run_stats_recent_return(&run_stats), (55 + 154) / 2.0, 0);
}

TEST(the_warm_up_has_no_say_in_the_advice) {
    const RoundsStatus status = {.actors = 1, .threads = 1};
    Report *report = open_report();
    report_waited(report, WAIT_EVALUATION, 1e6);
    for (int round = 1; round <= 2; round++) {
        add_round(report, round, round - 1, 1, no_episodes);
        assert_int_equal(report_limit(report, &status), LIMIT_WARM_UP);
    }
    add_round(report, 3, 2, 1, no_episodes);
    assert_int_equal(report_limit(report, &status), LIMIT_LEARNER);
    int saved = overhear_begin();
    report_progress(report, &status);
    overhear_end(saved);
    assert_contains(finish(report, true), "limited by the learner");
}

TEST(the_summary_keeps_the_best_evaluation_and_not_the_latest) {
    const float good[4][WIDTH] = {{1, 10, 5, 0}, {2, 10, 5, 0}, {3, 20, 5, 0}, {6, 20, 9, 0}};
    const float broken[4][WIDTH] = {{INFINITY}};
    Report *report = open_report();
    Error err;
    assert_ok(report_evaluation(report, 2, (const float *)good, true, &err), err);
    assert_ok(report_evaluation(report, 4, (const float *)broken, false, &err), err);
    assert_contains(finish(report, true), "mean return 3 (standard error 1.08) at 60 steps");

    json_t *lines = read_lines("evaluations.jsonl"), *summary = read_summary();
    json_t *first = json_array_get(lines, 0), *second = json_array_get(lines, 1);
    assert_close(number(first, "episodes"), 4, 0);
    assert_close(number(first, "stderr_return"), sqrt(14.0 / 3 / 4), 1e-6);
    assert_close(number(first, "mean_length"), 15, 0);
    assert_close(number(first, "mean_score"), 6, 0);
    assert_true(json_is_true(json_object_get(first, "best")));
    assert_true(json_is_false(json_object_get(second, "best")));
    assert_true(json_is_null(json_object_get(second, "mean_return")));
    assert_close(number(json_object_get(summary, "best_evaluation"), "mean_return"), 3, 0);
    assert_close(number(json_object_get(summary, "best_evaluation"), "steps"), 60, 0);
    json_decref(lines);
    json_decref(summary);
}

TEST(a_single_cut_episode_has_no_standard_error_and_is_counted) {
    Experiment single = experiment;
    single.eval = (EvalSettings){.episodes = 1, .max_steps = 10};
    ReportSetup own = setup;
    own.experiment = &single;
    report_close(open_report());
    Error err;
    Report *report = report_open(&own, &err);
    assert_ok(report && report_evaluation(report, 2, (float[WIDTH]){1, 10}, true, &err), err);
    assert_contains(finish(report, false), "mean return 1 at 60 steps");
    json_t *lines = read_lines("evaluations.jsonl");
    assert_true(json_is_null(json_object_get(json_array_get(lines, 0), "stderr_return")));
    assert_close(number(json_array_get(lines, 0), "cut_episodes"), 1, 0);
    json_decref(lines);
}

TEST(with_no_max_steps_only_an_episode_of_the_usual_limit_is_cut) {
    Experiment pair = experiment;
    pair.eval = (EvalSettings){.episodes = 2};
    ReportSetup own = setup;
    own.experiment = &pair;
    report_close(open_report());
    Error err;
    Report *report = report_open(&own, &err);
    float scores[2][WIDTH] = {{1, 10}, {1, EVAL_USUAL_MAX_STEPS}};
    assert_ok(report && report_evaluation(report, 2, (float *)scores, true, &err), err);
    finish(report, false);
    json_t *lines = read_lines("evaluations.jsonl");
    assert_close(number(json_array_get(lines, 0), "cut_episodes"), 1, 0);
    json_decref(lines);
}

TEST(lost_episodes_are_said_once_and_kept_in_the_summary) {
    Segment lost[SHARDS] = {[1].header.flags = SEGMENT_EPISODES_LOST};
    Report *report = open_report();
    int saved = overhear_begin();
    for (int round = 1; round <= 3; round++)
        add_round(report, round, 0, 0, round < 3 ? lost : no_episodes);
    assert_int_equal(occurrences(overhear_end(saved), "no longer exactly repeatable"), 1);
    assert_contains(finish(report, false), "stopped after 90 steps");

    json_t *summary = read_summary();
    assert_true(json_is_false(json_object_get(summary, "repeatable")));
    assert_true(json_is_false(json_object_get(summary, "finished")));
    json_decref(summary);
}

TEST(a_run_of_one_round_knows_its_limit_after_the_actors_have_left) {
    Report *report = open_report();
    add_round(report, 1, 1, 0, no_episodes);
    assert_true(report_progress_due(report));
    report_waited(report, WAIT_EVALUATION, 1000);
    int saved = overhear_begin();
    report_progress(report, &(RoundsStatus){.actors = 1, .threads = 1});
    report_progress(report, &(RoundsStatus){0});
    overhear_end(saved);
    assert_contains(finish(report, true), "limited by the evaluation: lower eval.episodes");
}

static void assert_distinct(const Metrics *metrics) {
    json_t *object = metrics_to_json(metrics);
    assert_int_equal(json_object_size(object), metrics->count);
    json_decref(object);
}

TEST(no_metric_or_train_metric_can_take_the_name_of_another) {
    static RunStats run_stats = {.train_metric_count = 1};
    Spaces named = {.metric_count = 1, .metrics = {"score"}};
    ReportSetup clashing = {.experiment = &experiment, .spaces = &named};
    Metrics usual[2], metrics;
    metrics_of_training(&usual[0], &run_stats, &run_stats.run, &setup);
    metrics_of_evaluation(&usual[1], &run_stats.best, &setup);
    for (const Metrics *list = usual; list < usual + 2; list++)
        for (const Metric *f = list->items; f < list->items + list->count; f++) {
            char *name = named.metrics[0];
            text_copy(run_stats.train_metric_names[0], TRAIN_METRIC_NAME_SIZE, f->name);
            text_copy(name, SPACES_NAME_SIZE, f->name + 5 * text_starts_with(f->name, "mean_"));
            if (text_ends_with(name, "_mean")) name[strlen(name) - 5] = '\0';
            metrics_of_training(&metrics, &run_stats, &run_stats.run, &clashing);
            assert_distinct(&metrics);
            metrics_of_evaluation(&metrics, &run_stats.best, &clashing);
            assert_distinct(&metrics);
        }
}

TEST(a_full_disk_is_named_and_leaves_only_whole_lines) {
    Report *report = open_report();
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_true(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, usual.rlim_max}) == 0);
    Error err = {0};
    RoundResult result = {.version = 1};
    while (result.version < 100 && report_round(report, &result, no_episodes, &err))
        result.version++;
    CHECK(setrlimit(RLIMIT_FSIZE, &usual) == 0);
    report_close(report);

    assert_contains(err.text, "run/metrics.jsonl: File too large");
    json_t *lines = read_lines("metrics.jsonl");
    assert_int_equal(json_array_size(lines), result.version / 2 - 1);
    json_decref(lines);
}

TEST(episodes_that_do_not_fit_are_mentioned_once_and_stop_nothing) {
    static const float episodes[100][WIDTH];
    const Segment segments[SHARDS] = {{.header.episode_count = 100, .episodes = episodes[0]}};
    Report *report = open_report();
    struct rlimit usual;
    CHECK(getrlimit(RLIMIT_FSIZE, &usual) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    int saved = overhear_begin();
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){12000, usual.rlim_max}) == 0);
    for (int round = 1; round <= 4; round++) add_round(report, round, 0, 0, segments);
    CHECK(setrlimit(RLIMIT_FSIZE, &usual) == 0);
    assert_int_equal(occurrences(overhear_end(saved), "episodes.jsonl: File too large"), 1);
    add_round(report, 5, 0, 0, segments);
    report_close(report);
    json_t *lines = read_lines("episodes.jsonl");
    assert_int_equal(json_array_size(lines), 200);
    assert_close(number(json_array_get(lines, 100), "episode"), 401, 0);
    json_decref(lines);
}

TEST(a_missing_directory_is_named) {
    folder = *test_folder(scratch_path("missing").text);
    assert_int_equal(rmdir(folder.path.text), 0);
    Error err;
    assert_null(report_open(&setup, &err));
    assert_contains(err.text, "missing/metrics.jsonl: No such file");
}

TEST(a_jsonl_log_goes_on_from_its_offset) {
    report_close(open_report());
    Path path = path_join(directory.text, "metrics.jsonl");
    const char before[] = "{\"n\": 1}\n{\"n\": 2}\n{\"n";
    Error err;
    assert_ok(file_write(path.text, before, strlen(before), &err), err);
    JsonlLog jsonl;
    int64_t bytes = 9;
    assert_ok(jsonl_log_open(&jsonl, &folder, "metrics.jsonl", &bytes, &err), err);
    assert_ok(jsonl_log_append(&jsonl, json_pack("{si}", "n", 7), &err), err);
    jsonl_log_close(&jsonl);
    assert_int_equal(bytes, 18);
    json_t *lines = read_lines("metrics.jsonl");
    assert_close(number(json_array_get(lines, 1), "n"), 7, 0);
    json_decref(lines);

    assert_int_equal(truncate(path.text, 14), 0); // within the second line
    assert_ok(jsonl_log_open(&jsonl, &folder, "metrics.jsonl", &bytes, &err), err);
    jsonl_log_close(&jsonl);
    assert_int_equal(bytes, 9);
    lines = read_lines("metrics.jsonl");
    assert_int_equal(json_array_size(lines), 1);
    json_decref(lines);
}

TEST(recent_rates_leave_out_the_round_under_way_until_it_is_overdue) {
    Report *report = open_report();
    host_sleep(0.05);
    add_round(report, 1, 0, 0, no_episodes);
    double round = report_recent(report)->seconds;
    for (double since = 0; since < 2.5 * round; host_sleep(0.005)) {
        report_waited(report, WAIT_SEGMENTS, 0);
        since = report_run_stats(report)->run.seconds - round;
        if (since < 1.9 * round) assert_true(report_recent(report)->seconds == round);
    }
    assert_true(report_recent(report)->seconds > 3 * round);
    report_close(report);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recent_rates_leave_out_the_round_under_way_until_it_is_overdue),
        cmocka_unit_test(lines_follow_the_round_number_and_train_metrics_are_means_over_updates),
        cmocka_unit_test(means_are_of_the_last_hundred_episodes_in_shard_order),
        cmocka_unit_test(each_episode_has_a_line_and_a_resume_takes_back_the_later_ones),
        cmocka_unit_test(
            each_doubling_of_the_episodes_adds_as_many_lines_and_favours_no_environment),
        cmocka_unit_test(the_recent_return_is_of_the_last_tenth_of_the_steps),
        cmocka_unit_test(the_warm_up_has_no_say_in_the_advice),
        cmocka_unit_test(the_summary_keeps_the_best_evaluation_and_not_the_latest),
        cmocka_unit_test(a_single_cut_episode_has_no_standard_error_and_is_counted),
        cmocka_unit_test(with_no_max_steps_only_an_episode_of_the_usual_limit_is_cut),
        cmocka_unit_test(lost_episodes_are_said_once_and_kept_in_the_summary),
        cmocka_unit_test(a_run_of_one_round_knows_its_limit_after_the_actors_have_left),
        cmocka_unit_test(no_metric_or_train_metric_can_take_the_name_of_another),
        cmocka_unit_test(a_full_disk_is_named_and_leaves_only_whole_lines),
        cmocka_unit_test(episodes_that_do_not_fit_are_mentioned_once_and_stop_nothing),
        cmocka_unit_test(a_missing_directory_is_named),
        cmocka_unit_test(a_jsonl_log_goes_on_from_its_offset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
