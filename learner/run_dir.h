// The directory that holds all that a run writes. One learner at a time has it locked.
#pragma once

#include "common/base/files.h"

// Starts as {0}.
typedef struct {
    Path path;
    bool locked;
    int lock;
} RunDir;

// If `given` exists, locks it and checks that a run may go there. Makes nothing, so that a run that
// is refused later leaves no trace. `given` may be NULL.
bool run_dir_reserve(RunDir *dir, const char *given, Error *err);

// For a directory with no checkpoint: refuses it if a run has left files there.
bool run_dir_check_unused(const RunDir *dir, Error *err);

// Makes and locks the directory, if that is still to do: the given one, or a new runs/NAME-N.
bool run_dir_create(RunDir *dir, const char *name, Error *err);
void run_dir_close(RunDir *dir);

static inline Path run_dir_file(const RunDir *dir, const char *name) {
    return path_join(dir->path.text, name);
}
