// How a run's environments are grouped, and how many cores they ask for.
#include <stdlib.h>

#include "common/base/text.h"
#include "tests/support/probe.h"

#define SMALL                                                                               \
    "run.steps=768 run.rollout=16 run.device=cpu run.threads=1 net.hidden=8 algo.batch=16 " \
    "eval.every=384 eval.episodes=2 eval.max_steps=30"
#define REPLAY " replay.capacity=240 replay.start=96 algo.updates=4"

TEST(regrouping_the_environments_changes_no_bit) {
    static const char *const runs[] = {
        "snake algo.n_step=3 algo.epsilon_spread=2" REPLAY,
        "snake replay.prioritized=true" REPLAY,
        "cartpole-ppo algo.epochs=1 algo.normalize_observations=true algo.normalize_rewards=true",
        "pendulum-sac" REPLAY,
        "uav algo.epochs=1 env.budget=5-15",
    };
    for (int i = 0; i < COUNT_OF(runs); i++) {
        char one[16], many[16];
        text_format(one, sizeof one, "one-%d", i);
        text_format(many, sizeof many, "many-%d", i);
        run_expecting(0, "rondo train %s " SMALL " run.shards=1 run.envs=6 --run-dir %s", runs[i],
                      one);
        run_expecting(0, "rondo train %s " SMALL " run.shards=3 run.envs=2 --run-dir %s", runs[i],
                      many);
        assert_true(summary_number(one, "updates") > 0);
        assert_same_tensors(one, many);
    }
}

TEST(auto_is_resolved_in_config_ini_and_resumes_to_the_same_bits) {
    run_expecting(0, "rondo train snake " SMALL REPLAY " run.horizon=768 --run-dir fixed");
    const char *train = "rondo train snake " SMALL REPLAY " run.horizon=768 run.shards=auto";
    run_expecting(0, "%s run.steps=1 --run-dir auto", train);
    run_expecting(0, "grep -E '^shards = [0-9]+$' auto/config.ini");
    run_expecting(0, "%s --run-dir auto", train);
    assert_same_tensors("auto", "fixed");
}

// Four shards each sleep 8 times for 1 ms, so a round cannot be played in less than 32 ms.
TEST(a_run_says_how_many_cores_would_keep_it_busy) {
    Process train = process_start(TRAIN_PROBE " env.sleep_ms=1 run.steps=1e9 eval.episodes=0 "
                                              "net.hidden=256,256 algo.updates=64 --run-dir cores");
    process_await_said(&train, "s to train on)", 1);
    const char *said = strstr(process_output(&train), "would keep the learner busy");
    assert_non_null(said);
    assert_true(strtod(strstr(said, "takes ") + strlen("takes "), NULL) >= 0.032);
    process_kill(&train);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(regrouping_the_environments_changes_no_bit),
        cmocka_unit_test(auto_is_resolved_in_config_ini_and_resumes_to_the_same_bits),
        cmocka_unit_test(a_run_says_how_many_cores_would_keep_it_busy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
