// With every option of DQN on, a run's result depends on neither its actors nor a resume.
#include "tests/support/process.h"
#include "tests/support/results.h"

// The replay wraps many times, and holds priorities before training starts.
#define RUN                                                                                       \
    "rondo train snake run.device=cpu run.horizon=20_000 run.steps=20_000 replay.capacity=5_000 " \
    "replay.start=3_000 net.hidden=24 algo.batch=16 algo.n_step=3 eval.every=9_000 "              \
    "eval.episodes=5 eval.max_steps=100 net.layer_norm=true algo.dueling=true algo.amsgrad=true " \
    "algo.tau=0.01 algo.random_start=true replay.prioritized=true "

static void check_repeats(const char *exploration) {
    run_expecting(0, "rm -rf one three resumed");
    run_expecting(0, RUN "%s --actors 1 --run-dir one", exploration);
    run_expecting(0, RUN "%s --actors 3 --run-dir three", exploration);
    assert_same_tensors("three", "one");

    run_expecting(0, RUN "%s run.steps=1_500 --run-dir resumed", exploration);
    run_expecting(0, "rondo train --run-dir resumed run.steps=11_111");
    assert_true(tensors_hash("resumed", "policy.safetensors") !=
                tensors_hash("one", "policy.safetensors"));
    assert_contains(run_expecting(0, "rondo train --run-dir resumed run.steps=20_000"),
                    "resuming after");
    assert_same_run("resumed", "one");
}

TEST(with_softmax_exploration) {
    check_repeats("algo.exploration=softmax algo.temperature=0.5");
    assert_true(eval_number("one --episodes 3", "episodes") == 3);
}

TEST(with_an_epsilon_for_each_environment) {
    check_repeats("algo.epsilon=0.4 algo.epsilon_spread=7");
    run_expecting(0, RUN "algo.epsilon=0.4 --run-dir even");
    assert_true(tensors_hash("even", "policy.safetensors") !=
                tensors_hash("one", "policy.safetensors"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_softmax_exploration),
        cmocka_unit_test(with_an_epsilon_for_each_environment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
