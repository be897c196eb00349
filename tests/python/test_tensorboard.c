// TensorBoard's two loaders against the .jsonl files.
#include <signal.h>

#include "tests/support/process.h"
#include "tests/support/results.h"

#define COMPARE "python '" SOURCE_DIR "/tests/python/tensorboard_curves.py' "
// Each round is evaluated, so that evaluations are pending at the checkpoint.
#define TRAIN                                                                                   \
    "rondo train snake run.steps=1e9 run.horizon=1e4 run.shards=2 run.envs=2 run.rollout=8 "    \
    "run.device=cpu run.threads=1 run.log_rounds=3 net.hidden=8 replay.start=64 eval.every=32 " \
    "eval.episodes=2 "

static void assert_both_agree(const char *said) {
    assert_contains(said, "Python agrees");
    assert_contains(said, "Rust agrees");
    assert_contains(said, "train/loss");
    assert_contains(said, "eval/mean_return");
}

TEST(the_curves_are_whole_after_a_stop_and_a_kill_for_old_and_new_readers) {
    Process training = process_start(TRAIN "--run-dir run");
    EVENTUALLY(latest_steps("run") >= 1000);
    process_signal(&training, SIGINT);
    process_expect(&training, 1);
    double saved = latest_steps("run");

    training = process_start("rondo train --run-dir run");
    EVENTUALLY(latest_steps("run") >= saved + 2000);
    pid_t learner;
    assert_int_equal(process_children(&training, "learner", &learner, 1), 1);
    assert_int_equal(kill(learner, SIGKILL), 0);
    process_expect(&training, 1);

    Process watching = process_start(COMPARE "run resumed");
    process_await_said(&watching, "loaded", 1);
    // It ends short of what the readers have seen.
    run_expecting(0, "rondo train --run-dir run run.steps=%.0f", saved + 1000);
    assert_true(latest_steps("run") < saved + 2000);
    run_expecting(0, "touch resumed");
    process_expect(&watching, 0);
    assert_both_agree(process_output(&watching));
    assert_both_agree(run_expecting(0, COMPARE "run"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_curves_are_whole_after_a_stop_and_a_kill_for_old_and_new_readers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
