// Whatever happens to a run, it ends as an undisturbed one does.
#include <signal.h>

#include "common/base/text.h"
#include "tests/support/process.h"
#include "tests/support/results.h"

// The replay wraps many times. Neither the lines of metrics nor the evaluations divide the run.
#define RUN                                                                                   \
    "snake run.device=cpu run.steps=50_000 run.lag=2 run.log_rounds=7 replay.capacity=9_000 " \
    "net.hidden=32 algo.batch=16 algo.n_step=3 eval.every=9_000 eval.episodes=9 "             \
    "eval.max_steps=300"
// A run that is disturbed must not end first, however slow the test is.
#define ENDLESS RUN " run.horizon=50_000 algo.lr_restarts=50_000:1e12 run.steps=1e12"

static int train_reference(void **state) {
    (void)state;
    run_expecting(0, "rondo train " RUN " --run-dir calm");
    return 0;
}

TEST(a_run_is_extended) {
    run_expecting(0, "rondo train " RUN " run.horizon=50_000 run.steps=300 --run-dir grown");
    run_expecting(0, "rondo train " RUN " run.steps=23_456 --run-dir grown");
    assert_contains(run_expecting(0, "rondo train --run-dir grown run.steps=5e4 run.threads=1"),
                    "resuming after 23.6k steps");
    assert_same_run("grown", "calm");
}

TEST(a_finished_run_stays_as_it_is) {
    run_expecting(0, "cp -r calm again");
    assert_contains(run_expecting(0, "rondo train " RUN " --run-dir again"), "already finished");
    run_expecting(0, "diff again/summary.json calm/summary.json");
    assert_same_run("again", "calm");
    run_expecting(0, "diff -r again/checkpoint calm/checkpoint");
}

static void await_more_steps(const char *run, double more) {
    double steps = latest_steps(run);
    EVENTUALLY(latest_steps(run) >= steps + more);
}

static void assert_ends_as_if_undisturbed(const char *run) {
    double steps = latest_steps(run) + 20000;
    assert_contains(run_expecting(0, "rondo train --run-dir '%s' run.steps=%.0f", run, steps),
                    "resuming after");
    run_expecting(0, "rm -rf undisturbed");
    run_expecting(0, "rondo train " ENDLESS " run.steps=%.0f --run-dir undisturbed", steps);
    assert_same_run(run, "undisturbed");
}

TEST(signals_save_and_the_printed_command_resumes) {
    char command[512] = "rondo train " ENDLESS " --run-dir 'stopped run'";
    for (int i = 0; i < 2; i++) {
        Process train = process_start("%s", command);
        process_await_said(&train, "joined", 1);
        await_more_steps("stopped run", 1);
        process_signal(&train, i ? SIGTERM : SIGINT);
        process_expect(&train, 1);
        assert_int_equal(process_count_said(&train, "resuming after"), i);
        assert_int_equal(process_count_said(&train, "resuming after 0 steps"), 0);
        const char *said = strstr(process_output(&train), "to resume: ");
        assert_non_null(said);
        said += strlen("to resume: ");
        text_format(command, sizeof command, "%.*s", (int)strcspn(said, "\n"), said);
    }
    assert_ends_as_if_undisturbed("stopped run");
}

// Leaves the learner stopped if it has a file of a checkpoint half written.
static bool freeze_in_a_save(Process *learner, const char *pattern) {
    assert_false(process_ended(learner));
    process_signal(learner, SIGSTOP);
    Process look = process_start("ls rough/checkpoint/%s.part", pattern);
    if (process_wait(&look) == 0) return true;
    process_signal(learner, SIGCONT);
    return false;
}

static Process start_learner(const Address *address) {
    Process learner =
        process_start("learner " ENDLESS
                      " --run-dir rough run.checkpoint_seconds=0 run.actor_timeout=1 --listen %s",
                      address->text);
    process_await_said(&learner, "joined", 1);
    return learner;
}

static Process start_actor(const Address *address) {
    return process_start("actor --connect %s --threads 2", address->text);
}

TEST(killing_and_freezing_changes_nothing) {
    Address address = unique_address();
    Process actor = start_actor(&address), learner;
    static const char *const half_written[] = {"replay-*", "state-*"};
    for (int i = 0; i < COUNT_OF(half_written); i++) {
        learner = start_learner(&address);
        EVENTUALLY(freeze_in_a_save(&learner, half_written[i]));
        process_kill(&learner);
    }
    learner = start_learner(&address);
    process_kill(&actor);
    Process frozen = start_actor(&address);
    process_await_said(&learner, "joined", 2);
    await_more_steps("rough", 20000);
    process_signal(&frozen, SIGSTOP);
    actor = start_actor(&address);
    process_await_said(&learner, "went silent", 1);
    process_signal(&frozen, SIGCONT);
    await_more_steps("rough", 20000);
    process_kill(&learner);
    process_kill(&actor);
    process_kill(&frozen);
    assert_ends_as_if_undisturbed("rough");
    run_expecting(0, "sh -c 'test $(ls rough/checkpoint | grep -c ^state) = 2'");
}

TEST(a_change_that_would_make_another_run_is_refused) {
    static const char *const changes[][2] = {{"net.hidden=33", "net.hidden=33: the run has 32"},
                                             {"run.seed=9", "run.seed"},
                                             {"run.shards=2", "run.shards"},
                                             {"algo.lr=0.5", "algo.lr"},
                                             {"env.width=9", "env.width is 9"},
                                             {"env.name=cartpole", "env.name"},
                                             {"run.steps=1000", "run.steps=1000"},
                                             {"replay.capacity=9", "replay.capacity"}};
    run_expecting(0, "cp -r calm changed");
    for (int i = 0; i < COUNT_OF(changes); i++) {
        const char *said = run_expecting(EXIT_BAD_INPUT, "rondo train " RUN " --run-dir changed %s",
                                         changes[i][0]);
        assert_contains(said, "cannot resume");
        assert_contains(said, changes[i][1]);
    }
    run_expecting(0, "diff -r calm changed");
}

TEST(a_new_run_starts_from_a_policy) {
    // No update comes before replay.start, so the weights stay those that it began with.
    run_expecting(0, "rondo train " RUN
                     " run.steps=1 run.init=calm/policy.safetensors --run-dir heir");
    assert_int_equal(tensors_hash("heir", "policy.safetensors"),
                     tensors_hash("calm", "policy.safetensors"));
    run_expecting(0, "rondo train " RUN " run.steps=1 run.init=calm --run-dir best-heir");
    assert_int_equal(tensors_hash("best-heir", "policy.safetensors"),
                     tensors_hash("calm", "best.safetensors"));
    assert_contains(run_expecting(EXIT_BAD_INPUT, "rondo train snake run.init=calm"), "net.*");
    assert_contains(run_expecting(EXIT_BAD_INPUT, "rondo train snake-grid run.init=calm"),
                    "the policy needs 'features'");
    assert_contains(run_expecting(EXIT_BAD_INPUT, "rondo train snake run.init=gone"), "gone");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_is_extended),
        cmocka_unit_test(a_finished_run_stays_as_it_is),
        cmocka_unit_test(signals_save_and_the_printed_command_resumes),
        cmocka_unit_test(killing_and_freezing_changes_nothing),
        cmocka_unit_test(a_change_that_would_make_another_run_is_refused),
        cmocka_unit_test(a_new_run_starts_from_a_policy),
    };
    return cmocka_run_group_tests(tests, train_reference, NULL);
}
