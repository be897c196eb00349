#include "learner/report/events.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/base/text.h"
#include "learner/report/event_record.h"

static const char *const groups[JSONL_LOG_KINDS] = {"train", "eval"};
static const char *const folders[JSONL_LOG_KINDS] = {".", "eval"};

// Readers take files in the order of their names. A number follows this, where it is usual to put
// the time, because a run may resume on a machine whose clock is behind.
static const char PREFIX[] = "events.out.tfevents.rondo.";
enum { DIGITS = 9 };

static Path file_of(JsonlLogKind kind, long number) {
    Path name;
    text_format(name.text, sizeof name.text, "%s%0*ld", PREFIX, DIGITS, number);
    return kind == JSONL_LOG_METRICS ? name : path_join(folders[kind], name.text);
}

typedef struct {
    long limit, newest;
} Search;

static void note_number(const char *name, void *context) {
    Search *search = context;
    if (!text_starts_with(name, PREFIX)) return;
    const char *digits = name + strlen(PREFIX);
    if (strspn(digits, "0123456789") != DIGITS || digits[DIGITS]) return;
    long number = strtol(digits, NULL, 10);
    if (number < search->limit) search->newest = MAX(search->newest, number);
}

// The highest number under `limit` that a file has, 0 if there is none, or -1 with an error.
static long newest_below(const Folder *run, JsonlLogKind kind, long limit, Error *err) {
    Search search = {.limit = limit};
    return folder_list(run, folders[kind], note_number, &search, err) ? search.newest : -1;
}

// Leaves the whole records up to step `last`, and sets *reached to the step of the last one left.
static bool cut_file(uint64_t *reached, const Folder *run, const char *name, uint64_t last,
                     Error *err) {
    int fd = folder_edit(run, name, err);
    if (fd < 0) return false;
    FILE *file = fdopen(fd, "r");
    CHECK(file);
    off_t end = 0;
    for (uint64_t step; event_read_step(&step, file) && step <= last; end = ftello(file))
        *reached = step;
    bool ok = (!ferror(file) && ftruncate(fd, end) == 0 && fsync(fd) == 0) ||
              failure(err, "cannot cut %s back to the checkpoint: %s", folder_path(run, name).text,
                      strerror(errno));
    (void)fclose(file);
    return ok;
}

// Steps rise from file to file, so the first from the end that keeps one is the last to cut. None
// is removed, since a reader may be in it.
static bool cut_folder(const Folder *run, JsonlLogKind kind, uint64_t last, Error *err) {
    uint64_t reached = 0;
    long number = LONG_MAX;
    while (reached == 0 && (number = newest_below(run, kind, number, err)) > 0)
        if (!cut_file(&reached, run, file_of(kind, number).text, last, err)) return false;
    return number >= 0;
}

bool events_exist(const Folder *run) {
    Error unlisted; // events_open meets it again
    for (JsonlLogKind kind = 0; kind < JSONL_LOG_KINDS; kind++)
        if (newest_below(run, kind, LONG_MAX, &unlisted) > 0) return true;
    return false;
}

static double time_of_day(void) {
    struct timespec now;
    CHECK(clock_gettime(CLOCK_REALTIME, &now) == 0);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static bool begin_file(Events *events, JsonlLogKind kind, const Folder *run, uint64_t last,
                       Error *err) {
    JsonlLog *file = &events->files[kind];
    long newest = newest_below(run, kind, LONG_MAX, err);
    if (newest < 0 ||
        !jsonl_log_open(file, run, file_of(kind, newest + 1).text, &events->bytes[kind], err))
        return false;
    event_add_version(&file->line, time_of_day());
    // Also in a new run: TensorBoard's Python loader passes over the first that it sees.
    event_add_restart(&file->line, time_of_day(), last + 1);
    return jsonl_log_write_line(file, err);
}

bool events_open(Events *events, const Folder *run, const RunStats *run_stats, Error *err) {
    const int64_t last[JSONL_LOG_KINDS] = {[JSONL_LOG_METRICS] =
                                               run_stats->run.steps - run_stats->line.steps,
                                           [JSONL_LOG_EVALUATIONS] = run_stats->latest.steps};
    for (JsonlLogKind kind = 0; kind < JSONL_LOG_KINDS; kind++) {
        uint64_t step = (uint64_t)(events->steps_before + last[kind]);
        if (!folder_make(run, folders[kind], err) || !cut_folder(run, kind, step, err) ||
            !begin_file(events, kind, run, step, err))
            return false;
    }
    return true;
}

void events_close(Events *events) {
    for (int i = 0; i < JSONL_LOG_KINDS; i++) jsonl_log_close(&events->files[i]);
}

bool events_append(Events *events, JsonlLogKind kind, int64_t step, const Metrics *metrics,
                   Error *err) {
    JsonlLog *file = &events->files[kind];
    event_add_scalars(&file->line, time_of_day(), (uint64_t)(events->steps_before + step),
                      groups[kind], metrics);
    return jsonl_log_write_line(file, err);
}

void events_sync(const Folder *run) {
    Error unlisted;
    for (JsonlLogKind kind = 0; kind < JSONL_LOG_KINDS; kind++) {
        long number = newest_below(run, kind, LONG_MAX, &unlisted);
        if (number > 0) folder_sync(run, file_of(kind, number).text);
        folder_sync(run, folders[kind]);
    }
}
