#include "tests/support/stops.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "tests/support/results.h"

#define TRAIN "rondo train %s run.log_rounds=1 run.horizon=4096 --run-dir %s run.steps=%.0f"

typedef enum { BY_TIMEOUT, BY_TERM_TO_ALL, BY_HANGUP, WAYS } Way;
enum { MAX_PROCESSES = 64, INTERVAL = 2048 };

void signal_every_process(const Process *train, int signal, bool children_first) {
    static const char *const names[] = {"learner", "actor", "python", "python3"};
    pid_t pids[MAX_PROCESSES] = {train->pid};
    int count = 1;
    for (int i = 0; i < count; i++)
        for (int name = 0; name < COUNT_OF(names); name++)
            count += process_children(&(Process){.pid = pids[i]}, names[name], pids + count,
                                      MAX_PROCESSES - count);
    for (int i = 0; i < count; i++) (void)kill(pids[children_first ? count - 1 - i : i], signal);
}

// `chance` is from 0 to 1. A stop at the start comes after 1 ms to half a second.
static void stop_run(const char *words, const char *run, Way way, bool at_start, double chance) {
    double delay = 0.001 * pow(500, chance);
    char prefix[32] = "";
    if (way == BY_TIMEOUT) text_format(prefix, sizeof prefix, "timeout %f", at_start ? delay : 1e3);
    Process train = process_start("%s " TRAIN, prefix, words, run, 1e12);
    if (at_start)
        host_sleep(delay);
    else
        EVENTUALLY(latest_steps(run) > chance * INTERVAL);

    if (way == BY_TIMEOUT && !at_start) process_signal(&train, SIGALRM); // as its own timer does
    if (way == BY_TERM_TO_ALL) signal_every_process(&train, SIGTERM, (int)(1000 * chance) % 2);
    if (way == BY_HANGUP) process_signal(&train, SIGHUP);
    process_wait(&train);
    const char *said = process_output(&train);
    if (strstr(said, "a job failed")) fail_msg("a stop counts as a failure: %s", said);
    if (!at_start) assert_contains(said, "saved a checkpoint");
}

static void assert_resumes(const char *words, const char *run) {
    json_t *logged = json_lines(run, "metrics.jsonl");
    double steps = (floor(latest_steps(run) / INTERVAL) + 2) * INTERVAL;
    run_expecting(0, TRAIN, words, run, steps);
    // A line that had to be made again would hold another time.
    json_t *lines = json_lines(run, "metrics.jsonl");
    for (size_t i = 0; i < json_array_size(logged); i++)
        assert_true(json_equal(json_array_get(logged, i), json_array_get(lines, i)));
    json_decref(logged);
    json_decref(lines);

    char unbroken[32];
    text_format(unbroken, sizeof unbroken, "unbroken-%.0f", steps);
    if (latest_steps(unbroken) == 0) run_expecting(0, TRAIN, words, unbroken, steps);
    assert_same_run(run, unbroken);
}

void assert_stopped_runs_resume(const char *words, int count) {
    const char *asked = getenv("STOPS");
    if (asked) count = (int)strtol(asked, NULL, 10);
    assert_true(signal(SIGHUP, SIG_DFL) != SIG_ERR); // the tests may run under nohup
    for (int i = 0; i < count; i++) {
        char run[32];
        text_format(run, sizeof run, "stopped-%d", i);
        stop_run(words, run, (Way)(i % WAYS), i / WAYS % 3 == 1, fmod((i + 1) * 0.618034, 1));
        assert_resumes(words, run);
    }
    print_message("%d stopped runs resumed to the same bits\n", count);
}
