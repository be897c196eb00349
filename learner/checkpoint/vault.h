// The directory checkpoint/. A checkpoint is one file, state-SERIAL, and the chunks that it lists.
// That file is written last and in one step, so a crash leaves a checkpoint whole or absent.
#pragma once

#include "learner/checkpoint/snapshot.h"

enum { VAULT_MAX_LISTED = 16 };

typedef struct {
    Path directory;
    int count;
    int64_t serials[VAULT_MAX_LISTED]; // of the checkpoints found, newest first
    int64_t next_serial;               // above that of every file, leftovers included
    int64_t chunk_size;                // in bytes, of those to be written
} Vault;

// A directory that does not exist is an empty vault.
bool vault_open(Vault *vault, const char *run_directory, Error *err);
Path vault_state_path(const Vault *vault, int64_t serial);

// Free the snapshot either way.
SealState vault_read(Snapshot *snapshot, const Vault *vault, int64_t serial, Error *err);

// Renames it to state-SERIAL.damaged, which nothing reads or removes.
bool vault_set_aside(const Vault *vault, int64_t serial, Error *err);

// A checkpoint, and the layers that it needs.
typedef struct {
    int64_t serial; // 0 for none
    Layers layers;
} Kept;

// Removes every other checkpoint, every chunk that these do not list, and unfinished files.
void vault_prune(const Vault *vault, const Kept *kept, int count);
