// Evaluations that sample their actions, or have other environment settings.
#include "common/base/text.h"
#include "tests/support/probe.h"

#define BRIEF                                                                            \
    "run.steps=128 run.shards=2 run.envs=2 run.rollout=16 run.device=cpu run.threads=1 " \
    "net.hidden=8 algo.batch=16 eval.every=128 eval.episodes=6 --page=off "

static double evaluated(const char *run, const char *key) {
    json_t *lines = json_lines(run, "evaluations.jsonl");
    double value = number_in(json_array_get(lines, 0), key);
    json_decref(lines);
    return value;
}

static double scored(const char *run, const char *options) {
    char arguments[128];
    text_format(arguments, sizeof arguments, "%s --episodes 6 %s", run, options);
    return eval_number(arguments, "mean_return");
}

TEST(each_kind_of_head_is_sampled_repeatably) {
    static const char *const cases[][2] = {
        {"softmax", "algo.name=ppo env.name=cartpole"},
        {"gaussian", "algo.name=ppo env.name=pendulum"},
        {"squashed", "algo.name=sac env.name=pendulum replay.capacity=2000 replay.start=64"},
        {"tanh", "algo.name=td3 env.name=pendulum replay.capacity=2000 replay.start=64"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *run = cases[i][0];
        run_expecting(0, "rondo train " BRIEF "%s --run-dir %s", cases[i][1], run);
        double sampled = scored(run, "--sample --threads 1");
        assert_true(sampled != scored(run, ""));
        assert_true(sampled == scored(run, "--sample --threads 3"));
    }
    assert_true(scored("tanh", "--sample --noise 0") == scored("tanh", ""));
    assert_contains(run_expecting(2, "rondo eval tanh --sample --epsilon 0.1"), "no effect");
    assert_contains(run_expecting(2, "rondo eval tanh --noise 0.1"), "without --sample");
    assert_contains(run_expecting(2, "rondo eval tanh --sample --noise nan"), "from 0 to 10");
}

// The probe pays 1 for naming a bit, 100 times. A policy that knows it is wrong in half of its
// random actions, so it earns 100 - 50 epsilon, with a std of 0.31 over 200 episodes.
TEST(a_q_policy_takes_its_share_of_random_actions) {
#define LEARNED                                                                             \
    TRAIN_PROBE " run.steps=2048 algo.lr=0.02 algo.gamma=0 algo.updates=8 eval.every=2048 " \
                "eval.episodes=200 "
    run_expecting(0, LEARNED "--run-dir greedy");
    run_expecting(0, LEARNED "eval.sample=true eval.epsilon=0.5 --run-dir one");
    run_expecting(0,
                  LEARNED "eval.sample=true eval.epsilon=0.5 eval.envs=7 --actors 2 --run-dir two");
    assert_close(evaluated("greedy", "mean_return"), 100, 0);
    assert_close(evaluated("one", "mean_return"), 75, 0.02);
    assert_close(eval_number("one --sample --epsilon 0.5", "mean_return"), 75, 0.02);
    assert_same_run("one", "two");
    assert_same_tensors("one", "greedy");
    assert_contains(run_expecting(2, TRAIN_PROBE " eval.epsilon=0.1"), "without eval.sample");
    assert_contains(run_expecting(2, "rondo train --run-dir one eval.sample=false"),
                    "cannot resume");
}

#define TRADE "rondo train trading env.candles=3000 env.window=2 env.episode=40 " BRIEF

TEST(a_backtest_is_sampled_by_its_seed) {
    run_expecting(0, TRADE "--run-dir trader");
    double sampled = scored("trader", "--sample");
    assert_true(sampled == scored("trader", "--sample"));
    assert_true(sampled != scored("trader", "--sample --seed 2"));
}

// The probe's metric "order" is the number in its files.
TEST(an_evaluation_has_its_own_files_and_settings) {
    run_expecting(0, "sh -c 'echo 1 >train.txt; echo 2 >other.txt'");
    run_expecting(0, TRAIN_PROBE " env.map=train.txt --run-dir plain");
    run_expecting(0, TRAIN_PROBE " env.map=train.txt eval.env.map=other.txt --run-dir other");
    assert_close(evaluated("plain", "mean_order"), 1, 0);
    assert_close(evaluated("other", "mean_order"), 2, 0);
    assert_close(summary_number("other", "order_mean"), 1, 0);
    run_expecting(0, "cmp plain/policy.safetensors other/policy.safetensors");

    run_expecting(0, "rondo train other/config.ini --actors 2 --run-dir again");
    assert_same_run("again", "other");
    run_expecting(0, "rondo train --run-dir other run.steps=1536");
    assert_contains(run_expecting(2, "rondo train --run-dir other eval.env.costly=true"),
                    "eval.env.costly");
    assert_contains(run_expecting(2, "rondo train plain/config.ini --run-dir again"),
                    "eval.env.map");
    run_expecting(0, "sh -c 'echo 3 >other.txt'");
    assert_contains(run_expecting(2, "rondo train --run-dir other run.steps=2048"), "files of");
}

TEST(settings_that_an_evaluation_cannot_take_are_refused) {
    static const char *const cases[][2] = {
        {"rondo train snake eval.env.view=grid", "change what the policy sees"},
        {"rondo train snake eval.env.history=2", "history 2"},
        {"rondo train snake eval.env.widht=9", "env.width"},
        {"rondo train snake eval.env.frame_stack=2", "has no effect"},
        {"rondo train snake eval.env.name=" PROBE("good"), "env.name cannot change"},
        {TRADE "eval.env.test=0.01", "validation span"},
        {TRADE "eval.env.candles=3400", "validation span"},
        {TRADE "eval.env.data=", "validation span"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_contains(run_expecting(2, "%s", cases[i][0]), cases[i][1]);
    run_expecting(0, TRADE "eval.env.episode=7 --run-dir shorter");
    assert_close(evaluated("shorter", "mean_length"), 7, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_head_is_sampled_repeatably),
        cmocka_unit_test(a_q_policy_takes_its_share_of_random_actions),
        cmocka_unit_test(a_backtest_is_sampled_by_its_seed),
        cmocka_unit_test(an_evaluation_has_its_own_files_and_settings),
        cmocka_unit_test(settings_that_an_evaluation_cannot_take_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
