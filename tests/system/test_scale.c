// Many actor processes on one learner.
#include <stdio.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "tests/support/probe.h"

#ifdef SANITIZED
enum { ACTORS = 8, CHECKS_MEMORY = false }; // a sanitizer's own memory is no part of the promise
#else
enum { ACTORS = 256, CHECKS_MEMORY = true };
#endif

static double bytes_after(const char *text, const char *lead) {
    assert_contains(text, lead);
    char *unit;
    double number = strtod(strstr(text, lead) + strlen(lead), &unit);
    static const char prefixes[] = "BkMG";
    assert_non_null(strchr(prefixes, unit[1]));
    return number * pow(1000, (double)(strchr(prefixes, unit[1]) - prefixes));
}

static double peak_resident_bytes(const Process *process) {
    return 1.024 * bytes_after(run_expecting(0, "cat /proc/%d/status", process->pid), "VmHWM:");
}

// The replay is small enough to fill, and checkpoints are frequent, so all that was announced is
// used.
TEST(the_learner_stays_within_the_memory_that_it_announced) {
    run_expecting(0, "truncate -s 2M data");
    Address address = unique_address();
    Process learner =
        process_start("learner env.name=probe.so env.data=data env.sleep_ms=1 " SHORT_RUN
                      " run.steps=1e9 run.shards=%d "
                      "run.envs=8 run.rollout=4 replay.capacity=5e4 eval.every=5e4 "
                      "run.log_rounds=1 run.checkpoint_seconds=1 "
                      "run.actor_timeout=100 --run-dir many --listen %s",
                      ACTORS, address.text);
    Process actors[ACTORS];
    for (int i = 0; i < ACTORS; i++)
        actors[i] = process_start("actor --threads 1 --connect %s --allow-env " PROBE("good"),
                                  address.text);
    process_await_said(&learner, " joined", ACTORS);
    double enough = latest_steps("many") + 8.0 * ACTORS * 32;
    EVENTUALLY(latest_steps("many") > enough);

    double peak = peak_resident_bytes(&learner);
    assert_contains(process_output(&learner), "memory: ");
    const char *line = strstr(process_output(&learner), "memory: ");
    double fixed = bytes_after(line, "up to "), each = bytes_after(line, ", and ");
    printf("peak %s; %.*s\n", label_bytes(peak).text, (int)strcspn(line, "\n"), line);
    assert_true(!CHECKS_MEMORY || peak <= fixed + ACTORS * each);
    assert_int_equal(process_count_said(&learner, "lost actor"), 0);
    process_kill(&learner);
    for (int i = 0; i < ACTORS; i++) process_kill(&actors[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_learner_stays_within_the_memory_that_it_announced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
