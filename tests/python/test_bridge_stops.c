// The end of a run with a Python environment.
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/probe.h"
#include "tests/support/stops.h"

#define RIG "rondo train env.name=gym:rigs:Rig " SHORT_RUN " run.shards=2 eval.episodes=0"

static int copy_rigs(void **state) {
    (void)state;
    run_expecting(0, "cp '" SOURCE_DIR "/tests/python/rigs.py' .");
    return 0;
}

static int times_noted(const char *word) {
    Buffer log = {0};
    Error err;
    assert_ok(file_read(&log, scratch_path("rigs.log").text, 1 << 20, &err), err);
    int count = 0;
    for (const char *at = log.data; (at = strstr(at, word)); at++) count++;
    buffer_free(&log);
    return count;
}

static void assert_all_closed(void) {
    assert_true(times_noted("made") >= 4);
    assert_int_equal(times_noted("closed"), times_noted("made"));
}

TEST(stopped_runs_resume_to_the_same_bits) {
    assert_stopped_runs_resume("env.name=gym:CartPole-v1 " SHORT_RUN " algo.batch=8 algo.updates=4",
                               2);
}

TEST(every_copy_is_closed_at_the_end) {
    run_expecting(0, RIG " run.steps=128 --run-dir finished");
    assert_all_closed();
}

TEST(every_copy_is_closed_after_a_stop_in_a_long_segment_with_nobody_reading) {
    assert_int_equal(mkfifo(scratch_path("pipe").text, 0600), 0);
    int reader = open(scratch_path("pipe").text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    Process train = process_start(RIG " run.steps=1e12 run.rollout=200 run.log_rounds=1 "
                                      "--run-dir stopped 2>pipe");
    EVENTUALLY(latest_steps("stopped") > 0); // the prints have filled the pipe by then
    close(reader);
    run_expecting(0, "touch slow");
    EVENTUALLY(times_noted("slowed") > 0);
    signal_every_process(&train, SIGTERM, true);
    process_expect(&train, 1);
    assert_all_closed();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stopped_runs_resume_to_the_same_bits),
        cmocka_unit_test(every_copy_is_closed_at_the_end),
        cmocka_unit_test(every_copy_is_closed_after_a_stop_in_a_long_segment_with_nobody_reading),
    };
    return cmocka_run_group_tests(tests, copy_rigs, NULL);
}
