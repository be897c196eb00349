// A run of SAC, REDQ, TD3 or FlashSAC depends on neither its actors nor a resume, and bad ones are
// refused.
#include "tests/support/process.h"
#include "tests/support/results.h"

// The replay wraps, and the resumed rounds begin between the actor's turns.
#define BRIEF                                                                                \
    "run.device=cpu run.horizon=2_560 run.steps=2_560 replay.capacity=900 replay.start=300 " \
    "algo.batch=8 algo.updates=5 algo.lr_schedule=cosine eval.every=1_000 "                  \
    "eval.episodes=2 "
#define SMALL BRIEF "net.hidden=12 "
#define FLASHSAC "flashsac " BRIEF "net.width=4 net.critic_width=6 algo.atoms=11 "

static void check_repeats(const char *run) {
    run_expecting(0, "rm -rf one three resumed");
    run_expecting(0, "rondo train %s --actors 1 --run-dir one", run);
    run_expecting(0, "rondo train %s --actors 3 --run-dir three", run);
    assert_same_tensors("three", "one");

    run_expecting(0, "rondo train %s run.steps=1_344 --run-dir resumed", run);
    assert_true(tensors_hash("resumed", "policy.safetensors") !=
                tensors_hash("one", "policy.safetensors"));
    assert_contains(run_expecting(0, "rondo train --run-dir resumed run.steps=2_560"),
                    "resuming after");
    assert_same_run("resumed", "one");
}

TEST(sac_repeats) { check_repeats("pendulum-sac " SMALL); }
TEST(td3_repeats) { check_repeats("pendulum-td3 " SMALL "algo.n_step=3"); }
TEST(redq_repeats) {
    check_repeats("pendulum-redq " SMALL "algo.actor_every=4 net.layer_norm=true");
}

// Holds of noise cross the rounds, and so the resume.
TEST(flashsac_repeats) {
    check_repeats(FLASHSAC);
    run_expecting(0, "rondo train " FLASHSAC "algo.noise_hold=1 --run-dir unheld");
    assert_true(tensors_hash("unheld", "policy.safetensors") !=
                tensors_hash("one", "policy.safetensors"));
    assert_contains(run_expecting(2, "rondo train " FLASHSAC "run.init=one"),
                    "flashsac cannot begin from a policy");
}

TEST(a_run_starts_from_a_trained_policy) {
    run_expecting(0, "rondo train pendulum-td3 " SMALL "--run-dir first");
    run_expecting(
        0, "rondo train pendulum-td3 " SMALL
           "run.seed=9 algo.lr=0 algo.lr_end=0 run.init=first/policy.safetensors --run-dir second");
    assert_true(tensors_hash("second", "policy.safetensors") ==
                tensors_hash("first", "policy.safetensors"));
}

TEST(bad_runs_are_refused_by_name) {
    const char *cases[][2] = {
        {"env.name=cartpole algo.name=sac", "sac needs continuous actions"},
        {"env.name=cartpole algo.name=td3", "td3 needs continuous actions"},
        {"pendulum-sac algo.critics=0", "algo.critics"},
        {"pendulum-sac algo.critics=65", "64"},
        {"pendulum-redq algo.target_critics=11", "cannot be more than algo.critics, 10"},
        {"pendulum-sac algo.target_entropy=1", "algo.target_entropy"},
        {"pendulum-sac algo.lr=0 algo.lr_schedule=exponential", "above 0"},
        {"pendulum-sac algo.target_noise=0.3", "is a setting of td3"},
        {"pendulum-td3 algo.actor_every=0", "algo.actor_every"},
        {"pendulum-td3 algo.critics=64 net.hidden=4096,4096", "algo.critics"},
        {"flashsac env.name=cartpole", "flashsac needs continuous actions"},
        {"flashsac env.pixels=16", "flashsac has no convolutions"},
        {"flashsac net.blocks=8 net.critic_width=4096", "net.critic_width"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_contains(run_expecting(2, "rondo train %s", cases[i][0]), cases[i][1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sac_repeats),
        cmocka_unit_test(td3_repeats),
        cmocka_unit_test(redq_repeats),
        cmocka_unit_test(flashsac_repeats),
        cmocka_unit_test(a_run_starts_from_a_trained_policy),
        cmocka_unit_test(bad_runs_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
