// Bridged runs as a user starts them, and what goes wrong in them.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "tests/support/probe.h"

#define CARTPOLE "env.name=gym:CartPole-v1 " SHORT_RUN " run.steps=8192 eval.every=4096"
#define TROUBLED "env.name=gym:samples:Troubled " SHORT_RUN " run.steps=8192 eval.every=4096"
#define FREQUENT " run.log_rounds=1 run.checkpoint_seconds=0.02"

static int copy_samples(void **state) {
    (void)state;
    run_expecting(0, "cp '" SOURCE_DIR "/tests/python/samples.py' .");
    return 0;
}

static void await_progress(const char *run, double steps) {
    EVENTUALLY(latest_steps(run) >= steps);
}

static bool is_repeatable(const char *run) {
    json_t *summary = json_load_file(run_file(run, "summary.json").text, 0, NULL);
    const json_t *flag = json_object_get(summary, "repeatable");
    assert_true(json_is_boolean(flag));
    bool repeatable = json_is_true(flag);
    json_decref(summary);
    return repeatable;
}

TEST(the_tensors_are_the_same_for_any_actors_and_after_any_kill) {
    run_expecting(0, "rondo train " CARTPOLE " --run-dir one --actors 1");
    run_expecting(0, "rondo train " CARTPOLE " --run-dir three --actors 3");
    assert_same_tensors("one", "three");

    Address address = unique_address();
    Process learner =
        process_start("learner " CARTPOLE FREQUENT " --run-dir killed --listen %s", address.text);
    Process actor =
        process_start("actor --threads 2 --connect %s --allow-env gym:CartPole-v1", address.text);
    await_progress("killed", 1024);
    pid_t children[8];
    int count = process_children(&actor, "python", children, COUNT_OF(children));
    assert_in_range(count, 1, 2);
    for (int i = 0; i < count; i++) assert_int_equal(kill(children[i], SIGKILL), 0);
    process_await_said(&learner, "a job failed", 1);
    await_progress("killed", latest_steps("killed") + 512);
    process_kill(&learner);
    assert_true(latest_steps("killed") < 8192);
    process_kill(&actor);
    run_expecting(0, "rondo train --run-dir killed");
    assert_same_tensors("one", "killed");
    assert_true(is_repeatable("killed"));
}

TEST(regrouping_the_environments_changes_no_bit) {
    static const char *const envs[] = {"gym:CartPole-v1", "gym:Pendulum-v1 algo.name=sac"};
    static const char *const shapes[] = {"run.shards=1 run.envs=8", "run.shards=8 run.envs=1",
                                         "run.shards=auto run.envs=2"};
    for (int env = 0; env < COUNT_OF(envs); env++) {
        char runs[COUNT_OF(shapes)][32];
        for (int i = 0; i < COUNT_OF(shapes); i++) {
            text_format(runs[i], sizeof runs[i], "regrouped-%d-%d", env, i);
            run_expecting(0,
                          "rondo train env.name=%s " SHORT_RUN " run.steps=2048 algo.batch=16 %s "
                          "--run-dir %s",
                          envs[env], shapes[i], runs[i]);
            if (i > 0) assert_same_tensors(runs[i], runs[0]);
        }
    }
}

TEST(an_unrepeatable_environment_is_reported_and_trains_and_resumes) {
    const char *said =
        run_expecting(0, "rondo train env.name=gym:samples:Unseeded " SHORT_RUN " --run-dir loose");
    assert_contains(said, "does not repeat itself");
    assert_contains(said, "self.np_random");
    assert_false(is_repeatable("loose"));
    said = run_expecting(0, "rondo train --run-dir loose --actors 2 run.steps=2048");
    assert_contains(said, "open episodes were cut short");
    assert_null(strstr(said, "refused"));
    assert_true(summary_number("loose", "steps") == 2048);
}

TEST(prints_and_a_hang_change_nothing) {
    assert_contains(run_expecting(0, "rondo train " TROUBLED " --run-dir calm"), "a write");
    assert_true(eval_number("calm --allow-env gym:samples:Troubled 2>prints", "mean_length") > 1);

    Process train =
        process_start("rondo train " TROUBLED FREQUENT " run.env_timeout=5 --run-dir stuck");
    await_progress("stuck", 128);
    run_expecting(0, "touch hang");
    process_expect(&train, 0);
    assert_contains(process_output(&train), "run.env_timeout");
    assert_same_tensors("calm", "stuck");
}

