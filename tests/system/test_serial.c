// Actors, sockets and threads change no bit of what tests/reference/serial.c computes in one loop.
#include "tests/support/process.h"
#include "tests/support/results.h"

#define BRIEF " run.shards=3 run.envs=2 run.rollout=16 run.steps=960 eval.episodes=0 "
#define SMALL BRIEF "net.hidden=16 "

static uint64_t check_equal(const char *settings, const char *run) {
    run_expecting(0, "rondo train %s run.device=cpu --actors 2 --run-dir %s", settings, run);
    run_expecting(0, BUILD_DIR "/tests/reference/serial %s", settings);
    uint64_t hash = tensors_hash(run, "policy.safetensors");
    assert_int_equal(tensors_hash(".", "policy.safetensors"), hash);
    return hash;
}

TEST(ppo_equals_the_serial_loop_at_each_lag) {
    assert_int_not_equal(check_equal("cartpole-ppo" SMALL "run.lag=0", "lag0"),
                         check_equal("cartpole-ppo" SMALL "run.lag=2", "lag2"));
}

TEST(dqn_pqn_and_sac_equal_the_serial_loop) {
    check_equal("cartpole-dqn" SMALL "replay.start=200 algo.updates=4", "dqn");
    check_equal("pqn" SMALL, "pqn");
    check_equal("pendulum-sac" SMALL "replay.start=200 algo.updates=4", "sac");
}

TEST(flashsac_equals_the_serial_loop) {
    check_equal("flashsac" BRIEF
                "replay.start=200 algo.updates=2 algo.batch=8 net.width=4 net.critic_width=4",
                "flashsac");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ppo_equals_the_serial_loop_at_each_lag),
        cmocka_unit_test(dqn_pqn_and_sac_equal_the_serial_loop),
        cmocka_unit_test(flashsac_equals_the_serial_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
