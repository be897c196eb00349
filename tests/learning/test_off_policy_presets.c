// SAC and TD3 learn, in half of their presets' steps. A run repeats bit for bit, so these cannot
// fail by chance.
#include "tests/support/process.h"
#include "tests/support/results.h"

static void check_swings_up(const char *preset) {
    run_expecting(0, "rondo train %s run.steps=10_000", preset);
    assert_true(eval_number("--episodes 100", "mean_return") >= -200);
}

TEST(sac_swings_the_pendulum_up) { check_swings_up("pendulum-sac"); }
TEST(td3_swings_the_pendulum_up) { check_swings_up("pendulum-td3"); }

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sac_swings_the_pendulum_up),
        cmocka_unit_test(td3_swings_the_pendulum_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
