// A run of DrQ-v2 depends on neither its actors nor a resume, and bad ones are refused.
#include "tests/support/process.h"
#include "tests/support/results.h"

// The replay wraps, episodes end, and the second layer goes by Winograd's transforms.
#define TINY                                                                                      \
    "drq-small env.pixels=30 env.repeat=50 run.device=cpu run.shards=3 run.envs=2 run.rollout=4 " \
    "run.horizon=240 run.steps=240 replay.capacity=100 replay.start=48 algo.batch=3 "             \
    "algo.updates=1 algo.critics=3 net.trunk=6 net.hidden=8 eval.every=100 eval.episodes=1 "      \
    "'net.encoder=conv 32x3 stride 2, conv 32x3, avgpool 4' "

TEST(it_repeats) {
    run_expecting(0, "rondo train " TINY "run.threads=1 --actors 1 --run-dir one");
    run_expecting(0, "rondo train " TINY "run.threads=2 --actors 3 --run-dir three");
    assert_same_tensors("three", "one");

    run_expecting(0, "rondo train " TINY "run.steps=144 --run-dir resumed");
    assert_true(tensors_hash("resumed", "policy.safetensors") !=
                tensors_hash("one", "policy.safetensors"));
    assert_contains(run_expecting(0, "rondo train --run-dir resumed run.steps=240"),
                    "resuming after");
    assert_same_run("resumed", "one");
}

TEST(a_run_starts_from_a_trained_policy) {
    run_expecting(0, "rondo train " TINY "run.steps=72 --run-dir first");
    run_expecting(0, "rondo train " TINY "run.steps=72 run.seed=9 algo.lr=0 algo.lr_end=0 "
                     "run.init=first/policy.safetensors --run-dir second");
    assert_true(tensors_hash("second", "policy.safetensors") ==
                tensors_hash("first", "policy.safetensors"));
}

TEST(bad_runs_are_refused_by_name) {
    const char *cases[][2] = {
        {"env.name=cartpole algo.name=drq", "drq needs continuous actions"},
        {"drq-small env.pixels=8", "does not fit"},
        {"drq-small algo.shift=-1", "algo.shift"},
        {"drq-small algo.target_critics=3", "cannot be more than algo.critics, 2"},
        {"drq-small algo.noise_end=0 algo.noise_schedule=exponential", "algo.noise_end above 0"},
        {"drq-small net.trunk=65536 env.pixels=512", "net.trunk"},
        {"drq-small replay.capacity=1e12", "replay.capacity"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_contains(run_expecting(2, "rondo train %s", cases[i][0]), cases[i][1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_repeats),
        cmocka_unit_test(a_run_starts_from_a_trained_policy),
        cmocka_unit_test(bad_runs_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
