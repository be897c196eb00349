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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ppo_swings_the_pendulum_up),
        cmocka_unit_test(impala_balances_the_pole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
