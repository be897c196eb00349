// Writes checkpoints on a thread of its own, one at a time, while training goes on. It reads the
// replay in place, oldest records first, and so stays ahead of the rounds that overwrite them.
#pragma once

#include "learner/checkpoint/checkpoint_store.h"

typedef struct Saver Saver;

// `resumed` is the checkpoint that the run comes from, if any. The saver takes its deltas.
Saver *saver_new(const CheckpointStore *store, const Replay *replay, KeptCheckpoint *resumed);
void saver_free(Saver *saver); // once it is idle

// Takes the snapshot, which must be of the replay as it is now, and adds the deltas. Before the
// save starts, one round may be stored and trained, if the plan survives it: if its [shards]
// segments overwrite no record that is still to be saved.
void saver_plan(Saver *saver, Snapshot *snapshot);
bool saver_plan_survives(Saver *saver, const Segment *segments, int shards);
void saver_start_planned(Saver *saver);
void saver_drop_plan(Saver *saver);

// Waits until the records that these [shards] segments would overwrite have been copied. Returns
// whether it had to wait.
bool saver_make_room(Saver *saver, const Segment *segments, int shards);

typedef enum { SAVER_IDLE, SAVER_PLANNED, SAVER_WRITING, SAVER_DONE } SaverState;
SaverState saver_state(Saver *saver);

// Waits for the save in progress, if any, and leaves the saver idle. A failed save leaves the
// earlier checkpoints as they were.
bool saver_finish(Saver *saver, Error *err);
