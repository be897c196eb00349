// Files as an older or a newer Rondo would have left them, forged from those of 0.1.0.
#include "common/base/version.h"
#include "learner/checkpoint/checkpoint_store.h"
#include "tests/compatibility/releases.h"

#define RUNS RELEASES "/0.1.0/runs/"
#define STATE "checkpoint/state-000002"

static Error err;

static void copy_run(const char *name, const char *copy) {
    run_expecting(0, "cp -r '" RUNS "%s' %s", name, copy);
}

static void forget_setting(Config *config, const char *key) {
    Config rest = {0};
    assert_non_null(config_get(config, key));
    for (const ConfigEntry *entry = config->entries;
         entry && entry < config->entries + config->count; entry++)
        if (!text_equal(entry->key, key)) config_set(&rest, entry->key, entry->value, "");
    config_free(config);
    *config = rest;
}

static void rewrite(const char *run, void (*change)(Snapshot *, Description *)) {
    CheckpointStore store;
    Snapshot snapshot;
    Description description;
    Buffer file = {0};
    assert_ok(checkpoint_store_open(&store, test_folder(scratch_path(run).text), &err) &&
                  checkpoint_store_read(&snapshot, &store, store.serials[0], &err) ==
                      ENVELOPE_INTACT &&
                  description_decode(&description, snapshot.description, &err),
              err);
    change(&snapshot, &description);
    blob_release(&snapshot.description);
    snapshot.description = description_encode(&description);
    snapshot_encode(&file, &snapshot);
    assert_ok(file_write(run_file(run, STATE).text, file.data, file.size, &err), err);
    buffer_free(&file);
    description_free(&description);
    snapshot_free(&snapshot);
}

static void forget_three_settings(Snapshot *snapshot, Description *description) {
    forget_setting(&snapshot->settings, "run.tf32");
    forget_setting(&snapshot->settings, "algo.clip_norm");
    forget_setting(&snapshot->settings, "env.walls");
    forget_setting(&description->env, "env.walls");
}

TEST(a_setting_that_came_later_takes_its_default) {
    copy_run("dqn-snake", "older");
    copy_run("dqn-snake", "same");
    rewrite("older", forget_three_settings);
    run_expecting(0, "rondo train --run-dir older run.steps=1024");
    run_expecting(0, "rondo train --run-dir same run.steps=1024");
    assert_same_run("older", "same");
    run_expecting(0, "diff older/config.ini same/config.ini");
}

static void play_otherwise(Snapshot *snapshot, Description *description) {
    (void)snapshot;
    description->fingerprint += 2;
    text_copy(description->rondo, sizeof description->rondo, "0.0.9");
}

static void play_otherwise_in_this_version(Snapshot *snapshot, Description *description) {
    play_otherwise(snapshot, description);
    text_copy(description->rondo, sizeof description->rondo, RONDO_VERSION);
}

TEST(within_one_version_other_arithmetic_is_refused) {
    copy_run("dqn-cartpole", "miscompiled");
    rewrite("miscompiled", play_otherwise_in_this_version);
    assert_contains(
        run_expecting(EXIT_BAD_INPUT, "rondo train --run-dir miscompiled run.steps=512"),
        "seeded rollout");
}

TEST(a_built_in_environment_may_have_been_corrected) {
    copy_run("dqn-cartpole", "corrected");
    rewrite("corrected", play_otherwise);
    assert_contains(run_expecting(0, "rondo train --run-dir corrected run.steps=512"),
                    "cartpole does not play bit for bit as in the Rondo that saved this run");
    assert_true(summary_number("corrected", "steps") == 512);
}

TEST(a_plugin_may_not_have_changed) {
    copy_run("dqn-plugin", "changed");
    rewrite("changed", play_otherwise);
    assert_contains(run_expecting(EXIT_BAD_INPUT, "rondo train --run-dir changed --allow-env '%s'",
                                  released_plugin(RUNS, "frozen", "catch").text),
                    "seeded rollout");
}

// The older checkpoint is whole, but falling back to it would lose the newer one's training.
TEST(a_newer_checkpoint_is_refused_and_left_alone) {
    copy_run("dqn-snake", "newer");
    Buffer file = {0};
    assert_ok(file_read(&file, run_file("newer", STATE).text, 1 << 20, &err), err);
    file.data[8] = CHECKPOINT_FORMAT + 1;
    file.size -= sizeof(uint64_t);
    envelope_end(&file);
    Path path = run_file("newer", "checkpoint/state-000003");
    assert_ok(file_write(path.text, file.data, file.size, &err), err);
    buffer_free(&file);
    run_expecting(0, "cp -r newer before");
    const char *said = run_expecting(EXIT_BAD_INPUT, "rondo train --run-dir newer run.steps=1024");
    assert_contains(said, "state-000003: it has format");
    assert_contains(said, "use a newer one");
    run_expecting(0, "diff -r newer before");
}

TEST(a_newer_policy_is_refused) {
    run_expecting(0, "cp '" RUNS "dqn-snake/best.safetensors' .");
    run_expecting(0, "LC_ALL=C sed -i 's/\"rondo.format\":\"1\"/\"rondo.format\":\"9\"/' "
                     "best.safetensors");
    assert_contains(run_expecting(EXIT_BAD_INPUT, "rondo eval best.safetensors"),
                    "format '9' and needs a newer Rondo");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_setting_that_came_later_takes_its_default),
        cmocka_unit_test(within_one_version_other_arithmetic_is_refused),
        cmocka_unit_test(a_built_in_environment_may_have_been_corrected),
        cmocka_unit_test(a_plugin_may_not_have_changed),
        cmocka_unit_test(a_newer_checkpoint_is_refused_and_left_alone),
        cmocka_unit_test(a_newer_policy_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
