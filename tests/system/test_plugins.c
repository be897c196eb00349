// Code is loaded only where a command line allows it, or did when the run was trained.
#include "tests/support/probe.h"

TEST(a_plugin_trains_resumes_and_is_evaluated_only_when_allowed) {
    run_expecting(
        0, "sh -c 'mkdir -p \"my envs\" && printf \"env.name=probe.so\\n\" >\"my envs/p.ini\"'");
    run_expecting(0, "cp " PROBE("good") " 'my envs'");
    run_expecting(0, "rondo train 'my envs/p.ini' --run-dir ini " SHORT_RUN);
    assert_contains(run_expecting(0, "cat ini/config.ini"), "/my envs/probe.so");
    run_expecting(0, "rondo train --run-dir ini run.steps=2048");
    assert_true(summary_number("ini", "steps") == 2048);

    run_expecting(0, "rm ini/trust-id");
    assert_contains(run_expecting(2, "rondo eval ini"), "add --allow-env '/");
    assert_contains(run_expecting(2, "rondo eval ini --allow-env other.so"), "--allow-env");
    assert_true(eval_number("ini --allow-env " PROBE("good"), "mean_length") == 100);
    assert_true(eval_number("ini 'env.name=my envs/probe.so'", "mean_length") == 100);
}

#define ASKS(command) assert_contains(run_expecting(2, command), "add --allow-env")

TEST(an_own_run_needs_no_leave_wherever_it_is) {
    run_expecting(0, TRAIN_PROBE " --run-dir started");
    run_expecting(0, "sh -c 'cp -r started moved && rm -r started'");
    assert_true(eval_number("moved", "mean_length") == 100);
    assert_true(eval_number("moved/policy.safetensors", "mean_length") == 100);
    run_expecting(0, "rondo train --run-dir moved run.steps=1088");
    run_expecting(0, "rondo train moved/config.ini run.steps=64 --run-dir repeated");
    assert_true(eval_number("repeated", "mean_length") == 100);

    Address address = unique_address();
    Process learner = process_start(
        "learner env.name=" PROBE("good") " " SHORT_RUN " --run-dir apart --listen %s",
        address.text);
    run_expecting(0, "actor --threads 1 --connect %s --allow-env " PROBE("good"), address.text);
    process_expect(&learner, 0);
    assert_true(eval_number("apart", "mean_length") == 100);
}

TEST(a_run_from_elsewhere_loads_nothing_unasked) {
    run_expecting(0, "sh -c 'mkdir gift && cp \"$0\" gift' " PROBE("good"));
    run_expecting(0, ELSEWHERE "rondo train env.name=gift/probe.so " SHORT_RUN " --run-dir theirs");
    run_expecting(0, "ln -s theirs/config.ini linked.ini");
    run_expecting(0, TRAIN_PROBE " --run-dir mine");
    ASKS("rondo eval theirs");
    ASKS("rondo train --run-dir theirs run.steps=1088");
    ASKS("rondo train theirs/config.ini");
    ASKS("rondo train linked.ini");
    // The learner goes by the checkpoint, whatever config.ini says.
    run_expecting(0, "sh -c 'cp -r theirs masked && echo env.name=snake >masked/config.ini'");
    assert_contains(run_expecting(1, "rondo train --run-dir masked run.steps=1088"),
                    "add --allow-env");

    // The name of an own run allows only what that run was trained with.
    run_expecting(0, "cp mine/trust-id theirs");
    ASKS("rondo eval theirs");
    ASKS("rondo train --run-dir theirs run.steps=1088");
    run_expecting(0, "cp theirs/best.safetensors mine");
    ASKS("rondo eval mine");

    // What is remembered is the path that was allowed, and not the one that the run names.
    run_expecting(0, "sh -c 'echo kept >outside && ln -sf ../outside theirs/trust-id'");
    run_expecting(0, "rondo train --run-dir theirs run.steps=1088 --allow-env " PROBE("good"));
    assert_string_equal(run_expecting(0, "cat outside"), "kept\n");
    run_expecting(0, "truncate -s 0 gift/probe.so");
    assert_true(eval_number("theirs", "mean_length") == 100);
    run_expecting(0, "rondo train --run-dir theirs run.steps=1152");
}

TEST(a_plugin_inside_the_run_is_not_trusted_once_it_is_replaced) {
    run_expecting(0, "sh -c 'mkdir bundle && cp \"$0\" bundle' " PROBE("good"));
    run_expecting(0, "rondo train env.name=bundle/probe.so " SHORT_RUN " --run-dir bundle");
    assert_true(eval_number("bundle", "mean_length") == 100);
    run_expecting(0, "cp -p " PROBE("stale") " bundle");
    ASKS("rondo eval bundle");
}

TEST(a_run_trains_where_trust_cannot_be_kept) {
    run_expecting(0, "mkdir -p -m 777 .elsewhere/open/rondo/runs");
    assert_contains(run_expecting(0, "XDG_STATE_HOME=\"$PWD/.elsewhere/open\" " TRAIN_PROBE),
                    "may take --allow-env");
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
        cmocka_unit_test(an_own_run_needs_no_leave_wherever_it_is),
        cmocka_unit_test(a_run_from_elsewhere_loads_nothing_unasked),
        cmocka_unit_test(a_plugin_inside_the_run_is_not_trusted_once_it_is_replaced),
        cmocka_unit_test(a_run_trains_where_trust_cannot_be_kept),
        cmocka_unit_test(the_command_that_resumes_has_the_options_of_the_actors),
        cmocka_unit_test(a_bad_plugin_is_named),
        cmocka_unit_test(an_actor_loads_only_its_own_path_and_the_learner_waits_for_one_that_can),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
