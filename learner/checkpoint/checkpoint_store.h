// The directory checkpoint/. A checkpoint is one file, state-SERIAL, and the chunks that it lists.
// That file is written last and in one step, so a crash leaves a checkpoint whole or absent.
#pragma once

#include "learner/checkpoint/snapshot.h"

enum { CHECKPOINT_STORE_MAX_LISTED = 16 };

typedef struct {
    Folder run; // borrowed
    int count;
    int64_t serials[CHECKPOINT_STORE_MAX_LISTED]; // of the checkpoints found, newest first
    int64_t next_serial;                          // above that of every file, leftovers included
    int64_t chunk_size;                           // in bytes, of those to be written
} CheckpointStore;

// A directory that does not exist is an empty checkpoint store.
bool checkpoint_store_open(CheckpointStore *store, const Folder *run, Error *err);
Path checkpoint_store_state_name(int64_t serial); // within the run directory

// A read error says nothing about the file's contents, so it is ENVELOPE_UNREADABLE and not bad
// input. Free the snapshot either way.
EnvelopeState checkpoint_store_read(Snapshot *snapshot, const CheckpointStore *store,
                                    int64_t serial, Error *err);

// Renames it to state-SERIAL.damaged, which nothing reads or removes.
bool checkpoint_store_set_aside(const CheckpointStore *store, int64_t serial, Error *err);

// A checkpoint, and the deltas that it needs.
typedef struct {
    int64_t serial; // 0 for none
    ReplayDeltas deltas;
} KeptCheckpoint;

// Removes every other checkpoint, every chunk that these do not list, and unfinished files.
void checkpoint_store_prune(const CheckpointStore *store, const KeptCheckpoint *kept, int count);
