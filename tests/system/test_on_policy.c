// PPO, IMPALA and PQN give one result, however a run is carried out.
#include "tests/support/process.h"
#include "tests/support/results.h"

#define SHORT                                                                                   \
    "run.device=cpu run.shards=3 run.rollout=16 run.horizon=6000 run.steps=6000 net.hidden=16 " \
    "algo.batch=100 algo.normalize_rewards=true eval.every=2500 eval.episodes=3"

static void assert_one_result(const char *preset) {
    run_expecting(0, "rm -rf one three resumed");
    run_expecting(0, "rondo train %s " SHORT " --actors 1 --run-dir one", preset);
    run_expecting(0, "env RONDO_ISA=portable rondo train %s " SHORT " --actors 3 --run-dir three",
                  preset);
    assert_same_tensors("three", "one");
    run_expecting(0, "rondo train %s " SHORT " run.steps=1900 --run-dir resumed", preset);
    assert_contains(run_expecting(0, "rondo train --run-dir resumed run.steps=6000"),
                    "resuming after");
    assert_same_tensors("resumed", "one");
}

TEST(ppo_has_one_result) { assert_one_result("pendulum-ppo"); }

TEST(stopping_early_has_one_result) {
    assert_one_result("pendulum-ppo algo.target_kl=0.0001 algo.value_clip=0.05 "
                      "algo.recompute_advantages=true");
    double skipped = summary_number("one", "skipped_fraction");
    assert_true(skipped > 0.05 && skipped < 0.95);
}

TEST(impala_has_one_result) { assert_one_result("cartpole-impala"); }

TEST(pqn_has_one_result) { assert_one_result("pqn run.envs=4"); }

// Several drones take turns, so some wait with an open transition when a round ends.
#define RECURRENT                                                                                \
    "uav run.device=cpu run.shards=5 run.envs=1 run.rollout=8 run.lag=2 'net.recurrent=lstm 4' " \
    "net.hidden=8 algo.epochs=1 algo.batch=16 env.budget=5-15 eval.every=400 eval.episodes=2 "   \
    "algo.lr_schedule=constant run.log_rounds=1 run.horizon=1000"

TEST(a_recurrent_run_has_one_result_through_kills_and_with_five_actors) {
    Address address = unique_address();
    for (int i = 0; i < 2; i++) {
        Process learner = process_start("learner " RECURRENT " run.steps=1e12 --run-dir killed "
                                        "run.checkpoint_seconds=0 --listen %s",
                                        address.text);
        for (int joined = 1; joined <= 2; joined++) {
            Process actor = process_start("actor --connect %s --threads 1", address.text);
            process_await_said(&learner, "joined", joined);
            double steps = latest_steps("killed");
            EVENTUALLY(latest_steps("killed") >= steps + 200);
            process_kill(&actor);
        }
        process_kill(&learner);
    }
    double steps = latest_steps("killed") + 400;
    assert_contains(
        run_expecting(0, "rondo train --run-dir killed --actors 5 run.steps=%.0f", steps),
        "resuming after");
    run_expecting(0, "rondo train " RECURRENT " --actors 1 run.steps=%.0f --run-dir calm", steps);
    assert_same_tensors("killed", "calm");
}

TEST(recurrent_pqn_has_one_result) {
    assert_one_result("pqn run.envs=4 algo.epochs=1 'net.recurrent=gru 4'");
}

// Networks this large run side by side.
TEST(learner_threads_change_no_bit) {
    for (int threads = 1; threads <= 3; threads++)
        run_expecting(0,
                      "rondo train cartpole-ppo run.device=cpu run.steps=2000 algo.epochs=4 "
                      "eval.episodes=2 run.threads=%d --run-dir threads%d",
                      threads, threads);
    assert_same_tensors("threads2", "threads1");
    assert_same_tensors("threads3", "threads1");
}

TEST(a_run_starts_from_a_policy_with_its_normalizer) {
    run_expecting(0, "rondo train pendulum-ppo run.device=cpu run.steps=80_000 --run-dir first");
    run_expecting(0, "rondo train pendulum-ppo run.device=cpu run.steps=1 algo.lr=0 "
                     "run.init=first/best.safetensors --run-dir second");
    assert_close(eval_number("second", "mean_return"), eval_number("first", "mean_return"), 0.1);
    assert_contains(run_expecting(2, "rondo train pendulum-ppo algo.normalize_observations=false "
                                     "run.init=first/best.safetensors --run-dir third"),
                    "algo.normalize_observations=true");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ppo_has_one_result),
        cmocka_unit_test(stopping_early_has_one_result),
        cmocka_unit_test(impala_has_one_result),
        cmocka_unit_test(pqn_has_one_result),
        cmocka_unit_test(a_recurrent_run_has_one_result_through_kills_and_with_five_actors),
        cmocka_unit_test(recurrent_pqn_has_one_result),
        cmocka_unit_test(learner_threads_change_no_bit),
        cmocka_unit_test(a_run_starts_from_a_policy_with_its_normalizer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
