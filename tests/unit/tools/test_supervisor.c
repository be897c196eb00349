// The supervisor runs in a process of its own, with shell scripts for its learner and actors.
#include "tools/launch/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/stderr.h"
#include "common/base/text.h"
#include "tests/support/testing.h"

enum { PATIENCE_MS = 20000 };

// All processes of the run write to one pipe, which therefore ends only when the last is gone.
typedef struct {
    pid_t pid;
    int output, input; // a script's `read` waits for a line of input
    Buffer said;
} SupervisedRun;

__attribute__((noreturn)) static void be_supervisor(const Supervision *plan) {
    Error err = {0};
    bool ok = supervise(plan, &err);
    stderr_print("%s", err.text);
    stderr_flush();
    _exit(ok ? 0 : err.status);
}

static SupervisedRun start_plan(const Supervision *plan) {
    int output[2], input[2];
    assert_true(pipe2(output, O_CLOEXEC) == 0 && pipe2(input, O_CLOEXEC) == 0 && fflush(NULL) == 0);
    SupervisedRun run = {.pid = fork(), .output = output[0], .input = input[1]};
    assert_true(run.pid >= 0);
    if (run.pid == 0) {
        CHECK(setpgid(0, 0) == 0 && dup2(input[0], 0) == 0);
        CHECK(dup2(output[1], 1) == 1 && dup2(output[1], 2) == 2 && close(input[1]) == 0);
        be_supervisor(plan);
    }
    close(output[1]);
    close(input[0]);
    buffer_add(&run.said, "", 0);
    return run;
}

static SupervisedRun start(char *learner, char *actor, int actors, double grace) {
    char *learner_line[] = {"/bin/sh", "-c", learner, NULL};
    char *actor_line[] = {"/bin/sh", "-c", actor, NULL};
    return start_plan(
        &(Supervision){learner_line, actor_line, actors, .first_delay = 1e-4, .grace = grace});
}

static bool hear_more(SupervisedRun *run) {
    if (poll(&(struct pollfd){.fd = run->output, .events = POLLIN}, 1, PATIENCE_MS) != 1) {
        kill(run->pid, SIGKILL);
        fail_msg("the run hangs, having said: %s", run->said.data);
    }
    char chunk[512];
    ssize_t got = read(run->output, chunk, sizeof chunk);
    if (got > 0) buffer_add(&run->said, chunk, got);
    return got > 0;
}

static int times_said(const SupervisedRun *run, const char *text) {
    int count = 0;
    for (const char *at = run->said.data; (at = strstr(at, text)); at++) count++;
    return count;
}

static void await(SupervisedRun *run, const char *text, int times) {
    while (times_said(run, text) < times)
        if (!hear_more(run)) fail_msg("no \"%s\" in: %s", text, run->said.data);
}

