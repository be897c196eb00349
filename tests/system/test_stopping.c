// However a run is stopped, and whatever becomes of its terminal, it loses nothing.
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/text.h"
#include "tests/support/probe.h"
#include "tests/support/stops.h"

#define CARTPOLE "env.name=cartpole " SHORT_RUN " algo.batch=8 algo.updates=4"
#define ENDLESS CARTPOLE " run.log_rounds=1 run.steps=1e12"

static void await_more_steps(const char *run) {
    double steps = latest_steps(run);
    EVENTUALLY(latest_steps(run) >= steps + 1024);
}

TEST(stopped_runs_resume_to_the_same_bits) { assert_stopped_runs_resume(CARTPOLE, 9); }

TEST(a_learner_by_itself_saves_on_a_hangup_and_on_repeated_signals) {
    Address address = unique_address();
    Process actor = process_start("actor --threads 1 --connect %s", address.text);
    static const int signals[] = {SIGHUP, SIGTERM, SIGINT};
    for (int i = 0; i < COUNT_OF(signals); i++) {
        Process learner = process_start(
            "--default-signal=HUP learner " ENDLESS " --run-dir bare --listen %s", address.text);
        await_more_steps("bare");
        EVENTUALLY(process_ended(&learner) || kill(learner.pid, signals[i]) != 0);
        assert_contains(process_output(&learner), "saved a checkpoint");
    }
    process_kill(&actor);
}

TEST(a_run_under_nohup_goes_on) {
    Process train = process_start("nohup rondo train " ENDLESS " --run-dir kept");
    await_more_steps("kept");
    signal_every_process(&train, SIGHUP, false);
    await_more_steps("kept");
    process_signal(&train, SIGTERM);
    process_expect(&train, 1);
    assert_contains(process_output(&train), "(Terminated)");
    assert_int_equal(process_count_said(&train, "restarting"), 0);
}

// The warm-up is four rounds.
#define LONG_ROUNDS CARTPOLE " run.log_rounds=1 replay.start=320"

static double stop_in_first_updates(const char *settings, const char *run) {
    Process train =
        process_start("rondo train " LONG_ROUNDS " %s run.steps=1e12 --run-dir %s", settings, run);
    EVENTUALLY(latest_steps(run) >= 256);
    host_sleep(0.02);
    process_signal(&train, SIGTERM);
    process_expect(&train, 1);
    assert_contains(process_output(&train), "saved a checkpoint");
    return latest_steps(run);
}

TEST(a_stop_does_not_wait_for_the_end_of_a_long_round) {
    // One such round would outlast the test's patience.
    const char *huge = "algo.updates=1e6 net.hidden=512,512 algo.batch=256";
    assert_true(stop_in_first_updates(huge, "huge") == 256);
    Process again = process_start("rondo train --run-dir huge");
    process_await_said(&again, "resuming after 256 steps", 1);
    process_kill(&again);
}

TEST(an_abandoned_round_changes_no_bit) {
    // The smaller replay is overwritten by the round, and so is saved before it.
    static const char *const settings[] = {"algo.updates=5000 run.horizon=512",
                                           "algo.updates=5000 run.horizon=512 replay.capacity=320"};
    for (int i = 0; i < COUNT_OF(settings); i++) {
        run_expecting(0, "rm -rf cut whole");
        double steps = stop_in_first_updates(settings[i], "cut") + 128;
        run_expecting(0, "rondo train --run-dir cut run.steps=%.0f", steps);
        run_expecting(0, "rondo train " LONG_ROUNDS " %s run.steps=%.0f --run-dir whole",
                      settings[i], steps);
        assert_same_run("cut", "whole");
    }
}

// Returns the reading end of a pipe that has no room.
static int make_full_pipe(const char *name) {
    assert_int_equal(mkfifo(scratch_path(name).text, 0600), 0);
    int reader = open(scratch_path(name).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    int writer = open(scratch_path(name).text, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    assert_true(reader >= 0 && writer >= 0);
    while (write(writer, "\n", 1) == 1) continue;
    close(writer);
    return reader;
}

// The launcher and the learner both have something to say of that.
static void kill_actor_and_train_on(const Process *train, const char *run) {
    pid_t actor;
    await_more_steps(run);
    assert_int_equal(process_children(train, "actor", &actor, 1), 1);
    assert_int_equal(kill(actor, SIGKILL), 0);
    await_more_steps(run);
}

static bool has_come(int reader, Buffer *said, const char *part) {
    char chunk[4096];
    for (ssize_t got; (got = read(reader, chunk, sizeof chunk)) > 0;) buffer_add(said, chunk, got);
    return said->size > 0 && strstr(said->data, part);
}

TEST(a_full_pipe_stops_no_training_and_loses_no_line) {
    int reader = make_full_pipe("full");
    Process train = process_start("rondo train " ENDLESS " --run-dir unread 2>full");
    kill_actor_and_train_on(&train, "unread");
    Buffer said = {0};
    EVENTUALLY(has_come(reader, &said, "restarting it") && has_come(reader, &said, "joined"));
    buffer_free(&said);

    close(reader); // as `| head` does
    kill_actor_and_train_on(&train, "unread");
    process_signal(&train, SIGTERM);
    process_expect(&train, 1);
    assert_true(summary_number("unread", "steps") == latest_steps("unread"));
}

TEST(a_full_pipe_does_not_hold_up_a_stop) {
    int reader = make_full_pipe("stuck");
    Process train = process_start("rondo train " ENDLESS " --run-dir muted 2>stuck");
    await_more_steps("muted");
    process_signal(&train, SIGTERM);
    process_expect(&train, 1);
    assert_true(summary_number("muted", "steps") == latest_steps("muted"));
    close(reader);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stopped_runs_resume_to_the_same_bits),
        cmocka_unit_test(a_learner_by_itself_saves_on_a_hangup_and_on_repeated_signals),
        cmocka_unit_test(a_run_under_nohup_goes_on),
        cmocka_unit_test(a_stop_does_not_wait_for_the_end_of_a_long_round),
        cmocka_unit_test(an_abandoned_round_changes_no_bit),
        cmocka_unit_test(a_full_pipe_stops_no_training_and_loses_no_line),
        cmocka_unit_test(a_full_pipe_does_not_hold_up_a_stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
