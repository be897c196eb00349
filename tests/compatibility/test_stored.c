// What any release stored opens whole: checkpoints, policies, configs and keys.
#include <stdlib.h>

#include "common/optim/adam.h"
#include "common/policy/policy_file.h"
#include "common/wire/keys.h"
#include "learner/replay/sum_tree.h"
#include "learner/report/metrics.h"
#include "tests/compatibility/expected.h"
#include "tests/compatibility/resumed.h"

static Error err;

// The word that tells a run where its candles are now, if it has any.
static Path data_word(const char *run) {
    Config config = {0};
    Path word = {""};
    assert_ok(config_load(&config, path_join(run, "config.ini").text, &err), err);
    const char *data = config_get(&config, "env.data");
    if (data && data[0])
        assert_true(text_format(word.text, PATH_MAX, "'env.data=%s/../../prices.csv'", run));
    config_free(&config);
    return word;
}

// Restoring, seen from inside ---------------------------------------------------------------------

static void assert_holds_policy(Trainer *trainer, const char *run) {
    PolicyFile file;
    RoundResult now;
    assert_ok(policy_file_read(&file, path_join(run, "policy.safetensors").text, &err), err);
    assert_ok(trainer_current(trainer, &now, &err), err);
    assert_true(now.updates > 0);
    assert_int_equal(policy_weight_count(&file.spec), policy_weight_count(trainer_policy(trainer)));
    assert_memory_equal(now.weights, file.weights,
                        (size_t)policy_weight_count(&file.spec) * sizeof(float));
    policy_file_free(&file);
}

// Saving again gives what was read, so nothing was dropped on the way in.
static void assert_saves_alike(Trainer *trainer, Resume *resume) {
    Buffer again = {0}, stored = {0};
    state_save(trainer_state(trainer), &again);
    assert_int_equal(again.size, resume->snapshot.trainer.size);
    assert_memory_equal(again.data, resume->snapshot.trainer.data, again.size);

    ReplayDelta *delta = &resume->snapshot.deltas.items[resume->snapshot.deltas.count - 1];
    Path path = folder_path(&resume->store.run, chunk_name(delta->serial, 0).text);
    assert_ok(file_read(&stored, path.text, 1 << 20, &err), err);
    chunk_copy(&again, delta, 0, trainer_replay(trainer));
    assert_int_equal(again.size, stored.size);
    assert_memory_equal(again.data + 16, stored.data + 16, stored.size - ENVELOPE_BYTES);
    buffer_free(&again);
    buffer_free(&stored);
}

// The same for the rest, such as self-play's pool, unless the file had to be converted.
static void assert_encodes_alike(const Snapshot *snapshot, const char *run) {
    Buffer again = {0}, stored = {0};
    assert_ok(file_read(&stored, path_join(run, "checkpoint/state-000002").text, 1 << 20, &err),
              err);
    if (stored.data[8] == CHECKPOINT_FORMAT) {
        snapshot_encode(&again, snapshot);
        assert_int_equal(again.size, stored.size);
        assert_memory_equal(again.data, stored.data, stored.size);
    }
    buffer_free(&again);
    buffer_free(&stored);
}

static void assert_run_stats_gives_summary(const RunStats *run_stats, const ReportSetup *setup,
                                           const char *run) {
    json_t *summary = load_json(run, "summary.json");
    Metrics metrics;
    metrics_of_training(&metrics, run_stats, &run_stats->run, setup);
    for (const Metric *f = metrics.items; f < metrics.items + metrics.count; f++)
        if (json_is_number(json_object_get(summary, f->name)) && !strstr(f->name, "second") &&
            !text_equal(f->name, "learner_busy") && !text_equal(f->name, "rss_mb"))
            assert_metric(run, f->name, f->value, summary);
    json_decref(summary);
}

static void check_restores(const char *run) {
    Resumed resumed;
    resumed_open(&resumed, run);
    Trainer *trainer = resumed.trainer;
    const Snapshot *snapshot = &resumed.resume.snapshot;
    const Spaces *spaces = &resumed.resume.description.spaces;
    assert_holds_policy(trainer, run);
    assert_saves_alike(trainer, &resumed.resume);
    assert_encodes_alike(snapshot, run);
    ReportSetup setup = {.spaces = spaces, .head = trainer_policy(trainer)->head};
    assert_run_stats_gives_summary(&snapshot->run_stats, &setup, run);
    assert_true(snapshot->run_stats.best.exists && snapshot->best_policy.best.weights);
    assert_close(snapshot->run_stats.best.means[EPISODE_RETURN], snapshot->best_policy.best_return,
                 1e-6);
    resumed_close(&resumed);
}

