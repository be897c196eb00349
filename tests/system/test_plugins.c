// Code is loaded only where a command line allows it.
#include "tests/support/probe.h"

TEST(a_plugin_trains_resumes_and_is_evaluated_only_when_allowed) {
    run_expecting(
        0, "sh -c 'mkdir -p \"my envs\" && printf \"env.name=probe.so\\n\" >\"my envs/p.ini\"'");
    run_expecting(0, "cp " PROBE("good") " 'my envs'");
    run_expecting(0, "rondo train 'my envs/p.ini' --run-dir ini " SHORT_RUN);
    assert_contains(run_expecting(0, "cat ini/config.ini"), "/my envs/probe.so");
    run_expecting(0, "rondo train --run-dir ini run.steps=2048");
    assert_true(summary_number("ini", "steps") == 2048);

    assert_contains(run_expecting(2, "rondo eval ini"), "add --allow-env '/");
    assert_contains(run_expecting(2, "rondo eval ini --allow-env other.so"), "--allow-env");
    assert_true(eval_number("ini --allow-env " PROBE("good"), "mean_length") == 100);
    assert_true(eval_number("ini 'env.name=my envs/probe.so'", "mean_length") == 100);
}

TEST(the_command_that_resumes_has_the_options_of_the_actors) {
    const char *said = run_expecting(
        0, "rondo train env.name=" PROBE(
               "good") " " SHORT_RUN " --run-dir whole --python 'my python' --allow-env other.so");
    assert_contains(said,
                    "rondo train --run-dir whole --python 'my python' --allow-env other.so\n");
}

TEST(a_bad_plugin_is_named) {
    assert_contains(run_expecting(2, "rondo train env.name=./none.so"), "none.so");
    assert_contains(run_expecting(2, "rondo train env.name=" PROBE("newer")), "version 2");
    assert_contains(run_expecting(2, "rondo train env.name=" PROBE("incomplete")), "no destroy");
    assert_contains(run_expecting(2, "rondo train env.name=" PROBE("unnamed")), "rondo_env");
}

static void assert_refused(Process *learner, const Address *address, const char *flags,
                           const char *why) {
    assert_contains(run_expecting(2, "actor --connect %s %s", address->text, flags), why);
    process_await_said(learner, why, 1);
}

// The learner names a plug-in that would load, and then one that exists nowhere.
TEST(an_actor_loads_only_its_own_path_and_the_learner_waits_for_one_that_can) {
    const char *names[] = {PROBE("good"), "/nowhere/probe.so"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        Address address = unique_address();
        Process learner = process_start(
            "learner env.name=%s " SHORT_RUN " run.steps=1e9 --listen %s", names[i], address.text);
        assert_refused(&learner, &address, "", "add --allow-env");
        assert_refused(&learner, &address, "--allow-env other.so", "add --allow-env");
        assert_refused(&learner, &address, "--allow-env missing/probe.so", "cannot load");
        Process actor = process_start(
            "actor --threads 1 --connect %s --allow-env " PROBE("good") " --allow-env other.so",
            address.text);
        process_await_said(&learner, "joined", 1);
        assert_refused(&learner, &address, "--allow-env " PROBE("stale"), "seeded rollout");
        assert_int_equal(process_count_said(&learner, "refused actor"), 4);
        process_kill(&actor);
        process_kill(&learner);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plugin_trains_resumes_and_is_evaluated_only_when_allowed),
        cmocka_unit_test(the_command_that_resumes_has_the_options_of_the_actors),
        cmocka_unit_test(a_bad_plugin_is_named),
        cmocka_unit_test(an_actor_loads_only_its_own_path_and_the_learner_waits_for_one_that_can),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
