#include "tools/bench/bench.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/base/host.h"
#include "common/base/text.h"
#include "common/config/suggest.h"
#include "learner/device_choice.h"

#define INTERVAL_SECONDS 0.15
enum { INTERVALS = 5, MAX_CARDS = 64 };

bool bench_updates_match(const char *filter, Error *err) {
    Suggestion suggestion = {.given = filter};
    for (const Workload *workload = benchmark_workloads; workload->name; workload++) {
        if (strstr(workload->name, filter)) return true;
        suggestion_offer(&suggestion, workload->name);
    }
    return bad_input(err, "no update is named \"%.80s\"; did you mean %s?", filter,
                     suggestion.nearest);
}

// The same segments go in each round, so that making them is not timed. The queue is kept full.
static bool time_interval(double *seconds_each, SyntheticRun *run, RoundResult *result,
                          Error *err) {
    Trainer *trainer = run->trainer;
    int64_t updates_before = result->updates;
    double start = host_seconds();
    trainer_queue(trainer, run->segments);
    while (trainer_queued(trainer) > 0) {
        if (host_seconds() < start + INTERVAL_SECONDS) trainer_queue(trainer, run->segments);
        if (!trainer_collect(trainer, result, err)) return false;
    }
    *seconds_each = (host_seconds() - start) / (double)(result->updates - updates_before);
    return true;
}

void bench_updates_heading(void) {
    printf("%-18s %13s %13s %11s %9s\n", "update", "multiply-adds", "microseconds", "per second",
           "GFLOP/s");
}

bool bench_update(double *seconds_each, const Workload *workload, Device *device, Error *err) {
    SyntheticRun run;
    RoundResult result = {0};
    double best = INFINITY;
    // By the second round with updates, the device has recorded its graphs.
    bool ok = synthetic_run_open(&run, workload, device, err) &&
              synthetic_run_train(&run, &result, 2, err);
    for (int i = 0; ok && i < INTERVALS; i++) {
        double seconds = INFINITY;
        ok = time_interval(&seconds, &run, &result, err);
        best = MIN(best, seconds);
    }
    if (ok) {
        *seconds_each = best;
        double size = trainer_plan(run.trainer)->multiply_adds;
        printf("%-18s %13s %13.1f %11.0f %9.1f\n", workload->name, label_count(size).text,
               1e6 * best, 1 / best, 2e-9 * size / best);
        (void)fflush(stdout); // checked once, at the command's end
    }
    synthetic_run_close(&run);
    return ok || failure_in(err, "%s on %s", workload->name, device->name);
}

static bool time_and_close(Device *device, const char *filter, Error *err) {
    printf("Updates on %s (%s), the best of %d intervals.\n\n", device->name, device->details,
           INTERVALS);
    bench_updates_heading();
    double seconds;
    bool ok = true;
    for (const Workload *workload = benchmark_workloads; ok && workload->name; workload++)
        if (strstr(workload->name, filter)) ok = bench_update(&seconds, workload, device, err);
    device->close(device);
    return ok;
}

static bool time_each_card(RunSettings settings, const char *filter, Error *err) {
    for (int card = 0; card < MAX_CARDS; card++) {
        text_format(settings.device, sizeof settings.device, "cuda:%d", card);
        Error why;
        Device *device = device_open(&settings, &why);
        if (!device && card == 0) printf("\nNo GPU was timed: %s.\n", why.text);
        if (!device) break;
        printf("\n");
        if (!time_and_close(device, filter, err)) return false;
    }
    return true;
}

bool bench_updates(const RunSettings *settings, const char *filter, Error *err) {
    Device *device = device_open(settings, err);
    return device && time_and_close(device, filter, err) &&
           (!text_equal(settings->device, "auto") || time_each_card(*settings, filter, err));
}