TEST(a_checkpoint_comes_back_whole) { for_each_released("runs/*", check_restores); }

#define ASSERT_LIES_AT(type, field, offset, bytes)        \
    do {                                                  \
        assert_int_equal(offsetof(type, field), offset);  \
        assert_int_equal(sizeof((type){0}.field), bytes); \
    } while (0)

// These are stored as they lie in memory, and would load without complaint if fields changed
// places.
TEST(raw_structs_keep_their_layout) {
    ASSERT_LIES_AT(AdamScalars, mean_correction, 0, 8);
    ASSERT_LIES_AT(AdamScalars, variance_correction, 8, 8);
    ASSERT_LIES_AT(AdamScalars, rate, 16, 4);
    ASSERT_LIES_AT(StreamTail, kind, 0, 2);
    ASSERT_LIES_AT(StreamTail, next_age, 2, 2);
    ASSERT_LIES_AT(RecordHeader, reward, 0, 4);
    ASSERT_LIES_AT(RecordHeader, log_prob, 4, 4);
    ASSERT_LIES_AT(RecordHeader, stream, 8, 2);
    ASSERT_LIES_AT(RecordHeader, age, 10, 2);
    ASSERT_LIES_AT(RecordHeader, kind, 12, 4);
    const int kinds[] = {RECORD_HISTORY, RECORD_FIRST, RECORD_MIDDLE, RECORD_TERMINAL,
                         RECORD_TRUNCATED};
    for (int i = 0; i < COUNT_OF(kinds); i++) assert_int_equal(kinds[i], i);
    assert_int_equal(TREE_FAN, 16);
}

// As a user sees it -------------------------------------------------------------------------------

// The lines from before the checkpoint stay. The last stored one came after it, and is replaced.
static void assert_jsonl_log_goes_on(const char *run, const char *name) {
    json_t *then = json_lines("stored", name), *now = json_lines("copy", name);
    size_t kept = json_array_size(then) - 1, count = json_array_size(now);
    assert_true(kept > 0 && count > kept);
    for (size_t i = 0; i < kept; i++)
        assert_true(json_equal(json_array_get(then, i), json_array_get(now, i)));
    for (size_t i = 1; i < count; i++)
        assert_true(number_in(json_array_get(now, i), "steps") >
                    number_in(json_array_get(now, i - 1), "steps"));
    assert_keys_remain(run, json_array_get(then, kept), json_array_get(now, count - 1));
    json_decref(then);
    json_decref(now);
}

// 0.1.0 stored no episodes.
static void assert_episodes_go_on(void) {
    json_t *then = json_lines("stored", "episodes.jsonl");
    json_t *now = json_lines("copy", "episodes.jsonl");
    for (size_t i = 0; i < json_array_size(then); i++)
        assert_true(json_equal(json_array_get(then, i), json_array_get(now, i)));
    const json_t *last = json_array_get(now, json_array_size(now) - 1);
    assert_true(number_in(last, "episode") == summary_number("copy", "episodes"));
    if (json_array_size(then) > 0) assert_true(number_in(last, "episode") == json_array_size(now));
    json_decref(then);
    json_decref(now);
}

static void check_extends(const char *run) {
    json_t *later = load_expected(run, "later");
    copy_twice(run);
    run_expecting(0, "rondo train --run-dir copy run.steps=%.0f --allow-env '%s' %s",
                  number_in(later, "steps"), released_plugin(run, "frozen", "catch").text,
                  data_word(run).text);
    assert_went_on(run, "copy", later);
    for (int i = 0; i < JSONL_LOG_KINDS; i++) assert_jsonl_log_goes_on(run, jsonl_log_names[i]);
    assert_episodes_go_on();
    json_decref(later);
}

TEST(a_run_goes_on_in_the_middle_of_its_episodes) { for_each_released("runs/*", check_extends); }

