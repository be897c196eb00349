#include "tools/card/card.h"

#include <errno.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "common/base/host.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "tools/card/parts.h"

// The sanitizer is last, because it is the likeliest to upset a driver.
static const CardPart *const parts[] = {&machine_part, &selftest_part, &updates_part,
                                        &peers_part,   &graphs_part,   &trainings_part,
                                        &kernels_part, &tiles_part,    &sanitizer_part};

static const char *const result_names[STEP_RESULTS] = {"passed", "skipped", "FAILED",
                                                       "OUT OF TIME"};
static const double OPENING_SECONDS = 60; // a first use of a card may compile its kernels

typedef struct {
    FILE *file;
    Path path;
    Buffer summary;
    int failed_parts;
} CardReport;

// Both streams are checked once, at the end.
PRINTF_LIKE(2, 3) static void say(CardReport *report, const char *format, ...) {
    FILE *const streams[] = {stdout, report->file};
    for (int i = 0; i < COUNT_OF(streams); i++) {
        va_list args;
        va_start(args, format);
        (void)vfprintf(streams[i], format, args);
        va_end(args);
        (void)fflush(streams[i]);
    }
}

static int count_steps(const CardPart *part, const CardRequest *request) {
    int count = part->step_name ? 0 : 1;
    while (part->step_name && part->step_name(request, count)) count++;
    return count;
}

static void summarize(CardReport *report, const CardPart *part, const int *results,
                      double seconds) {
    buffer_print(&report->summary, "%-28s %5.0f s ", part->title, seconds);
    for (int i = 0, shown = 0; i < STEP_RESULTS; i++) {
        if (!results[i]) continue;
        buffer_print(&report->summary, shown++ ? ", " : " ");
        if (part->step_name) buffer_print(&report->summary, "%d ", results[i]);
        buffer_print(&report->summary, "%s", result_names[i]);
    }
    buffer_print(&report->summary, "\n");
    report->failed_parts += results[STEP_FAILED] || results[STEP_OUT_OF_TIME];
}

// A step may take three times its even share of what is left, but leaves some for each later one.
static void run_part(CardReport *report, const CardPart *part, Step step, double deadline) {
    double start = host_seconds();
    int results[STEP_RESULTS] = {0}, count = count_steps(part, step.request);
    say(report, "\n== %s\n%s", part->title, part->preface ? part->preface : "");
    for (step.index = 0; step.index < count && !signals_caught(); step.index++) {
        int later = count - 1 - step.index;
        double now = host_seconds(), share = (deadline - now) / (later + 1);
        double limit = MIN(3 * share, deadline - now - later * share / 2);
        step.due = now + 0.9 * share;
        Error why;
        StepResult result = step_run(part->body, &step, now + limit, report->file, &why);
        results[result]++;
        const char *name = part->step_name ? part->step_name(step.request, step.index) : NULL;
        if (result != STEP_PASSED)
            say(report, "%s %s: %s\n", name ? name : part->title, result_names[result], why.text);
    }
    summarize(report, part, results, host_seconds() - start);
}

// Time that a part does not use is shared among the later ones.
static void run_parts(CardReport *report, const Step *step, double end) {
    int shares = 0;
    for (int i = 0; i < COUNT_OF(parts); i++) shares += parts[i]->seconds;
    say(report, "Rondo's report on a card%s\n",
        step->request->small ? ", at small sizes: its times say nothing about the card" : "");
    for (int i = 0; i < COUNT_OF(parts) && !signals_caught(); i++) {
        double now = host_seconds();
        run_part(report, parts[i], *step, now + (end - now) * parts[i]->seconds / shares);
        shares -= parts[i]->seconds;
    }
    say(report, "\n== Summary\n%s%s", report->summary.data ? report->summary.data : "",
        signals_caught() ? "It was interrupted.\n" : "");
}

// A report may be costly to repeat, so no earlier one is replaced.
static bool create_report(CardReport *report, const char *output, Error *err) {
    for (int number = 1;; number++) {
        char *path = report->path.text;
        if (output) text_copy(path, sizeof report->path.text, output);
        if (!output) text_format(path, sizeof report->path.text, "card-report-%d.txt", number);
        report->file = fopen(path, "wxe");
        if (report->file) return true;
        if (output || errno != EEXIST)
            return bad_input(err, "cannot create %s: %s", path, strerror(errno));
    }
}

static bool close_report(CardReport *report, Error *err) {
    buffer_free(&report->summary);
    bool written = !ferror(report->file);
    if (fclose(report->file) != 0 || !written)
        return failure(err, "cannot write all of %s", report->path.text);
    printf("\nThe report is in %s.\n", report->path.text);
    if (signals_caught()) return failure(err, "interrupted");
    return !report->failed_parts ||
           failure(err, "%d of %d parts did not pass", report->failed_parts, COUNT_OF(parts));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    (void)remove(path); // what stays is only a temporary file
    return 0;
}

static bool write_report(CardReport *report, Step step, double end, Error *err) {
    const char *temporary = getenv("TMPDIR");
    Path scratch = path_join(temporary && temporary[0] ? temporary : "/tmp", "rondo-card-XXXXXX");
    if (!mkdtemp(scratch.text))
        return failure(err, "cannot create %s: %s", scratch.text, strerror(errno));
    size_t bytes = CARD_MAX_WORKLOADS * sizeof *step.update_seconds;
    step.scratch = scratch.text;
    step.update_seconds =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(step.update_seconds != MAP_FAILED);
    bool created = create_report(report, step.request->output, err);
    if (created) run_parts(report, &step, end);
    munmap(step.update_seconds, bytes);
    (void)nftw(scratch.text, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return created && close_report(report, err);
}

static StepResult try_card(const Step *step, Error *err) {
    return step_result(step_open_card(step, true, err) != NULL);
}

// This process never opens the card, because a child cannot use its parent's CUDA context.
bool bench_card(const CardRequest *request, Error *err) {
    double start = host_seconds(), end = start + request->seconds;
    Step step = {.request = request};
    CardReport report = {0};
    if (!signals_catch(-1, err)) return false;
    StepResult opened = step_run(try_card, &step, MIN(end, start + OPENING_SECONDS), NULL, err);
    if (opened == STEP_OUT_OF_TIME) return failure_in(err, "%s did not open", request->device);
    return opened == STEP_PASSED && write_report(&report, step, end, err);
}
