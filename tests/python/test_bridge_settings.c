// Settings of Rondo's that meet a Python environment's keyword arguments.
#include "tests/support/probe.h"

static int copy_samples(void **state) {
    (void)state;
    run_expecting(0, "cp '%s/samples.py' '%s/remembering.py' .", SOURCE_DIR "/tests/python",
                  SOURCE_DIR "/tests/python");
    return 0;
}

TEST(history_is_rondos_unless_the_environment_takes_it) {
    run_expecting(0,
                  "rondo train env.name=gym:CartPole-v1 env.history=3 " SHORT_RUN " --run-dir a");
    assert_contains(run_expecting(0, "rondo export a --c a.c"), "3 frames");

    run_expecting(0, "rondo train env.name=gym:remembering:Own env.history=3 " SHORT_RUN
                     " --run-dir own");
    assert_close(summary_number("own", "length_mean"), 3, 0);
    assert_null(strstr(run_expecting(0, "rondo export own --c own.c"), "3 frames"));
}

#define QUICK "env.name=gym:samples:Quick eval.env.length=7 eval.env.label=mine " SHORT_RUN

TEST(text_for_an_evaluation_needs_permission) {
    run_expecting(0, "rondo train " QUICK " --run-dir b");
    json_t *lines = json_lines("b", "evaluations.jsonl");
    assert_close(number_in(json_array_get(lines, 0), "mean_length"), 7, 0);
    json_decref(lines);
    run_expecting(0, "rondo train --run-dir b");
    assert_contains(
        run_expecting(2, "env " ELSEWHERE "rondo train --run-dir b --allow-env gym:samples:Quick"),
        "--allow-env eval.env.label=mine");

    Address address = unique_address();
    Process learner = process_start("learner " QUICK " --listen %s", address.text);
    assert_contains(
        run_expecting(2, "actor --connect %s --allow-env gym:samples:Quick", address.text),
        "--allow-env eval.env.label=mine");
    process_kill(&learner);
}

TEST(the_command_for_a_poison_job_has_the_permissions_of_the_evaluation) {
    Process run = process_start("rondo train env.name=gym:samples:Troubled env.label=ours "
                                "eval.env.label=mine " SHORT_RUN " run.shards=1 run.steps=1e9 "
                                "run.log_rounds=1 --actors 1 --run-dir poisoned");
    EVENTUALLY(latest_steps("poisoned") > 0);
    run_expecting(0, "touch raise");
    process_expect(&run, EXIT_FAILED);
    static const char lead[] = "to reproduce it: ";
    assert_contains(process_output(&run), lead);
    const char *command = strstr(process_output(&run), lead) + strlen(lead);
    Process again = process_start("%.*s", (int)strcspn(command, "\n"), command);
    process_await_said(&again, "the wheels", 1); // so it was allowed to make the environment
    process_wait(&again);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(history_is_rondos_unless_the_environment_takes_it),
        cmocka_unit_test(text_for_an_evaluation_needs_permission),
        cmocka_unit_test(the_command_for_a_poison_job_has_the_permissions_of_the_evaluation),
    };
    return cmocka_run_group_tests(tests, copy_samples, NULL);
}