// 0.1.0 ignored --max-steps for a trading policy, and so stored the score of the whole span.
static void check_scores(const char *run) {
    const char *cut = text_ends_with(run, "-trading") ? "" : "--max-steps 200";
    const char *said =
        run_expecting(0, "rondo eval '%s' --episodes 8 %s --json --allow-env '%s' %s", run, cut,
                      released_plugin(run, "frozen", "catch").text, data_word(run).text);
    json_t *then = load_expected(run, "scores"), *now = json_loads(said, 0, NULL);
    static const char *const keys[] = {"steps", "mean_return", "min_return", "mean_length"};
    for (int i = 0; i < COUNT_OF(keys); i++)
        assert_metric(run, keys[i], number_in(now, keys[i]), then);
    assert_keys_remain(run, then, now);
    json_decref(then);
    json_decref(now);
}

TEST(a_policy_scores_as_it_did) { for_each_released("runs/*", check_scores); }

static void check_snapshots(const char *folder) {
    copy_twice(path_parent(folder).text);
    run_expecting(0, "rondo train --run-dir copy run.steps=576");
    run_expecting(0, "rm copy/snapshots/000000000576.safetensors");
    run_expecting(0, "diff -r stored/snapshots copy/snapshots");
    assert_true(eval_number("copy/snapshots/000000000192.safetensors --episodes 1 --max-steps 9",
                            "steps") == 192);
}

TEST(snapshots_stay_and_gain_one) {
    for_each_released_since("0.2.0", "runs/*/snapshots", check_snapshots);
}

// Each setting that `file` names must come to what it came to in `resolved`.
static void assert_means_the_same(char *file, const char *resolved) {
    Config named = {0}, then = {0}, now = {0};
    Experiment experiment;
    Arguments arguments;
    assert_ok(config_load(&named, file, &err) && config_load(&then, resolved, &err), err);
    assert_ok(options_parse(&arguments, &(Command){.name = "test", .usage = "FILE"}, 2,
                            (char *[]){"test", file}, &err) &&
                  experiment_load(&experiment, &arguments, &err),
              err);
    experiment_resolve(&now, &experiment, &experiment.env);
    for (const ConfigEntry *entry = named.entries; entry && entry < named.entries + named.count;
         entry++) {
        assert_non_null(config_get(&now, entry->key));
        assert_string_equal(config_get(&now, entry->key), config_get(&then, entry->key));
    }
    experiment_free(&experiment);
    config_free(&named);
    config_free(&then);
    config_free(&now);
}

static void check_resolved_config(const char *run) {
    Path file = path_join(run, "config.ini");
    assert_means_the_same(file.text, file.text);
}

static void check_config_by_hand(const char *resolved) {
    Path file = path_join(path_parent(resolved).text, "by-hand.ini");
    assert_means_the_same(file.text, resolved);
    run_expecting(0, "rm -rf by-hand resolved");
    run_expecting(0, "rondo train '%s' --run-dir by-hand", file.text);
    run_expecting(0, "rondo train '%s' --run-dir resolved", resolved);
    assert_true(summary_number("by-hand", "steps") == summary_number("resolved", "steps"));
}

TEST(a_config_means_what_it_did) {
    for_each_released("runs/*", check_resolved_config);
    for_each_released("by-hand.resolved.ini", check_config_by_hand);
}

static void write_text(const char *name, const char *text) {
    assert_ok(file_write(scratch_path(name).text, text, strlen(text), &err), err);
}

// Key files as 0.1.0 wrote them, with made-up keys.
TEST(keys_load) {
#define FOUR_TIMES(text) text text text text
    write_text("actor.key", "secret-" FOUR_TIMES("0123456789abcdef") "\n");
    write_text("learner.pub", "# a comment\n" FOUR_TIMES("fedcba9876543210") " a name\n");
    run_expecting(0, "chmod 600 actor.key");
    Keys keys;
    assert_ok(keys_load_actor(&keys, scratch_path("").text, &err), err);
    assert_memory_equal(keys.own.secret.bytes, FOUR_TIMES("\x01\x23\x45\x67\x89\xab\xcd\xef"), 32);
    assert_memory_equal(keys.learner.bytes, FOUR_TIMES("\xfe\xdc\xba\x98\x76\x54\x32\x10"), 32);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_checkpoint_comes_back_whole),
        cmocka_unit_test(raw_structs_keep_their_layout),
        cmocka_unit_test(a_run_goes_on_in_the_middle_of_its_episodes),
        cmocka_unit_test(a_policy_scores_as_it_did),
        cmocka_unit_test(snapshots_stay_and_gain_one),
        cmocka_unit_test(a_config_means_what_it_did),
        cmocka_unit_test(keys_load),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
