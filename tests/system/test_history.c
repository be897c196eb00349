// env.history, through the commands.
#include "tests/support/probe.h"

#define RUN "env.name=cartpole env.history=3 run.horizon=1024 " SHORT_RUN

TEST(a_run_resumes_and_every_command_follows_it) {
    run_expecting(0, "rondo train " RUN " --run-dir whole");
    run_expecting(0, "rondo train " RUN " run.steps=320 --actors 2 --run-dir parts");
    run_expecting(0, "rondo train --run-dir parts run.steps=1024");
    assert_same_tensors("whole", "parts");
    assert_contains(run_expecting(2, "rondo train --run-dir parts env.history=2"), "env.history");

    assert_true(eval_number("whole --episodes 2", "mean_return") >= 8);
    assert_contains(run_expecting(2, "rondo eval whole env.history=2"), "changes what the policy");
    assert_contains(run_expecting(0, "rondo export whole --c whole.c"), "3 frames, oldest first");
    run_expecting(0, "rondo record whole --steps 4 --size 64x64 -o whole.gif");
}

TEST(a_plug_in_has_it_too) {
    assert_contains(run_expecting(0, "rondo check-env " PROBE("good") " env.history=5 --steps 200"),
                    "5 frames of 1 x u8");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_resumes_and_every_command_follows_it),
        cmocka_unit_test(a_plug_in_has_it_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
