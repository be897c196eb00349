// The commands of docs/own-environment.md, as they stand there, lead to a trained agent.
#include "tests/support/process.h"
#include "tests/support/results.h"

TEST(the_page_leads_to_an_agent_that_catches_every_ball) {
    run_expecting(0, "ln -s '" SOURCE_DIR "/docs' docs");
    run_expecting(0, "ln -s '" BUILD_DIR "' build");
    run_expecting(0, "sed -n -e '/^```$/q' -e '/^cc /,$w page.sh' docs/own-environment.md");
    assert_null(strstr(run_expecting(0, "sh -e page.sh"), "warning"));
    assert_contains(run_expecting(0, "ls runs"), "dqn-catch-1");
    assert_true(eval_number("", "mean_return") == 1);
    assert_contains(run_expecting(0, "rondo check-env ./catch.so env.size=16"), "16 x 16 x u8");
}

TEST(ppo_learns_as_it_is) {
    run_expecting(0, "rondo train ppo run.steps=30_000 --run-dir ppo");
    assert_true(eval_number("ppo --episodes 50", "mean_return") >= 475);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_page_leads_to_an_agent_that_catches_every_ball),
        cmocka_unit_test(ppo_learns_as_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
