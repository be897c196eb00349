// What any release stored opens whole: checkpoints, policies, configs and keys.
#include <stdlib.h>

#include "common/nn/adam.h"
#include "common/policy/policy_file.h"
#include "common/wire/keys.h"
#include "learner/replay/sum_tree.h"
#include "learner/report/figures.h"
#include "learner/resume.h"
#include "tests/compatibility/releases.h"
#include "tests/support/training.h"

// Another build rounds differently, and the files have seven digits.
static const double TOLERANCE = 1e-3;
static Error err;

static json_t *load_json(const char *directory, const char *name) {
    json_t *json = json_load_file(path_join(directory, name).text, 0, NULL);
    if (!json) fail_msg("cannot read %s in %s", name, directory);
    return json;
}

static json_t *load_expected(const char *run, const char *kind) {
    char name[128];
    text_format(name, sizeof name, "../../expected/%s.%s.json", path_name(run), kind);
    return load_json(run, name);
}

static void assert_figure(const char *run, const char *key, double value, const json_t *expected) {
    double wanted = number_in(expected, key);
    if (!(fabs(value - wanted) <= TOLERANCE * (1e-2 + fabs(wanted))))
        fail_msg("%s: %s is %.7g, and was %.7g", run, key, value, wanted);
}

static void assert_keys_remain(const char *run, json_t *then, const json_t *now) {
    const char *key;
    json_t *value;
    json_object_foreach(then, key, value) {
        if (!json_object_get(now, key)) fail_msg("%s: the key %s is gone", run, key);
        assert_keys_remain(run, value, json_object_get(now, key));
    }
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

// Saving again gives the stored bytes, so nothing was dropped on the way in.
static void assert_saves_alike(Trainer *trainer, Resume *resume) {
    Buffer again = {0}, stored = {0};
    state_save(trainer_state(trainer), &again);
    assert_int_equal(again.size, resume->snapshot.trainer.size);
    assert_memory_equal(again.data, resume->snapshot.trainer.data, again.size);

    Layer *layer = &resume->snapshot.layers.items[resume->snapshot.layers.count - 1];
    Path path = chunk_path(resume->vault.directory.text, layer->serial, 0);
    assert_ok(file_read(&stored, path.text, 1 << 20, &err), err);
    chunk_copy(&again, layer, 0, trainer_replay(trainer));
    assert_int_equal(again.size, stored.size);
    assert_memory_equal(again.data + 16, stored.data + 16, stored.size - SEAL_BYTES);
    buffer_free(&again);
    buffer_free(&stored);
}

static void assert_ledger_gives_summary(const Ledger *ledger, const ReportSetup *setup,
                                        const char *run) {
    json_t *summary = load_json(run, "summary.json");
    Figures figures;
    figures_of_training(&figures, ledger, &ledger->run, setup);
    for (const Figure *f = figures.items; f < figures.items + figures.count; f++)
        if (json_is_number(json_object_get(summary, f->name)) && !strstr(f->name, "second") &&
            !text_equal(f->name, "learner_busy") && !text_equal(f->name, "rss_mb"))
            assert_figure(run, f->name, f->value, summary);
    json_decref(summary);
}

static void check_restores(const char *run) {
    Resume resume = {0};
    Experiment experiment;
    const Snapshot *snapshot = &resume.snapshot;
    assert_ok(resume_find(&resume, run, &err) && resume.found, err);
    assert_ok(experiment_resume(&experiment, &(Arguments){0}, &snapshot->settings, 0, &err), err);
    Device *device = test_device();
    const Spaces *spaces = &resume.description.spaces;
    Trainer *trainer = trainer_new(experiment.algorithm, experiment.algorithm_config,
                                   &experiment.shape, spaces, device, &err);
    assert_ok(trainer && resume_restore(&resume, trainer, &experiment.shape, &err), err);

    assert_holds_policy(trainer, run);
    assert_saves_alike(trainer, &resume);
    ReportSetup setup = {.spaces = spaces, .head = trainer_policy(trainer)->head};
    assert_ledger_gives_summary(&snapshot->ledger, &setup, run);
    assert_true(snapshot->ledger.best.exists && snapshot->contest.best.weights);
    assert_close(snapshot->ledger.best.means[EPISODE_RETURN], snapshot->contest.best_return, 1e-6);
    trainer_free(trainer);
    device->close(device);
    experiment_free(&experiment);
    resume_free(&resume);
}

TEST(a_checkpoint_comes_back_whole) { for_each_released("runs/*", check_restores); }

#define ASSERT_LIES_AT(type, member, offset, bytes)        \
    do {                                                   \
        assert_int_equal(offsetof(type, member), offset);  \
        assert_int_equal(sizeof((type){0}.member), bytes); \
    } while (0)

// These are stored as they lie in memory, and would load without complaint if members changed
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
static void assert_journal_goes_on(const char *run, const char *name) {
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

static void check_extends(const char *run) {
    json_t *later = load_expected(run, "later");
    run_expecting(0, "sh -c 'rm -rf stored copy && cp -r \"$0\" stored && cp -r stored copy' '%s'",
                  run);
    run_expecting(0, "rondo train --run-dir copy run.steps=%.0f --allow-env '%s'",
                  number_in(later, "steps"), released_plugin(run, "frozen", "catch").text);
    json_t *summary = load_json(scratch_path("copy").text, "summary.json");
    assert_true(number_in(later, "episodes") > summary_number("stored", "episodes"));
    static const char *const keys[] = {"steps", "updates", "episodes", "return_mean",
                                       "length_mean"};
    for (int i = 0; i < COUNT_OF(keys); i++)
        assert_figure(run, keys[i], number_in(summary, keys[i]), later);
    assert_keys_remain(run, later, summary);
    for (int i = 0; i < JOURNAL_KINDS; i++) assert_journal_goes_on(run, journal_names[i]);
    json_decref(summary);
    json_decref(later);
}

TEST(a_run_goes_on_in_the_middle_of_its_episodes) { for_each_released("runs/*", check_extends); }

static void check_scores(const char *run) {
    const char *said =
        run_expecting(0, "rondo eval '%s' --episodes 8 --max-steps 200 --json --allow-env '%s'",
                      run, released_plugin(run, "frozen", "catch").text);
    json_t *then = load_expected(run, "scores"), *now = json_loads(said, 0, NULL);
    static const char *const keys[] = {"steps", "mean_return", "min_return", "mean_length"};
    for (int i = 0; i < COUNT_OF(keys); i++)
        assert_figure(run, keys[i], number_in(now, keys[i]), then);
    assert_keys_remain(run, then, now);
    json_decref(then);
    json_decref(now);
}

TEST(a_policy_scores_as_it_did) { for_each_released("runs/*", check_scores); }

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
    for (const ConfigEntry *entry = named.entries; entry < named.entries + named.count; entry++) {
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
        cmocka_unit_test(a_config_means_what_it_did),
        cmocka_unit_test(keys_load),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
