// Keywords, wrappers, masks and observations of Python environments. adaptations.py has the checks
// that need no run, and the environments.
#include "common/config/env_keywords.h"
#include "common/policy/handshake.h"
#include "common/policy/policy_file.h"
#include "learner/checkpoint/checkpoint_store.h"
#include "tests/support/policies.h"
#include "tests/support/probe.h"

#define TRAIN "rondo train " SHORT_RUN " run.shards=1 run.steps=128 env.name=gym:adaptations:"

static Error err;

static int copy_module(void **state) {
    (void)state;
    run_expecting(0, "cp '" SOURCE_DIR "/tests/python/adaptations.py' .");
    return 0;
}

static const char *config_of(const char *run) { return run_expecting(0, "cat %s/config.ini", run); }

TEST(the_bridge_by_itself) {
    assert_contains(run_expecting(0, "python3 '" SOURCE_DIR "/tests/python/adaptations.py'"),
                    "check_odd_results");
}

TEST(a_keyword_keeps_its_capitals_from_a_file_to_a_resume) {
    run_expecting(0, "sh -c 'echo env.topGear=3 >gears.ini'");
    run_expecting(0, TRAIN "geared gears.ini --run-dir geared");
    assert_contains(config_of("geared"), "topGear = 3");
    run_expecting(0, "rondo train --run-dir geared run.steps=256");
    run_expecting(0, "rondo eval geared --episodes 1 --allow-env gym:adaptations:geared");
    assert_contains(run_expecting(2, TRAIN "geared env.N=1 env.n=2"), "differ only in letter case");
}

TEST(the_learner_does_the_work_of_normalizing_wrappers) {
    run_expecting(0, TRAIN "as_in_cleanrl --run-dir wrapped");
    run_expecting(0, TRAIN "as_in_cleanrl --run-dir wrapped run.steps=256 run.horizon=128");
    run_expecting(0, TRAIN "stacked_meter --run-dir bare run.steps=256 run.horizon=128 "
                           "algo.normalize_observations=true algo.normalize_rewards=true");
    assert_true(tensors_hash("wrapped", "policy.safetensors") ==
                tensors_hash("bare", "policy.safetensors"));
    assert_true(summary_number("wrapped", "return_mean") == summary_number("bare", "return_mean"));
    assert_contains(run_expecting(2, TRAIN "as_in_cleanrl algo.normalize_rewards=false"),
                    "the statistics of NormalizeReward");
}

TEST(training_on_clipped_rewards_reports_true_returns) {
    run_expecting(0, TRAIN "clipped --run-dir clipped");
    assert_true(summary_number("clipped", "return_mean") >= 200);
}

TEST(named_wrappers_need_permission_and_their_source_is_recorded) {
#define WRAPPERS "'env.wrappers=mine.wrap.Stack(2)'"
    run_expecting(0, "mkdir -p mine other/mine");
    run_expecting(0, "sh -c 'echo from gymnasium.wrappers import FrameStackObservation as Stack "
                     ">mine/wrap.py'");
    run_expecting(0, "rondo train " SHORT_RUN
                     " run.shards=1 run.steps=128 env.name=gym:CartPole-v1 " WRAPPERS
                     " --run-dir named");
    assert_contains(run_expecting(2, ELSEWHERE "rondo eval named"), "add --allow-env " WRAPPERS);
    assert_contains(run_expecting(2, "env -C other rondo eval ../named"),
                    "add --allow-env " WRAPPERS);
    run_expecting(0, "sh -c 'echo x = 1 >>mine/wrap.py'");
    assert_contains(run_expecting(2, "rondo eval named"), "the module mine.wrap has other source");
}

// 0.1.0 wrote no env.rondo_conversions.
static void make_original(const char *run) {
    PolicyFile policy;
    Path path = run_file(run, "policy.safetensors");
    assert_ok(policy_file_read(&policy, path.text, &err), err);
    config_remove(&policy.env, CONVERSIONS_KEY);
    assert_ok(policy_file_write(&policy, path.text, &err), err);
    policy_file_free(&policy);

    CheckpointStore store;
    Snapshot snapshot;
    Description description;
    Buffer file = {0};
    assert_ok(checkpoint_store_open(&store, test_folder(scratch_path(run).text), &err) &&
                  checkpoint_store_read(&snapshot, &store, store.serials[0], &err) ==
                      ENVELOPE_INTACT &&
                  description_decode(&description, snapshot.description, &err),
              err);
    config_remove(&snapshot.settings, CONVERSIONS_KEY);
    config_remove(&description.env, CONVERSIONS_KEY);
    blob_release(&snapshot.description);
    snapshot.description = description_encode(&description);
    snapshot_encode(&file, &snapshot);
    path = run_file(run, checkpoint_store_state_name(store.serials[0]).text);
    assert_ok(file_write(path.text, file.data, file.size, &err), err);
    buffer_free(&file);
    description_free(&description);
    snapshot_free(&snapshot);
}

TEST(stacked_codes_get_convolutions_and_normalization_but_not_in_an_old_run) {
#define STACKED TRAIN "stacked snake eval.episodes=0" // a preset that does not normalize
    run_expecting(0, STACKED " --run-dir new");
    assert_contains(config_of("new"), "conv 16x3");
    assert_contains(config_of("new"), "normalize_observations = true");
    run_expecting(0, STACKED " env.rondo_conversions=1 --run-dir old");
    assert_contains(config_of("old"), "encoder = none");
    assert_contains(config_of("old"), "normalize_observations = false");
    make_original("old");
    run_expecting(
        0,
        "rondo eval old --latest --episodes 1 --max-steps 5 --allow-env gym:adaptations:stacked");
    run_expecting(0, STACKED " --run-dir old run.steps=256");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_bridge_by_itself),
        cmocka_unit_test(a_keyword_keeps_its_capitals_from_a_file_to_a_resume),
        cmocka_unit_test(the_learner_does_the_work_of_normalizing_wrappers),
        cmocka_unit_test(training_on_clipped_rewards_reports_true_returns),
        cmocka_unit_test(named_wrappers_need_permission_and_their_source_is_recorded),
        cmocka_unit_test(stacked_codes_get_convolutions_and_normalization_but_not_in_an_old_run),
    };
    return cmocka_run_group_tests(tests, copy_module, NULL);
}
