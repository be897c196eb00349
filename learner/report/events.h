// The run's figures for TensorBoard: the metrics in the run directory, the evaluations in eval/.
//
// A TensorBoard that is running never reads a file twice. So each start of the learner begins a new
// file, which first withdraws the steps that the checkpoint does not know of. The older files are
// cut back too, for a TensorBoard that starts later. A withdrawal covers a whole folder, and
// evaluations lag behind training, which is why they have their own.
#pragma once

#include "learner/report/figures.h"
#include "learner/report/journal.h"

// Starts as {0}, and must not move while open.
typedef struct {
    Journal files[JOURNAL_KINDS];
    int64_t bytes[JOURNAL_KINDS];
} Events;

// Whether a run has left event files there, which a new run would empty.
bool events_exist(const char *run_directory);

// Goes on from the last lines that `ledger` accounts for. Close it even if this fails.
bool events_open(Events *events, const char *run_directory, const Ledger *ledger, Error *err);
void events_close(Events *events);

// Costs one write and is not synced; if it fails, none of it stays.
bool events_append(Events *events, JournalKind kind, int64_t step, const Figures *figures,
                   Error *err);

// Waits until what has been appended is on the disk. Any thread may call it.
bool events_sync(const char *run_directory, Error *err);
