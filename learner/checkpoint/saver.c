#include "learner/checkpoint/saver.h"

#include <stdlib.h>

#include "common/base/memory.h"
#include "common/base/threads.h"

enum { FIRST_FILE_BYTES = 4096 };

struct Saver {
    CheckpointStore store;
    const Replay *replay;
    KeptCheckpoint newest;
    uint64_t *totals; // [streams]  scratch, for chunks_at_risk

    bool planned, started, threaded;
    pthread_t thread;
    Snapshot snapshot;
    ReplayDelta *delta; // the snapshot's new one
    Buffer file;        // the one being written
    bool saved;
    Error failure;

    Monitor monitor; // guards these two
    int copied;      // chunks
    bool done;
};

Saver *saver_new(const CheckpointStore *store, const Replay *replay, KeptCheckpoint *resumed) {
    Saver *saver = NEW(Saver);
    saver->store = *store;
    saver->replay = replay;
    saver->newest = *resumed;
    *resumed = (KeptCheckpoint){0};
    saver->totals = NEW_ARRAY(uint64_t, replay->ring.streams);
    monitor_init(&saver->monitor);
    return saver;
}

void saver_free(Saver *saver) {
    if (!saver) return;
    CHECK(!saver->started);
    replay_deltas_free(&saver->newest.deltas);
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
    ReplayDelta *delta = saver->delta;
    for (int chunk = 0; chunk < delta->chunks; chunk++) {
        chunk_copy(file, delta, chunk, saver->replay);
        announce(saver, chunk + 1, false);
        Path name = chunk_name(delta->serial, chunk);
        if (!folder_write(&saver->store.run, name.text, file->data, file->size, err)) return false;
    }
    return saver->replay->device->check(saver->replay->device, err);
}

// The checkpoint records the lengths of the JSONL logs, so they are synced first. A resume
// tolerates a log that is shorter.
static bool write_state(Saver *saver, Buffer *file, Error *err) {
    report_sync(&saver->store.run);
    snapshot_encode(file, &saver->snapshot);
    Path name = checkpoint_store_state_name(saver->delta->serial);
    return folder_write(&saver->store.run, name.text, file->data, file->size, err);
}

// Removes what a failed save has written, and leaves older checkpoints that were never read.
static void discard_chunks(const Saver *saver) {
    const ReplayDelta *delta = saver->delta;
    if (folder_has(&saver->store.run, checkpoint_store_state_name(delta->serial).text)) return;
    for (int chunk = 0; chunk < delta->chunks; chunk++)
        folder_remove(&saver->store.run, chunk_name(delta->serial, chunk).text);
}

static void *save(void *argument) {
    Saver *saver = argument;
    Buffer *file = &saver->file;
    Error *err = &saver->failure;
    saver->saved = folder_make(&saver->store.run, CHECKPOINT_FOLDER, err) &&
                   write_chunks(saver, file, err) && write_state(saver, file, err);
    announce(saver, saver->delta->chunks, false);
    if (saver->saved) {
        KeptCheckpoint both[] = {saver->newest, {saver->delta->serial, saver->snapshot.deltas}};
        checkpoint_store_prune(&saver->store, both, COUNT_OF(both));
    } else {
        discard_chunks(saver);
    }
    announce(saver, saver->delta->chunks, true);
    return NULL;
}

// The main thread ---------------------------------------------------------------------------------

void saver_plan(Saver *saver, Snapshot *snapshot) {
    CHECK(!saver->planned && !saver->started);
    saver->snapshot = *snapshot;
    *snapshot = (Snapshot){0};
    ReplayDeltas *deltas = &saver->snapshot.deltas;
    *deltas = replay_deltas_plan(&saver->newest.deltas, saver->replay, saver->store.next_serial,
                                 saver->store.chunk_size);
    saver->delta = &deltas->items[deltas->count - 1];
    saver->planned = true;
}

void saver_drop_plan(Saver *saver) {
    CHECK(saver->planned);
    saver->planned = false;
    snapshot_free(&saver->snapshot);
}

void saver_start_planned(Saver *saver) {
    CHECK(saver->planned);
    saver->store.next_serial++;
    saver->planned = false;
    saver->started = true;
    announce(saver, 0, false);
    // Allocated here so that it grows in the main thread's malloc arena, the only one that
    // malloc_trim shrinks fully.
    buffer_extend(&saver->file, FIRST_FILE_BYTES);
    saver->file.size = 0;
    Error ignored;
    saver->threaded = thread_start(&saver->thread, save, saver, &ignored);
    if (!saver->threaded) save(saver);
}

// The number of chunks that hold a record which the ring would lose at these totals.
static int chunks_at_risk(const Saver *saver) {
    const ReplayDelta *delta = saver->delta;
    const Ring *ring = &saver->replay->ring;
    int chunks = 0;
    for (int stream = 0; stream < ring->streams; stream++) {
        uint64_t total = saver->totals[stream], oldest = total - MIN(total, (uint64_t)ring->slots);
        oldest = MIN(oldest, delta->ranges[stream].end);
        while (chunks < delta->chunks && chunk_range(delta, chunks, stream).first < oldest)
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

bool saver_plan_survives(Saver *saver, const Segment *segments, int shards) {
    replay_totals_after(saver->totals, saver->replay, segments, shards);
    return chunks_at_risk(saver) == 0;
}

bool saver_make_room(Saver *saver, const Segment *segments, int shards) {
    int copied = saver->started ? chunks_copied(saver, 0) : 0;
    if (!saver->started || copied == saver->delta->chunks) return false;
    replay_totals_after(saver->totals, saver->replay, segments, shards);
    int needed = chunks_at_risk(saver);
    chunks_copied(saver, needed);
    return needed > copied;
}

SaverState saver_state(Saver *saver) {
    if (!saver->started) return saver->planned ? SAVER_PLANNED : SAVER_IDLE;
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
        replay_deltas_free(&saver->newest.deltas);
        saver->newest = (KeptCheckpoint){saver->delta->serial, saver->snapshot.deltas};
        saver->snapshot.deltas = (ReplayDeltas){0};
    } else {
        *err = saver->failure;
    }
    snapshot_free(&saver->snapshot);
    buffer_free(&saver->file);
    memory_give_back();
    return saver->saved;
}
