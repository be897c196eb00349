// rondo sweep
#include <signal.h>
#include <stdlib.h>

#include "tests/support/probe.h"
#include "tools/sweep/sweep.h"

#define SMALL                                                                            \
    "run.steps=768 run.shards=1 run.envs=4 run.rollout=32 run.device=cpu algo.epochs=2 " \
    "algo.batch=64 net.hidden=8 eval.every=128 eval.episodes=2 eval.max_steps=60 "
// With these, a high learning rate diverges.
#define FRAGILE                                                          \
    "algo.clip_norm=0 algo.normalize_rewards=false net.activation=relu " \
    "net.hidden=8,8,8,8,8,8,8,8,8,8 algo.reward_scale=1e9 "
#define SWEEP                                                     \
    "rondo sweep ppo " SMALL FRAGILE "--tune algo.lr=log:1e-4:3 " \
    "--lag 3 --seeds 2 --keep 2 "
#define TRIALS "--trials 16 "
#define GRID "rondo sweep ppo " SMALL "--grid --seeds 0 "
#define TRADING                                                                            \
    "rondo sweep ppo env.name=trading env.candles=2000 env.window=4 env.episode=20 " SMALL \
    "--grid --seeds 0 "

static int sweep_reference(void **state) {
    (void)state;
    assert_contains(run_expecting(0, SWEEP TRIALS "--jobs 1 --run-dir calm"), "--seeds 4 or more");
    return 0;
}

static Sweep *read_sweep(const char *directory) {
    static Sweep sweep;
    Error err;
    sweep_free(&sweep);
    if (directory) assert_ok(sweep_read(&sweep, scratch_path(directory).text, &err), err);
    return &sweep;
}

static int free_sweep(void **state) {
    (void)state;
    read_sweep(NULL);
    return 0;
}

static void assert_same_sweep(const char *one, const char *other) {
    static const char *const files[] = {"trials.jsonl", "best.ini", "result.json"};
    for (int i = 0; i < COUNT_OF(files); i++)
        run_expecting(0, "diff %s/%s %s/%s", one, files[i], other, files[i]);
}

static int count_lines(const char *directory, const char *name) {
    json_t *lines = json_lines(directory, name);
    int count = (int)json_array_size(lines);
    json_decref(lines);
    return count;
}

// Kills a job, or its learner, if there is one just now.
static void kill_a_trial(const Process *sweep, bool only_learner) {
    pid_t pid;
    if (!process_children(sweep, "rondo", &pid, 1)) return;
    if (!only_learner || process_children(&(Process){.pid = pid}, "learner", &pid, 1))
        (void)kill(pid, SIGKILL);
}

TEST(four_jobs_an_extension_and_kills_change_nothing) {
    run_expecting(0, SWEEP "--trials 2 --seeds 0 --jobs 4 --run-dir killed");
    for (int i = 0; i < 3; i++) {
        Process sweep = process_start(SWEEP TRIALS "--jobs 4 --run-dir killed");
        for (int k = 0; k < 2; k++) {
            EVENTUALLY(count_lines("killed", "trials.jsonl") > 2 + 4 * i + k);
            kill_a_trial(&sweep, k);
        }
        if (i == 1) process_signal(&sweep, SIGTERM);
        if (i == 1) process_wait(&sweep);
        if (i != 1) process_kill(&sweep);
    }
    run_expecting(0, "printf '{\"trial\": ' >>killed/trials.jsonl");
    Process sweep = process_start(SWEEP TRIALS "--jobs 1 --run-dir killed");
    EVENTUALLY(count_lines("killed", "rescoring.jsonl") > 0);
    process_kill(&sweep);
    run_expecting(0, "rondo sweep --run-dir killed");
    assert_same_sweep("calm", "killed");
    assert_int_equal(count_lines("killed", "rescoring.jsonl"), 4);
}

TEST(best_ini_repeats_the_best_trial_and_few_runs_are_kept) {
    const Sweep *sweep = read_sweep("calm");
    int counts[ENDINGS] = {0};
    for (const Trial *trial = sweep->trials; trial < sweep->trials + sweep->count; trial++) {
        assert_int_equal(trial->runs->count == 6, trial->ending == ENDED_FINISHED);
        if (trial->ending == ENDED_FINISHED)
            assert_true(trial->score <= sweep->trials[sweep->best].score);
        assert_true(trial->runs->seed >= 2000002); // the fresh seeds are 2000000 and 2000001
        assert_int_equal(!!isnan(trial->score), trial->ending == ENDED_DIVERGED);
        counts[trial->ending]++;
    }
    assert_true(counts[ENDED_STOPPED] > 0 && counts[ENDED_DIVERGED] > 0);
    int *ranking = sweep_ranking(sweep, sweep->count);
    assert_int_equal(sweep->trials[ranking[sweep->count - 1]].ending, ENDED_DIVERGED);
    free(ranking);
    assert_contains(run_expecting(0, "cat calm/result.json"), "2000001");
    assert_string_equal(run_expecting(0, "sh -c 'ls -d calm/*/* | wc -l'"), "2\n");
    run_expecting(0, "rondo train calm/best.ini run.seed=%lld --run-dir again",
                  (long long)sweep->trials[sweep->best].runs->seed);
    run_expecting(0, "cmp again/policy.safetensors calm/trials/%d/policy.safetensors", sweep->best);
}

TEST(a_trial_that_fails_ranks_last) {
    run_expecting(
        0, "rondo sweep env.name=" PROBE("good") " " SHORT_RUN " --grid --seeds 0 "
                                                 "--tune env.fault=fail,none --run-dir faulty");
    const Sweep *sweep = read_sweep("faulty");
    assert_int_equal(sweep->trials[0].ending, ENDED_FAILED);
    assert_int_equal(sweep->best, 1);
}

