#include "learner/checkpoint/snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/memory.h"
#include "learner/checkpoint/fields.h"

static const char KIND[8] = "RONDOCKP";

void versions_add(Versions *versions, const Version *version, int lag) {
    if (versions->count > lag) {
        blob_release(&versions->items[0].weights);
        versions->count--;
        memmove(versions->items, versions->items + 1, (size_t)versions->count * sizeof(Version));
        versions->items[versions->count] = (Version){0};
    }
    version_replace(&versions->items[versions->count++], version);
}

void versions_free(Versions *versions) {
    for (int i = 0; i < versions->count; i++) blob_release(&versions->items[i].weights);
    versions->count = 0;
}

void snapshot_free(Snapshot *snapshot) {
    config_free(&snapshot->settings);
    blob_release(&snapshot->description);
    buffer_free(&snapshot->trainer);
    versions_free(&snapshot->versions);
    for (int i = 0; i < snapshot->shards; i++) blob_release(&snapshot->states[i]);
    free(snapshot->states);
    contest_free(&snapshot->contest);
    layers_free(&snapshot->layers);
    *snapshot = (Snapshot){0};
}

// Writing -----------------------------------------------------------------------------------------

static void add_blob(Buffer *out, const Blob *blob) {
    buffer_add_sized(out, blob_data(blob), blob_size(blob));
}

static void add_versions(Buffer *out, const Version *versions, int count) {
    buffer_add_u64(out, (uint64_t)count);
    for (int i = 0; i < count; i++) {
        buffer_add_u64(out, (uint64_t)versions[i].number);
        exploration_encode(out, &versions[i].exploration);
        add_blob(out, versions[i].weights);
    }
}

void snapshot_encode(Buffer *out, const Snapshot *snapshot) {
    const Contest *contest = &snapshot->contest;
    Buffer settings = {0};
    config_print(&settings, &snapshot->settings);
    seal_begin(out, KIND);
    buffer_add_sized(out, settings.data, settings.size);
    add_blob(out, snapshot->description);
    buffer_add_sized(out, snapshot->trainer.data, snapshot->trainer.size);
    add_versions(out, snapshot->versions.items, snapshot->versions.count);
    buffer_add_u64(out, (uint64_t)snapshot->shards);
    for (int i = 0; i < snapshot->shards; i++) add_blob(out, snapshot->states[i]);
    add_versions(out, contest->pending, contest->pending_count);
    add_versions(out, &contest->best, contest->best.weights != NULL);
    buffer_add(out, &contest->best_return, sizeof contest->best_return);
    ledger_encode(out, &snapshot->ledger);
    layers_encode(out, &snapshot->layers);
    seal_end(out);
    buffer_free(&settings);
}

// Reading -----------------------------------------------------------------------------------------

static Blob *read_blob(Reader *reader) {
    size_t bytes = 0;
    const void *data = reader_sized(reader, &bytes);
    return data && bytes > 0 ? blob_copy(data, bytes) : NULL;
}

static bool read_versions(Reader *reader, Version *versions, int *count, int most) {
    uint64_t wanted = reader_u64(reader);
    if (wanted > (uint64_t)most) return false;
    while (*count < (int)wanted) {
        Version *version = &versions[(*count)++];
        version->number = (int64_t)reader_u64(reader);
        if (version->number < 0 || !exploration_decode(&version->exploration, reader)) return false;
        version->weights = read_blob(reader);
        if (!version->weights) return false;
        version->hash = blob_hash(version->weights);
    }
    return true;
}

static bool read_states(Snapshot *snapshot, Reader *reader) {
    uint64_t shards = reader_u64(reader);
    if (shards == 0 || shards > RUN_MAX_SHARDS) return false;
    snapshot->shards = (int)shards;
    snapshot->states = NEW_ARRAY(Blob *, shards);
    for (int i = 0; i < snapshot->shards; i++) snapshot->states[i] = read_blob(reader);
    return true;
}

static bool read_contest(Contest *contest, Reader *reader) {
    int best_count = 0;
    bool valid =
        read_versions(reader, contest->pending, &contest->pending_count, CONTEST_MAX_PENDING) &&
        read_versions(reader, &contest->best, &best_count, 1);
    reader_copy(reader, &contest->best_return, sizeof contest->best_return);
    return valid;
}

static bool read_parts(Snapshot *snapshot, Reader *reader, Error *err) {
    size_t settings_bytes = 0, trainer_bytes = 0;
    const void *settings = reader_sized(reader, &settings_bytes);
    snapshot->description = read_blob(reader);
    const void *trainer = reader_sized(reader, &trainer_bytes);
    if (reader->overrun) return false;
    buffer_add(&snapshot->trainer, trainer, trainer_bytes);
    Versions *versions = &snapshot->versions;
    return config_parse(&snapshot->settings, settings, settings_bytes, "the checkpoint", err) &&
           read_versions(reader, versions->items, &versions->count, COUNT_OF(versions->items)) &&
           versions->count > 0 && read_states(snapshot, reader) &&
           read_contest(&snapshot->contest, reader) && ledger_decode(&snapshot->ledger, reader) &&
           layers_decode(&snapshot->layers, reader) && reader_finished(reader);
}

SealState snapshot_decode(Snapshot *snapshot, const void *data, size_t bytes, Error *err) {
    *snapshot = (Snapshot){0};
    Seal seal = seal_open(data, bytes, KIND, err);
    if (seal.state != SEAL_INTACT || read_parts(snapshot, &seal.contents, err)) return seal.state;
    error_set(err, EXIT_BAD_INPUT, "its contents make no sense");
    return SEAL_BROKEN;
}

bool snapshot_fits(const Snapshot *snapshot, const RunShape *shape, size_t weight_bytes,
                   Error *err) {
    const Versions *versions = &snapshot->versions;
    const Contest *contest = &snapshot->contest;
    int64_t newest = versions_newest(versions)->number;
    bool fits = snapshot->shards == shape->shards && snapshot->ledger.run.rounds == newest &&
                versions->count == MIN(newest, shape->lag) + 1;
    for (int i = 0; i < versions->count; i++)
        fits &= versions->items[i].number == newest - (versions->count - 1 - i) &&
                blob_size(versions->items[i].weights) == weight_bytes;
    for (int i = 0; i <= contest->pending_count; i++) {
        const Version *entry = i < contest->pending_count ? &contest->pending[i] : &contest->best;
        fits &=
            !entry->weights || (entry->number <= newest && entry->weights->size == weight_bytes);
    }
    return fits || bad_input(err, "its parts do not fit this run");
}
