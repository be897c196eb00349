// run.snapshot_every
#include "tests/support/probe.h"

// Rounds have 64 steps, which do not divide the interval.
#define TRAIN TRAIN_PROBE " run.horizon=1024 run.snapshot_every=300 "

static int train_reference(void **state) {
    (void)state;
    assert_contains(run_expecting(0, TRAIN "--run-dir calm"), "snapshots: 3 of ");
    return 0;
}

TEST(each_is_the_policy_of_its_steps_and_can_be_used) {
    assert_string_equal(run_expecting(0, "ls calm/snapshots"),
                        "000000000320.safetensors\n000000000640.safetensors\n"
                        "000000000960.safetensors\n");
    run_expecting(0, TRAIN_PROBE " run.horizon=1024 run.steps=640 --run-dir short");
    assert_false(file_exists(run_file("short", "snapshots").text));
    run_expecting(0, "cmp short/policy.safetensors calm/snapshots/000000000640.safetensors");
    // The user has allowed the plug-in for this run, and nobody else has.
    assert_close(eval_number("calm/snapshots/000000000640.safetensors --episodes 2", "steps"), 640,
                 0);
    run_expecting(2, "env " ELSEWHERE "rondo eval calm/snapshots/000000000640.safetensors");
    run_expecting(0, "rondo export calm/snapshots/000000000320.safetensors --c early.c");
}

TEST(a_killed_run_leaves_the_same_files) {
    Address address = unique_address();
    Process learner = process_start(
        "learner env.name=" PROBE("good") " " SHORT_RUN
                                          " run.snapshot_every=300 run.checkpoint_seconds=0 "
                                          "--run-dir killed --listen %s",
        address.text);
    Process actor = process_start("actor --connect %s --allow-env " PROBE("good"), address.text);
    EVENTUALLY(file_exists(run_file("killed", "snapshots/000000000320.safetensors").text));
    process_kill(&learner);
    process_kill(&actor);
    run_expecting(0, TRAIN "--actors 3 --run-dir killed");
    run_expecting(0, "diff -r killed/snapshots calm/snapshots");
}

TEST(one_that_could_not_be_written_is_written_on_resuming) {
    run_expecting(0, "mkdir blocked");
    run_expecting(0, "touch blocked/snapshots");
    assert_contains(run_expecting(2, TRAIN "--run-dir blocked"), "saved a checkpoint");
    run_expecting(0, "rm blocked/snapshots");
    run_expecting(0, "rondo train --run-dir blocked");
    run_expecting(0, "diff -r blocked/snapshots calm/snapshots");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_is_the_policy_of_its_steps_and_can_be_used),
        cmocka_unit_test(a_killed_run_leaves_the_same_files),
        cmocka_unit_test(one_that_could_not_be_written_is_written_on_resuming),
    };
    return cmocka_run_group_tests(tests, train_reference, NULL);
}
