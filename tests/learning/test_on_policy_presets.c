// The presets reach their scores. A run repeats bit for bit, so these cannot fail by chance.
#include "tests/support/process.h"
#include "tests/support/results.h"

TEST(ppo_swings_the_pendulum_up) {
    run_expecting(0, "rondo train pendulum-ppo");
    assert_true(eval_number("--episodes 100", "mean_return") >= -220);
}

TEST(impala_balances_the_pole) {
    run_expecting(0, "rondo train cartpole-impala");
    assert_true(eval_number("--episodes 100", "mean_return") >= 475);
}

static double recall_score(const char *cell) {
    run_expecting(0, "rondo train ppo env.name=recall run.steps=20_000 'net.recurrent=%s'", cell);
    return eval_number("--episodes 200", "mean_return");
}

TEST(with_any_cell_the_ppo_preset_recalls_a_cue_20_steps_later) {
    assert_true(recall_score("gru 32") >= 0.95);
    assert_true(recall_score("lstm 32") >= 0.95);
    assert_true(recall_score("mingru 32") >= 0.95);
    assert_close(recall_score("none"), 0, 0.25);
}

TEST(recurrent_impala_and_pqn_recall_it_too) {
    run_expecting(0,
                  "rondo train env.name=recall algo.name=impala run.rollout=32 run.steps=100_000 "
                  "'net.recurrent=gru 16'");
    assert_true(eval_number("--episodes 200", "mean_return") >= 0.95);
    run_expecting(0, "rondo train pqn env.name=recall run.steps=40_000 net.hidden=32 "
                     "'net.recurrent=gru 16'");
    assert_true(eval_number("--episodes 200", "mean_return") >= 0.95);
}

TEST(recurrent_ppo_balances_the_pole_without_velocities) {
    run_expecting(0, "rondo train recurrent-ppo env.velocities=false run.steps=150_000");
    assert_true(eval_number("--episodes 100", "mean_return") >= 475);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ppo_swings_the_pendulum_up),
        cmocka_unit_test(impala_balances_the_pole),
        cmocka_unit_test(with_any_cell_the_ppo_preset_recalls_a_cue_20_steps_later),
        cmocka_unit_test(recurrent_impala_and_pqn_recall_it_too),
        cmocka_unit_test(recurrent_ppo_balances_the_pole_without_velocities),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
