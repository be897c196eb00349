// TensorBoard event files: training metrics in the run directory, evaluations in eval/.
//
// A TensorBoard that is running never reads a file twice. So each start of the learner begins a new
// file, which first purges the steps after the checkpoint. The older files are cut back too, for a
// TensorBoard that starts later. A purge covers a whole folder, and evaluations lag behind
// training, which is why they have their own.
#pragma once

#include "learner/report/jsonl_log.h"
#include "learner/report/metrics.h"

// Starts as {0}, and must not move while open.
typedef struct {
    JsonlLog files[JSONL_LOG_KINDS];
    int64_t bytes[JSONL_LOG_KINDS];
    int64_t steps_before; // added to every step; set it before opening
} Events;

// Whether a run has left event files there, which a new run would empty.
bool events_exist(const Folder *run);

// Goes on from the last lines that `run_stats` accounts for. Close it even if this fails.
bool events_open(Events *events, const Folder *run, const RunStats *run_stats, Error *err);
void events_close(Events *events);

// Costs one write and is not synced; if it fails, none of it stays.
bool events_append(Events *events, JsonlLogKind kind, int64_t step, const Metrics *metrics,
                   Error *err);

// Waits until what has been appended is on the disk. Any thread may call it.
void events_sync(const Folder *run);