TEST(a_hang_ends_the_commands_that_play_a_policy) {
    run_expecting(0, "rondo train env.name=gym:samples:Quick " SHORT_RUN " --run-dir played");
#define STALLING " played env.name=gym:samples:stalling env.length=400 --timeout 5"
    Process players[] = {process_start("rondo eval --episodes 1" STALLING),
                         process_start("rondo record -o played.png --steps 400" STALLING)};
    for (int i = 0; i < COUNT_OF(players); i++) {
        process_expect(&players[i], 1);
        assert_contains(process_output(&players[i]), "Python hung for 5 s (--timeout)");
    }
}

TEST(the_command_that_repeats_a_failed_job_allows_its_text) {
    Process train = process_start("rondo train " TROUBLED FREQUENT
                                  " 'env.label=a b' run.steps=1e9 --run-dir poisoned");
    await_progress("poisoned", 128);
    run_expecting(0, "touch raise");
    process_expect(&train, 1);
    const char *command = strstr(process_output(&train), "to reproduce it: ");
    assert_non_null(command);
    command += strlen("to reproduce it: ");
    assert_contains(run_expecting(2, "%.*s", (int)strcspn(command, "\n"), command), "the wheels");
    run_expecting(0, "rm raise");
}

TEST(an_exception_reaches_the_learner_with_its_traceback) {
    Address address = unique_address();
    Process learner = process_start("learner " TROUBLED FREQUENT " run.steps=1e9 --run-dir raised "
                                    "--listen %s",
                                    address.text);
    Process actor = process_start("actor --threads 1 --connect %s --allow-env gym:samples:Troubled",
                                  address.text);
    await_progress("raised", 128);
    run_expecting(0, "touch raise");
    process_expect(&learner, 1);
    run_expecting(0, "rm raise");
    const char *said = process_output(&learner);
    assert_contains(said, "ValueError: the wheels came off (traceback: samples.py:");
    assert_contains(said, "in do_raise `raise ValueError(");
    assert_contains(said, "in step)");
    process_kill(&actor);
}

TEST(no_child_or_grandchild_outlives_a_killed_actor) {
    Address address = unique_address();
    Process learner = process_start("learner " TROUBLED " --listen %s", address.text);
    run_expecting(0, "touch fork");
    Process actor =
        process_start("actor --connect %s --allow-env gym:samples:Troubled", address.text);
    EVENTUALLY(file_exists(scratch_path("forked").text));
    char *rest;
    pid_t child = (pid_t)strtol(run_expecting(0, "cat forked"), &rest, 10);
    pid_t grandchild = (pid_t)strtol(rest, NULL, 10);
    assert_true(pid_is_running(child) && pid_is_running(grandchild));
    assert_int_equal(kill(actor.pid, SIGKILL), 0);
    EVENTUALLY(!pid_is_running(child) && !pid_is_running(grandchild));
    process_wait(&actor);
    process_kill(&learner);
}

TEST(only_a_command_line_allows_code_and_text) {
#define LABELLED "env.name=gym:samples:Quick env.label=os env.pay=0 env.length=5 " SHORT_RUN
    run_expecting(0, "rondo train " LABELLED " --run-dir labelled");
    run_expecting(0, "rondo train --run-dir labelled run.steps=1536");
    assert_contains(run_expecting(2, ELSEWHERE "rondo eval labelled"),
                    "add --allow-env gym:samples:Quick --allow-env env.label=os\n");
    assert_contains(run_expecting(2, ELSEWHERE "rondo eval labelled env.name=gym:samples:Quick"),
                    "add --allow-env env.label=os");
    assert_contains(
        run_expecting(2, ELSEWHERE "rondo train --run-dir labelled env.name=gym:samples:Quick"),
        "add --allow-env env.label=os");
    assert_true(eval_number("labelled", "mean_length") == 5);
    run_expecting(0, "env -C labelled PYTHONPATH=.. rondo eval . --episodes 1");
    run_expecting(0, "touch labelled/samples.py");
    assert_contains(run_expecting(2, "env -C labelled rondo eval ."),
                    "add --allow-env gym:samples:Quick");
    const char *allowed = "labelled --allow-env gym:samples:Quick --allow-env env.label=os";
    assert_true(eval_number(allowed, "mean_length") == 5);
    assert_true(eval_number("labelled env.name=gym:samples:Quick env.label=x", "mean_return") == 0);

    Address address = unique_address();
    Process learner = process_start("learner " LABELLED " --listen %s", address.text);
    const char *cases[][2] = {
        {"", "add --allow-env gym:samples:Quick"},
        {"--allow-env gym:samples:Walk", "add --allow-env gym:samples:Quick"},
        {"--allow-env gym:samples:Quick --allow-env env.label=o", "add --allow-env env.label=os"},
        {"--allow-env gym:samples:Quick --allow-env env.label=os --python none", "cannot start"}};
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_contains(run_expecting(2, "actor --connect %s %s", address.text, cases[i][0]),
                        cases[i][1]);
    run_expecting(0, "actor --connect %s --allow-env gym:samples:Quick --allow-env env.label=os",
                  address.text);
    process_expect(&learner, 0);
}

