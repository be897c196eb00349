// The quick presets learn to collect or cover, and to land. A run repeats bit for bit, so this
// cannot fail by chance.
#include "tests/support/process.h"
#include "tests/support/results.h"

// A milder penalty lets so short a run leave the pad. Random play collects 4%.
TEST(it_collects_and_lands_in_a_small_city) {
    run_expecting(0, "rondo train uav env.city_width=12 env.city_height=12 env.budget=20-40 "
                     "env.empty_penalty=25 run.steps=200_000 run.envs=16 algo.batch=256 "
                     "eval.episodes=0");
    assert_true(eval_number("--episodes 200", "mean_landed") > 0.9);
    assert_true(eval_number("--episodes 200", "mean_collected") > 0.4);
}

// Random play covers 12%.
TEST(it_covers_and_lands_in_a_small_city) {
    run_expecting(0,
                  "rondo train uav-coverage env.city_width=12 env.city_height=12 env.budget=20-40 "
                  "env.empty_penalty=25 run.steps=200_000 run.envs=16 algo.batch=256 "
                  "eval.episodes=0 --run-dir cover");
    assert_true(eval_number("cover --episodes 200", "mean_landed") > 0.9);
    assert_true(eval_number("cover --episodes 200", "mean_collected") > 0.7);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_collects_and_lands_in_a_small_city),
        cmocka_unit_test(it_covers_and_lands_in_a_small_city),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
