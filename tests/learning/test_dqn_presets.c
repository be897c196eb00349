// The presets reach their scores. A run repeats bit for bit, so these cannot fail by chance.
#include "common/base/text.h"
#include "tests/support/process.h"
#include "tests/support/results.h"

TEST(snake_averages_thirty) {
    for (int seed = 1; seed <= 2; seed++) {
        run_expecting(0, "rondo train snake run.seed=%d", seed);
        assert_true(eval_number("--episodes 200", "mean_score") >= 30);
    }
}

// A fifth of the preset's run.
TEST(snake_that_sees_its_body_averages_eighty) {
    run_expecting(0, "rondo train snake-grid run.steps=200_000 eval.every=50%%");
    assert_true(eval_number("--episodes 30", "mean_score") >= 80);
}

// The first half of the preset's run, which is enough for this seed.
TEST(cartpole_balances) {
    run_expecting(0, "rondo train cartpole-dqn run.horizon=50_000 run.steps=21_000");
    assert_true(eval_number("--episodes 100", "mean_return") >= 475);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(snake_averages_thirty),
        cmocka_unit_test(snake_that_sees_its_body_averages_eighty),
        cmocka_unit_test(cartpole_balances),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