TEST(a_presets_idle_lines_stay_out_of_best_ini) {
    run_expecting(0, "rondo sweep cartpole-dqn run.steps=256 eval.every=100%% eval.episodes=1 "
                     "run.device=cpu net.hidden=8 env.name=acrobot eval.max_steps=5 "
                     "--tune algo.exploration=softmax,epsilon --grid --seeds 0 --run-dir soft");
    assert_contains(run_expecting(0, "cat soft/best.ini"), "# Without effect here: algo.epsilon");
    run_expecting(0, "rondo train soft/best.ini --run-dir from-soft");
}

TEST(each_variant_has_its_settings_and_scores_are_ranks) {
    run_expecting(0, GRID "--across env.name=cartpole,acrobot "
                          "--across run.steps=256,128 --tune algo.lr=0,0.01 --run-dir both");
    const Sweep *sweep = read_sweep("both");
    assert_int_equal(sweep->trials[0].runs[0].count, 2);
    assert_int_equal(sweep->trials[0].runs[1].count, 1);
    assert_close(sweep->trials[0].score + sweep->trials[1].score, 1, 1e-12);
    run_expecting(0, "rondo train both/best.ini --run-dir from-both");
}

TEST(bad_settings_stop_it_before_it_starts) {
    static const char *const cases[][2] = {
        {"", "nothing to tune"},
        {"--tune algo.lrr=0.1,0.2", "algo.lr?"},
        {"--tune algo.gamma=0.9:1.1:3", "with algo.gamma=1.1"},
        {"--tune net.activation=tanh,relu,elu", "net.activation=elu"},
        {"env.name=snake --tune env.width=8,100000", "env.width must be"},
        {"--tune net.deviation=0.5,1", "no effect"},
        {"--tune run.seed=1,2", "--repeats"},
        {"--tune eval.episodes=1,2", "how trials are scored"},
        {"--tune algo.lr=0,1 eval.episodes=0", "cannot be 0"},
        {"--tune algo.lr=0,1 --across env.name=cartpole,nothing", "with env.name=nothing"},
        {"--tune algo.lr=0,1 --across algo.lr=0,1", "tuned too"},
        {"--tune algo.lr=0:1", "a grid needs"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_contains(run_expecting(2, GRID "%s --run-dir refused", cases[i][0]), cases[i][1]);
        assert_false(directory_exists(scratch_path("refused").text));
    }
}

TEST(another_sweep_or_other_files_are_left_alone) {
    static const char *const cases[][2] = {
        {"run.steps=99", "run.steps was \"768\" and is now \"99\""},
        {"--tune algo.entropy=0:0.1", "--tune was not given"},
        {"--lag 5", "--lag was 3 and is now 5"},
        {"--trials 15", "has 16 trials"},
        {"--run-dir calm/trials", "holds other files"},
    };
    run_expecting(0, "cp -r calm copy");
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_contains(run_expecting(2, SWEEP "--run-dir calm %s", cases[i][0]), cases[i][1]);
    assert_contains(run_expecting(2, "flock calm " SWEEP "--run-dir calm"), "is using");
    assert_contains(run_expecting(2, "rondo train snake --run-dir calm"), "holds a sweep");
    assert_contains(run_expecting(2, "rondo train snake --seeds 2 --run-dir calm"),
                    "holds a sweep");
    run_expecting(0, "diff -r calm copy");
}

TEST(a_changed_data_file_is_refused) {
#define WITH_DATA                  \
    "rondo sweep env.name=" PROBE( \
        "good") " " SHORT_RUN      \
                " env.data=words.txt --tune algo.lr=0:0.1 --trials 1 --seeds 0 --run-dir fed"
    run_expecting(0, "echo one >words.txt");
    run_expecting(0, WITH_DATA);
    assert_contains(run_expecting(2, "rondo sweep --run-dir fed"), "only the command line can");
    run_expecting(0, "echo two >words.txt");
    assert_contains(run_expecting(2, WITH_DATA), "env.data or env.map have changed");
}

TEST(no_trial_is_scored_on_a_test_span) {
    static const char *const leaks[] = {"--tune env.test=0.1,0.2",
                                        "--tune algo.lr=0,1 --across env.test=0.3,0.1",
                                        "--tune algo.lr=0,1 eval.env.test=0.01"};
    for (int i = 0; i < COUNT_OF(leaks); i++)
        assert_contains(run_expecting(2, TRADING "%s --run-dir leak", leaks[i]), "test");
    run_expecting(0, TRADING
                  "--score mean run.steps=128 --trials 1 --tune env.window=4,8 --run-dir market");
    json_t *lines = json_lines("market/trials/0", "evaluations.jsonl");
    assert_close(read_sweep("market")->trials[0].score,
                 number_in(json_array_get(lines, 0), "mean_return"), 0);
    json_decref(lines);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(four_jobs_an_extension_and_kills_change_nothing),
        cmocka_unit_test(best_ini_repeats_the_best_trial_and_few_runs_are_kept),
        cmocka_unit_test(a_trial_that_fails_ranks_last),
        cmocka_unit_test(a_presets_idle_lines_stay_out_of_best_ini),
        cmocka_unit_test(each_variant_has_its_settings_and_scores_are_ranks),
        cmocka_unit_test(bad_settings_stop_it_before_it_starts),
        cmocka_unit_test(another_sweep_or_other_files_are_left_alone),
        cmocka_unit_test(a_changed_data_file_is_refused),
        cmocka_unit_test(no_trial_is_scored_on_a_test_span),
    };
    return cmocka_run_group_tests(tests, sweep_reference, free_sweep);
}