// Waits until no process is left, and returns the exit status, or minus the fatal signal.
static int finish(SupervisedRun *run) {
    while (hear_more(run)) continue;
    int status = 0;
    assert_int_equal(waitpid(run->pid, &status, 0), run->pid);
    close(run->output);
    close(run->input);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

static void release_learner(const SupervisedRun *run) {
    assert_int_equal(write(run->input, "\n", 1), 1);
}

#define LINGER "echo up; exec sleep 100"

TEST(the_learners_status_is_the_result_and_nothing_is_left) {
    char *learners[] = {"read go", "read go; exit 1", "read go; exit 2"};
    for (int status = 0; status < COUNT_OF(learners); status++) {
        SupervisedRun run = start(learners[status], "sleep 100 & echo up; wait", 3, 100);
        await(&run, "up", 3);
        release_learner(&run);
        assert_int_equal(finish(&run), status);
        assert_string_equal(run.said.data, "up\nup\nup\n");
        buffer_free(&run.said);
    }
}

TEST(a_killed_learner_is_a_failure) {
    SupervisedRun run = start("kill -9 $$", LINGER, 1, 100);
    assert_int_equal(finish(&run), EXIT_FAILED);
    assert_contains(run.said.data, "the learner was killed by signal 9");
    buffer_free(&run.said);
}

TEST(nothing_outlives_a_killed_supervisor) {
    SupervisedRun run = start(LINGER, LINGER, 2, 100);
    await(&run, "up", 3);
    assert_int_equal(kill(run.pid, SIGKILL), 0);
    assert_int_equal(finish(&run), -SIGKILL);
    buffer_free(&run.said);
}

TEST(a_dead_actor_is_restarted) {
    char actor[PATH_MAX + 100];
    text_format(actor, sizeof actor, "mkdir '%s' 2>/dev/null && kill -9 $$; " LINGER,
                scratch_path("died").text);
    SupervisedRun run = start("read go", actor, 1, 100);
    await(&run, "up", 1);
    release_learner(&run);
    assert_int_equal(finish(&run), EXIT_DONE);
    assert_int_equal(times_said(&run, "actor 1 was killed by signal 9"), 1);
    buffer_free(&run.said);
}

TEST(an_actor_that_keeps_dying_is_given_up) {
    SupervisedRun run = start(LINGER, "exit 1", 1, 0.01);
    assert_int_equal(finish(&run), EXIT_FAILED);
    assert_contains(run.said.data, "exited with status 1; restarting it in 0.0002 s");
    assert_contains(run.said.data, "giving it up");
    assert_contains(run.said.data, "no actor is left");
    buffer_free(&run.said);
}

TEST(dismissed_and_refused_actors_stay_away) {
    char *actors[] = {"echo once", "echo once; exit 2"};
    for (int i = 0; i < COUNT_OF(actors); i++) {
        SupervisedRun run = start("trap '' TERM; exec sleep 100", actors[i], 2, 0.01);
        assert_int_equal(finish(&run), EXIT_FAILED);
        assert_string_equal(run.said.data,
                            "once\nonce\nno actor is left, so the learner was stopped");
        buffer_free(&run.said);
    }
}

TEST(a_learner_may_finish_after_its_actors) {
    SupervisedRun run = start("read go", "echo once", 1, 100);
    await(&run, "once", 1);
    release_learner(&run);
    assert_int_equal(finish(&run), EXIT_DONE);
    buffer_free(&run.said);
}

// As from a terminal, the signals go to the supervisor's whole process group.
TEST(each_signal_reaches_the_learner_once_and_no_actor) {
    SupervisedRun run = start("trap 'echo int' INT; trap 'echo term; exit 0' TERM; echo up; "
                              "while :; do sleep 0.01; done",
                              LINGER, 1, 100);
    await(&run, "up", 2);
    for (int times = 1; times <= 2; times++) {
        assert_int_equal(kill(-run.pid, SIGINT), 0);
        await(&run, "int", times);
    }
    assert_int_equal(kill(-run.pid, SIGTERM), 0);
    assert_int_equal(finish(&run), EXIT_DONE);
    assert_string_equal(run.said.data, "up\nup\nint\nint\nterm\n");
    buffer_free(&run.said);
}

TEST(actors_have_time_to_close_after_the_learner) {
    SupervisedRun run = start(
        "read go", "trap 'sleep 0.2; echo closed; exit 1' TERM; echo up; sleep 100 & wait", 2, 100);
    await(&run, "up", 2);
    release_learner(&run);
    assert_int_equal(finish(&run), EXIT_DONE);
    assert_string_equal(run.said.data, "up\nup\nclosed\nclosed\n");
    buffer_free(&run.said);
}

TEST(an_actor_that_never_closes_is_killed) {
    SupervisedRun run = start("read go", "trap '' TERM; " LINGER, 1, 0.001);
    await(&run, "up", 1);
    release_learner(&run);
    assert_int_equal(finish(&run), EXIT_DONE);
    buffer_free(&run.said);
}

TEST(a_paused_run_pauses_its_children_too) {
    SupervisedRun run = start(
        "trap 'echo woken; exit 0' CONT; echo up; while :; do sleep 0.01; done", LINGER, 1, 100);
    await(&run, "up", 2);
    int status = 0;
    assert_int_equal(kill(-run.pid, SIGTSTP), 0);
    assert_true(waitpid(run.pid, &status, WUNTRACED) == run.pid && WIFSTOPPED(status));
    assert_int_equal(kill(-run.pid, SIGCONT), 0);
    assert_int_equal(finish(&run), EXIT_DONE);
    assert_contains(run.said.data, "woken");
    buffer_free(&run.said);
}

TEST(a_missing_program_is_named) {
    char *learner[] = {"/bin/sh", "-c", "exec sleep 100", NULL}, *actor[] = {"/no/actor", NULL};
    SupervisedRun run =
        start_plan(&(Supervision){learner, actor, 1, .first_delay = 1, .grace = 100});
    assert_int_equal(finish(&run), EXIT_FAILED);
    assert_string_equal(run.said.data, "cannot start /no/actor: No such file or directory");
    buffer_free(&run.said);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_learners_status_is_the_result_and_nothing_is_left),
        cmocka_unit_test(a_killed_learner_is_a_failure),
        cmocka_unit_test(nothing_outlives_a_killed_supervisor),
        cmocka_unit_test(a_dead_actor_is_restarted),
        cmocka_unit_test(an_actor_that_keeps_dying_is_given_up),
        cmocka_unit_test(dismissed_and_refused_actors_stay_away),
        cmocka_unit_test(a_learner_may_finish_after_its_actors),
        cmocka_unit_test(each_signal_reaches_the_learner_once_and_no_actor),
        cmocka_unit_test(actors_have_time_to_close_after_the_learner),
        cmocka_unit_test(an_actor_that_never_closes_is_killed),
        cmocka_unit_test(a_paused_run_pauses_its_children_too),
        cmocka_unit_test(a_missing_program_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
