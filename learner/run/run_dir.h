// The directory that holds all that a run writes. One learner at a time has it locked.
#pragma once

#include "common/base/folder.h"

// Starts as {0}.
typedef struct {
    Path path;
    bool locked;
    Folder folder;     // while it is locked; every write goes through this
    int lock;          // the open file .lock
    bool removes_lock; // a refused run leaves one that it found
} RunDir;

// If `given` exists, locks it and checks that a run may go there. Makes nothing that lasts, so that
// a run that is refused later leaves no trace. `given` may be NULL.
bool run_dir_reserve(RunDir *dir, const char *given, Error *err);

// Refuses the directory of a sweep or a walk-forward.
bool run_dir_check_no_experiment(const RunDir *dir, Error *err);

// For a directory with no checkpoint: refuses it if a run has left files there.
bool run_dir_check_unused(const RunDir *dir, Error *err);

// Makes and locks the directory, if that is still to do: the given one, or a new runs/NAME-N.
bool run_dir_create(RunDir *dir, const char *name, Error *err);
void run_dir_close(RunDir *dir);

// The N of an entry of runs/ that is called NAME-N, or 0.
long run_dir_number(const char *entry, const char *name);
