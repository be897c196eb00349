// Finds the newest checkpoint that is whole, and puts it into a trainer. It changes nothing on disk
// until resume_commit.
#pragma once

#include "learner/checkpoint/checkpoint_store.h"

// Starts as {0}.
typedef struct {
    CheckpointStore store;
    int tried; // of the checkpoint store's list: those before this one are damaged
    bool found;
    Snapshot snapshot;
    Description description;
} Resume;

// Finding no checkpoint is no failure. Finding only damaged ones is.
bool resume_find(Resume *resume, const Folder *run, Error *err);

// Falls back to an older checkpoint if this one's replay is damaged.
bool resume_restore(Resume *resume, Trainer *trainer, const RunShape *shape, Error *err);

// Sets the damaged checkpoints aside, and hands over the one in use, if there is one.
bool resume_commit(Resume *resume, KeptCheckpoint *kept, Error *err);
void resume_free(Resume *resume);
