// A run goes on learning when it is extended, or resumed after it diverged.
#include "tests/support/process.h"
#include "tests/support/results.h"

#define QUICK " run.device=cpu run.threads=1 eval.episodes=0 run.log_rounds=1 --page=off "
#define DEEP " net.hidden=16,16,16,16,16,16,16,16 "

// Of the round that ends at `steps`.
static double metric_at(const char *run, int steps, const char *key) {
    json_t *lines = json_lines(run, "metrics.jsonl");
    double value = NAN;
    for (size_t i = 0; i < json_array_size(lines); i++)
        if (number_in(json_array_get(lines, i), "steps") == steps)
            value = number_in(json_array_get(lines, i), key);
    json_decref(lines);
    return value;
}

static void assert_config_repeats(const char *run) {
    run_expecting(0, "rm -rf again");
    run_expecting(0, "rondo train %s/config.ini --page=off --run-dir again", run);
    assert_true(tensors_hash(run, "policy.safetensors") ==
                tensors_hash("again", "policy.safetensors"));
}

TEST(each_extension_gets_an_interval_that_the_config_repeats) {
    const char *line = "rondo train cartpole-ppo algo.epochs=2" QUICK "--run-dir long";
    run_expecting(0, "%s run.steps=1024", line);
    run_expecting(0, "cp long/config.ini first.ini");
    assert_contains(run_expecting(0, "rondo train --run-dir long run.steps=2048"), "starts again");
    run_expecting(0, "rondo train first.ini run.steps=2048 --run-dir whole");
    assert_true(tensors_hash("long", "policy.safetensors") ==
                tensors_hash("whole", "policy.safetensors"));
    run_expecting(0, "rondo train first.ini --run-dir long run.steps=4096");
    run_expecting(0, "rondo train first.ini --run-dir long run.steps=4096");

    const char *config = run_expecting(0, "cat long/config.ini");
    assert_contains(config, "lr_restarts = 1024:2048, 2048:4096\n");
    assert_contains(config, "clip_restarts = 1024:2048, 2048:4096\n");
    static const double rates[][2] = {{256, 1},     {1024, 0.25}, {1280, 1},
                                      {2048, 0.25}, {2304, 1},    {4096, 0.125}};
    for (int i = 0; i < COUNT_OF(rates); i++)
        assert_close(1000 * metric_at("long", (int)rates[i][0], "lr"), rates[i][1], 1e-5);
    assert_config_repeats("long");
}

TEST(a_rate_that_ends_above_nothing_stays_there) {
    run_expecting(0, "rondo train snake algo.lr_end=0.002 run.steps=2048" QUICK "--run-dir floor");
    run_expecting(0, "rondo train --run-dir floor run.steps=2560");
    assert_close(1000 * metric_at("floor", 2560, "lr"), 2, 1e-5);
}

TEST(a_first_update_of_ppo_sees_the_policy_that_acted) {
    run_expecting(0, "rondo train pendulum-ppo run.lag=0 algo.epochs=1 algo.batch=1024 "
                     "algo.clip=0.001 run.steps=3072" QUICK "--run-dir ratio");
    for (int steps = 1024; steps <= 3072; steps += 1024)
        assert_close(metric_at("ratio", steps, "clip_fraction"), 0, 0);
}

TEST(every_algorithm_and_head_ends_as_diverged_and_goes_on_at_a_lower_rate) {
    static const char *const runs[] = {
        "snake run.steps=4096" DEEP,
        "pendulum-ppo run.steps=8192",
        "pendulum-ppo run.steps=8192 algo.name=impala",
        "cartpole-ppo run.steps=2048 algo.epochs=2 net.activation=relu" DEEP,
        "pendulum-sac run.steps=1280" DEEP,
        "pendulum-td3 run.steps=1280" DEEP,
        "pendulum-td3 run.steps=1280 algo.name=drq" DEEP,
        "pqn run.steps=8192 net.layer_norm=false" DEEP,
        // The actors meet these weights before another update does.
        "snake run.steps=4096 run.lag=0 algo.updates=1 "
        "net.hidden=32,32,32,32,32,32,32,32,32,32,32,32,32,32",
    };
    for (int i = 0; i < COUNT_OF(runs); i++) {
        run_expecting(0, "rm -rf wild");
        const char *said =
            run_expecting(1, "rondo train %s algo.lr=1000" QUICK "--run-dir wild", runs[i]);
        assert_contains(said, "training diverged");
        assert_contains(said, "a lower algo.lr");
        if (i == COUNT_OF(runs) - 1) assert_contains(said, "overflowed");
        assert_false(file_exists(run_file("wild", "poison.job").text));
        assert_false(file_exists(run_file("wild", "policy.safetensors").text));
        run_expecting(0, "rondo train %s algo.lr=0.001" QUICK "--run-dir wild", runs[i]);
    }
    assert_contains(run_expecting(2, "rondo train --run-dir wild algo.lr=0.0001"),
                    "cannot resume with algo.lr");
}

TEST(a_rate_that_was_lowered_after_a_checkpoint_is_recorded) {
    run_expecting(0, "rondo train pendulum-ppo algo.lr=0.002 algo.lr_end=1000 run.horizon=3072 "
                     "run.steps=1024" QUICK "--run-dir late");
    run_expecting(1, "rondo train --run-dir late run.steps=8192");
    assert_contains(run_expecting(2, "rondo train --run-dir late algo.lr=0.003"), "algo.lr=0.003");
    run_expecting(0, "rondo train --run-dir late algo.lr=0.001");
    assert_contains(run_expecting(0, "cat late/config.ini"), "lr_earlier = 1024:0.002\n");
    assert_config_repeats("late");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_extension_gets_an_interval_that_the_config_repeats),
        cmocka_unit_test(a_rate_that_ends_above_nothing_stays_there),
        cmocka_unit_test(a_first_update_of_ppo_sees_the_policy_that_acted),
        cmocka_unit_test(every_algorithm_and_head_ends_as_diverged_and_goes_on_at_a_lower_rate),
        cmocka_unit_test(a_rate_that_was_lowered_after_a_checkpoint_is_recorded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