TEST(an_installed_environment_is_scored_without_leave_but_for_its_text) {
    run_expecting(0, "rondo train env.name=gym:CartPole-v1 " SHORT_RUN " --run-dir plain");
    run_expecting(0, "sh -c 'echo exit\\(9\\) >gymnasium.py'"); // must not stand in for the package
    assert_true(eval_number("plain --episodes 2", "mean_return") > 5);
    run_expecting(0, "rm gymnasium.py");
    run_expecting(0, "rondo train env.name=gym:FrozenLake-v1 env.map_name=8x8 " SHORT_RUN
                     " --run-dir lake");
    assert_contains(run_expecting(2, ELSEWHERE "rondo eval lake"),
                    "add --allow-env env.map_name=8x8\n");
    run_expecting(0, ELSEWHERE "rondo train --run-dir plain run.steps=1088");
}

TEST(an_endless_episode_is_pointed_out_and_can_be_cut) {
    run_expecting(0, "rondo train env.name=gym:samples:Copied eval.max_steps=5 " SHORT_RUN
                     " --run-dir endless");
#define ENDLESS "rondo eval endless --allow-env gym:samples:Copied --episodes 1 --max-steps "
    assert_null(strstr(run_expecting(0, ENDLESS "50"), "has lasted"));
    const char *said = run_expecting(0, ENDLESS "30001");
    assert_contains(said, "an episode has lasted 30000 steps");
    assert_contains(said, "1 of them were cut after 30001 steps");
}

TEST(what_is_missing_or_unfit_is_refused_with_what_to_do) {
    run_expecting(0, "python -m venv --without-pip bare");
    const char *cases[][2] = {
        {"CartPole-v1 --python ./none", "name a Python that has Gymnasium with --python"},
        {"CartPole-v1 --python bare", "-m pip install gymnasium"},
        {"CartPoll-v1", "Did you mean: `CartPole`?"},
        {"CartPole-v1 env.colour=1", "env.colour: it takes no such keyword argument"},
        {"nowhere:make", "there is no module nowhere"},
        {"samples.py:Quick", "not a module's name"},
        {"samples:absent", "no function or class called absent"},
        {"samples:needs_a_package", "'no_such_package'; install it"},
        {"samples:not_an_env", "needs a single gymnasium.Env"},
        {"samples:with_spaces env.observation=1", "observation['note'] is a Text"},
        {"samples:with_spaces env.observation=2", "has 17 parts"},
        {"samples:with_spaces env.observation=4", "has the shape (2,), and its space has (5,)"},
        {"samples:with_spaces env.action=2", "the action is a Tuple"},
        {"samples:with_spaces env.action=3", "needs finite bounds"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_contains(run_expecting(2, "rondo train " SHORT_RUN " env.name=gym:%s", cases[i][0]),
                        cases[i][1]);
    assert_null(strstr(run_expecting(2, "rondo train ppo env.name=gym:CartPole-v1 --python bare"),
                       "Traceback"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tensors_are_the_same_for_any_actors_and_after_any_kill),
        cmocka_unit_test(regrouping_the_environments_changes_no_bit),
        cmocka_unit_test(an_unrepeatable_environment_is_reported_and_trains_and_resumes),
        cmocka_unit_test(prints_and_a_hang_change_nothing),
        cmocka_unit_test(a_hang_ends_the_commands_that_play_a_policy),
        cmocka_unit_test(the_command_that_repeats_a_failed_job_allows_its_text),
        cmocka_unit_test(an_exception_reaches_the_learner_with_its_traceback),
        cmocka_unit_test(no_child_or_grandchild_outlives_a_killed_actor),
        cmocka_unit_test(only_a_command_line_allows_code_and_text),
        cmocka_unit_test(an_installed_environment_is_scored_without_leave_but_for_its_text),
        cmocka_unit_test(an_endless_episode_is_pointed_out_and_can_be_cut),
        cmocka_unit_test(what_is_missing_or_unfit_is_refused_with_what_to_do),
    };
    return cmocka_run_group_tests(tests, copy_samples, NULL);
}
