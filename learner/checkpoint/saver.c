#include "learner/checkpoint/saver.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/base/memory.h"
#include "common/base/threads.h"
#include "learner/report/events.h"

enum { FIRST_FILE_BYTES = 4096 };

struct Saver {
    Vault vault;
    Path run_directory;
    const Replay *replay;
    Kept newest;
    uint64_t *totals; // [streams]  saver_make_room's own

    bool started, threaded;
    pthread_t thread;
    Snapshot snapshot;
    Layer *layer; // the snapshot's new one
    Buffer file;  // the one being written
    bool saved;
    Error failure;

    Monitor monitor; // guards these two
    int copied;      // chunks
    bool done;
};

Saver *saver_new(const Vault *vault, const char *run_directory, const Replay *replay,
                 Kept *resumed) {
    Saver *saver = NEW(Saver);
    saver->vault = *vault;
    saver->run_directory = path_join(run_directory, "");
    saver->replay = replay;
    saver->newest = *resumed;
    *resumed = (Kept){0};
    saver->totals = NEW_ARRAY(uint64_t, replay->ring.streams);
    monitor_init(&saver->monitor);
    return saver;
}

void saver_free(Saver *saver) {
    if (!saver) return;
    CHECK(!saver->started);
    layers_free(&saver->newest.layers);
    monitor_destroy(&saver->monitor);
    free(saver->totals);
    free(saver);
}

// The saver's thread ------------------------------------------------------------------------------

static void announce(Saver *saver, int copied, bool done) {
    monitor_enter(&saver->monitor);
    saver->copied = copied;
    saver->done = done;
    monitor_leave(&saver->monitor);
    monitor_notify(&saver->monitor);
}

static bool write_chunks(Saver *saver, Buffer *file, Error *err) {
    Layer *layer = saver->layer;
    for (int chunk = 0; chunk < layer->chunks; chunk++) {
        chunk_copy(file, layer, chunk, saver->replay);
        announce(saver, chunk + 1, false);
        Path path = chunk_path(saver->vault.directory.text, layer->serial, chunk);
        if (!file_write(path.text, file->data, file->size, err)) return false;
    }
    return saver->replay->device->check(saver->replay->device, err);
}

// The checkpoint counts on the lines of metrics so far, so they must reach the disk first.
static bool write_state(Saver *saver, Buffer *file, Error *err) {
    for (int i = 0; i < JOURNAL_KINDS; i++) {
        Path journal = path_join(saver->run_directory.text, journal_names[i]);
        if (file_exists(journal.text) && !file_sync(journal.text, err)) return false;
    }
    if (!events_sync(saver->run_directory.text, err)) return false;
    snapshot_encode(file, &saver->snapshot);
    Path path = vault_state_path(&saver->vault, saver->layer->serial);
    return file_write(path.text, file->data, file->size, err);
}

// Removes what a failed save has written, and leaves older checkpoints that were never read.
static void discard_chunks(const Saver *saver) {
    const Layer *layer = saver->layer;
    if (file_exists(vault_state_path(&saver->vault, layer->serial).text)) return;
    for (int chunk = 0; chunk < layer->chunks; chunk++)
        (void)remove(chunk_path(saver->vault.directory.text, layer->serial, chunk).text);
}

static void *save(void *argument) {
    Saver *saver = argument;
    Buffer *file = &saver->file;
    Error *err = &saver->failure;
    saver->saved = directory_make(saver->vault.directory.text, err) &&
                   write_chunks(saver, file, err) && write_state(saver, file, err);
    announce(saver, saver->layer->chunks, false);
    if (saver->saved) {
        Kept both[] = {saver->newest, {saver->layer->serial, saver->snapshot.layers}};
        vault_prune(&saver->vault, both, COUNT_OF(both));
    } else {
        discard_chunks(saver);
    }
    announce(saver, saver->layer->chunks, true);
    return NULL;
}

// The main thread ---------------------------------------------------------------------------------

void saver_start(Saver *saver, Snapshot *snapshot) {
    CHECK(!saver->started);
    saver->snapshot = *snapshot;
    *snapshot = (Snapshot){0};
    Layers *layers = &saver->snapshot.layers;
    *layers = layers_plan(&saver->newest.layers, saver->replay, saver->vault.next_serial++,
                          saver->vault.chunk_size);
    saver->layer = &layers->items[layers->count - 1];
    saver->started = true;
    announce(saver, 0, false);
    // It grows in the heap where it began, and only this thread's can be given back whole.
    buffer_extend(&saver->file, FIRST_FILE_BYTES);
    saver->file.size = 0;
    Error ignored;
    saver->threaded = thread_start(&saver->thread, save, saver, &ignored);
    if (!saver->threaded) save(saver);
}

// The number of chunks that hold a record which the ring would lose at these totals.
static int chunks_at_risk(const Saver *saver) {
    const Layer *layer = saver->layer;
    const Ring *ring = &saver->replay->ring;
    int chunks = 0;
    for (int stream = 0; stream < ring->streams; stream++) {
        uint64_t total = saver->totals[stream], oldest = total - MIN(total, (uint64_t)ring->slots);
        oldest = MIN(oldest, layer->ranges[stream].end);
        while (chunks < layer->chunks && chunk_range(layer, chunks, stream).first < oldest)
            chunks++;
    }
    return chunks;
}

static int chunks_copied(Saver *saver, int at_least) {
    monitor_enter(&saver->monitor);
    while (saver->copied < at_least) monitor_wait(&saver->monitor);
    int copied = saver->copied;
    monitor_leave(&saver->monitor);
    return copied;
}

bool saver_make_room(Saver *saver, const Segment *segments, int shards) {
    int copied = saver->started ? chunks_copied(saver, 0) : 0;
    if (!saver->started || copied == saver->layer->chunks) return false;
    replay_foresee_totals(saver->totals, saver->replay, segments, shards);
    int needed = chunks_at_risk(saver);
    chunks_copied(saver, needed);
    return needed > copied;
}

SaverState saver_state(Saver *saver) {
    if (!saver->started) return SAVER_IDLE;
    monitor_enter(&saver->monitor);
    bool done = saver->done;
    monitor_leave(&saver->monitor);
    return done ? SAVER_DONE : SAVER_WRITING;
}

bool saver_finish(Saver *saver, Error *err) {
    if (!saver->started) return true;
    if (saver->threaded) thread_join(saver->thread);
    saver->started = false;
    if (saver->saved) {
        layers_free(&saver->newest.layers);
        saver->newest = (Kept){saver->layer->serial, saver->snapshot.layers};
        saver->snapshot.layers = (Layers){0};
    } else {
        *err = saver->failure;
    }
    snapshot_free(&saver->snapshot);
    buffer_free(&saver->file);
    memory_give_back();
    return saver->saved;
}
