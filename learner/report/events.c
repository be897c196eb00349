#include "learner/report/events.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/base/text.h"
#include "learner/report/event_record.h"

static const char *const groups[JOURNAL_KINDS] = {"train", "eval"};

// Readers take files in the order of their names. A number follows this, where it is usual to put
// the time, because a run may resume on a machine whose clock is behind.
static const char PREFIX[] = "events.out.tfevents.rondo.";
enum { DIGITS = 9 };

static Path folder_of(const char *run_directory, JournalKind kind) {
    if (kind != JOURNAL_METRICS) return path_join(run_directory, groups[kind]);
    Path folder;
    CHECK(text_copy(folder.text, sizeof folder.text, run_directory));
    return folder;
}

static Path file_of(const char *folder, long number) {
    char name[sizeof PREFIX + 20];
    text_format(name, sizeof name, "%s%0*ld", PREFIX, DIGITS, number);
    return path_join(folder, name);
}

// The highest number under `limit` that a file has, or 0.
static long newest_below(const char *folder, long limit) {
    long newest = 0;
    DIR *files = opendir(folder);
    for (const struct dirent *entry; files && (entry = readdir(files));) {
        if (!text_starts_with(entry->d_name, PREFIX)) continue;
        const char *digits = entry->d_name + strlen(PREFIX);
        if (strspn(digits, "0123456789") != DIGITS || digits[DIGITS]) continue;
        long number = strtol(digits, NULL, 10);
        if (number < limit) newest = MAX(newest, number);
    }
    if (files) (void)closedir(files);
    return newest;
}

// Leaves the whole records up to step `last`, and sets *reached to the step of the last one left.
static bool cut_file(uint64_t *reached, const char *path, uint64_t last, Error *err) {
    FILE *file = fopen(path, "r+e");
    if (!file) return failure(err, "cannot write %s: %s", path, strerror(errno));
    off_t end = 0;
    for (uint64_t step; event_read_step(&step, file) && step <= last; end = ftello(file))
        *reached = step;
    bool ok = (!ferror(file) && ftruncate(fileno(file), end) == 0 && fsync(fileno(file)) == 0) ||
              failure(err, "cannot cut %s back to the checkpoint: %s", path, strerror(errno));
    (void)fclose(file);
    return ok;
}

// Steps rise from file to file, so the first from the end that keeps one is the last to cut. None
// is removed, since a reader may be in it.
static bool cut_folder(const char *folder, uint64_t last, Error *err) {
    uint64_t reached = 0;
    for (long number = LONG_MAX; reached == 0 && (number = newest_below(folder, number)) > 0;)
        if (!cut_file(&reached, file_of(folder, number).text, last, err)) return false;
    return true;
}

bool events_exist(const char *run_directory) {
    for (JournalKind kind = 0; kind < JOURNAL_KINDS; kind++)
        if (newest_below(folder_of(run_directory, kind).text, LONG_MAX) > 0) return true;
    return false;
}

static double time_of_day(void) {
    struct timespec now;
    CHECK(clock_gettime(CLOCK_REALTIME, &now) == 0);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static bool begin_file(Events *events, JournalKind kind, const char *folder, uint64_t last,
                       Error *err) {
    Journal *file = &events->files[kind];
    Path path = file_of(folder, newest_below(folder, LONG_MAX) + 1);
    if (!journal_open(file, path, &events->bytes[kind], err)) return false;
    event_add_version(&file->line, time_of_day());
    // Also in a new run: TensorBoard's Python loader passes over the first that it sees.
    event_add_restart(&file->line, time_of_day(), last + 1);
    return journal_write_line(file, err);
}

bool events_open(Events *events, const char *run_directory, const Ledger *ledger, Error *err) {
    const int64_t last[JOURNAL_KINDS] = {[JOURNAL_METRICS] = ledger->run.steps - ledger->line.steps,
                                         [JOURNAL_EVALUATIONS] = ledger->latest.steps};
    for (JournalKind kind = 0; kind < JOURNAL_KINDS; kind++) {
        Path folder = folder_of(run_directory, kind);
        if (!directory_make(folder.text, err) ||
            !cut_folder(folder.text, (uint64_t)last[kind], err) ||
            !begin_file(events, kind, folder.text, (uint64_t)last[kind], err))
            return false;
    }
    return true;
}

void events_close(Events *events) {
    for (int i = 0; i < JOURNAL_KINDS; i++) journal_close(&events->files[i]);
}

bool events_append(Events *events, JournalKind kind, int64_t step, const Figures *figures,
                   Error *err) {
    Journal *file = &events->files[kind];
    event_add_scalars(&file->line, time_of_day(), (uint64_t)step, groups[kind], figures);
    return journal_write_line(file, err);
}

bool events_sync(const char *run_directory, Error *err) {
    for (JournalKind kind = 0; kind < JOURNAL_KINDS; kind++) {
        Path folder = folder_of(run_directory, kind);
        long number = newest_below(folder.text, LONG_MAX);
        if (number > 0 &&
            !(file_sync(file_of(folder.text, number).text, err) && file_sync(folder.text, err)))
            return false;
    }
    return true;
}
