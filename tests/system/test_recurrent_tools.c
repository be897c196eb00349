// net.recurrent as a user meets it: what is refused, and the commands that take such a policy.
#include "common/base/text.h"
#include "tests/support/process.h"
#include "tests/support/results.h"

#define TRAIN                                                                                 \
    "rondo train ppo env.name=cartpole run.shards=1 run.envs=4 run.rollout=16 algo.batch=64 " \
    "run.steps=64 run.threads=1 eval.episodes=0 "

static int train_base(void **state) {
    (void)state;
    run_expecting(0, TRAIN "net.recurrent='lstm 8' --run-dir base");
    return 0;
}

TEST(other_algorithms_and_other_cells_are_refused_by_name) {
    const char *others[] = {"dqn", "sac", "td3", "drq", "flashsac"};
    for (int i = 0; i < COUNT_OF(others); i++)
        assert_contains(
            run_expecting(2, "learner env.name=pendulum algo.name=%s net.recurrent='gru 8'",
                          others[i]),
            "net.recurrent is a setting of ppo, impala and pqn, but algo.name is");
    assert_contains(run_expecting(2, TRAIN "net.recurrent=lstm"),
                    "net.recurrent: lstm takes 1 to 4096 units");
}

TEST(a_new_run_and_a_resumed_one_need_the_same_cell) {
    run_expecting(0, TRAIN "net.recurrent='lstm 8' run.init=base --run-dir next");
    assert_contains(run_expecting(2, TRAIN "net.recurrent='gru 8' run.init=base"),
                    "it needs net.recurrent=\"lstm 8\"");
    assert_contains(run_expecting(2, TRAIN "net.recurrent='gru 8' --run-dir base"),
                    "cannot resume with net.recurrent=gru 8");
}

TEST(a_recording_is_the_episode_that_eval_plays) {
    char steps[32];
    text_format(steps, sizeof steps, "return %.0f",
                eval_number("base --episodes 1", "mean_return"));
    assert_contains(run_expecting(0, "rondo record base -o base.png"), steps);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_algorithms_and_other_cells_are_refused_by_name),
        cmocka_unit_test(a_new_run_and_a_resumed_one_need_the_same_cell),
        cmocka_unit_test(a_recording_is_the_episode_that_eval_plays),
    };
    return cmocka_run_group_tests(tests, train_base, NULL);
}
