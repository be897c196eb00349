// Writes checkpoints on a thread of its own, one at a time, while training goes on. It reads the
// replay in place, oldest records first, and so stays ahead of the rounds that overwrite them.
#pragma once

#include "learner/checkpoint/vault.h"

typedef struct Saver Saver;

// `resumed` is the checkpoint that the run comes from, if any. The saver takes its layers.
Saver *saver_new(const Vault *vault, const char *run_directory, const Replay *replay,
                 Kept *resumed);
void saver_free(Saver *saver); // once it is idle

// Takes the snapshot, which must be of the replay as it is now, and adds the layers.
void saver_start(Saver *saver, Snapshot *snapshot);

// Waits until the records that these [shards] segments would overwrite have been copied. Returns
// whether it had to wait.
bool saver_make_room(Saver *saver, const Segment *segments, int shards);

typedef enum { SAVER_IDLE, SAVER_WRITING, SAVER_DONE } SaverState;
SaverState saver_state(Saver *saver);

// Waits for the save in progress, if any, and leaves the saver idle. A failed save leaves the
// earlier checkpoints as they were.
bool saver_finish(Saver *saver, Error *err);
