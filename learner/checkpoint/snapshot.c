#include "learner/checkpoint/snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/memory.h"
#include "learner/checkpoint/fields.h"
#include "learner/checkpoint/format1.h"

static const char KIND[] = "RONDOCKP";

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
    best_policy_free(&snapshot->best_policy);
    opponent_pool_free(&snapshot->pool);
    replay_deltas_free(&snapshot->deltas);
    *snapshot = (Snapshot){0};
}

Version *snapshot_version(Snapshot *snapshot, int index) {
    BestPolicyTracker *tracker = &snapshot->best_policy;
    if (index < snapshot->versions.count) return &snapshot->versions.items[index];
    index -= snapshot->versions.count;
    if (index < snapshot->pool.count) return &snapshot->pool.items[index];
    index -= snapshot->pool.count;
    if (index < tracker->pending_count) return &tracker->pending[index];
    return index == tracker->pending_count && tracker->best.weights ? &tracker->best : NULL;
}

StateList weights_as_state(Blob *weights, const Tensors *layout) {
    CHECK(weights->size == (size_t)layout->floats * sizeof(float));
    return (StateList){
        .count = 1,
        .pieces = {{"policy", STATE_HOST, weights->data, weights->size, .tensors = layout}}};
}

// Writing -----------------------------------------------------------------------------------------

static void add_blob(Buffer *out, const Blob *blob) {
    buffer_add_sized(out, blob_data(blob), blob_size(blob));
}

static void add_weights(Buffer *out, Blob *weights, const PolicySpec *policy) {
    Tensors layout = policy_tensors(policy);
    StateList list = weights_as_state(weights, &layout);
    buffer_add_u64(out, 0); // the length, which is known afterwards
    size_t start = out->size;
    state_save(&list, out);
    uint64_t length = out->size - start;
    memcpy(out->data + start - sizeof length, &length, sizeof length);
}

static void add_versions(Buffer *out, const Version *versions, int count,
                         const PolicySpec *policy) {
    buffer_add_u64(out, (uint64_t)count);
    for (int i = 0; i < count; i++) {
        buffer_add_u64(out, (uint64_t)versions[i].number);
        exploration_encode(out, &versions[i].exploration);
        if (policy)
            add_weights(out, versions[i].weights, policy);
        else
            add_blob(out, versions[i].weights);
    }
}

void snapshot_encode(Buffer *out, const Snapshot *snapshot) {
    const BestPolicyTracker *best_policy = &snapshot->best_policy;
    Buffer settings = {0};
    config_print(&settings, &snapshot->settings);
    envelope_begin(out, KIND);
    buffer_add_sized(out, settings.data, settings.size);
    add_blob(out, snapshot->description);
    buffer_add_sized(out, snapshot->trainer.data, snapshot->trainer.size);
    add_versions(out, snapshot->versions.items, snapshot->versions.count, snapshot->policy);
    buffer_add_u64(out, (uint64_t)snapshot->shards);
    for (int i = 0; i < snapshot->shards; i++) add_blob(out, snapshot->states[i]);
    add_versions(out, best_policy->pending, best_policy->pending_count, snapshot->policy);
    add_versions(out, &best_policy->best, best_policy->best.weights != NULL, snapshot->policy);
    buffer_add(out, &best_policy->best_return, sizeof best_policy->best_return);
    run_stats_encode(out, &snapshot->run_stats);
    replay_deltas_encode(out, &snapshot->deltas);
    buffer_add_sized(out, snapshot->arithmetic, strlen(snapshot->arithmetic));
    if (snapshot->pool.count > 0 || eval_summary_is_match(&snapshot->run_stats.latest)) {
        add_versions(out, snapshot->pool.items, snapshot->pool.count, snapshot->policy);
        match_results_encode(out, &snapshot->run_stats);
    }
    envelope_end(out);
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

static bool read_best_policy(BestPolicyTracker *best_policy, Reader *reader) {
    int best_count = 0;
    bool valid = read_versions(reader, best_policy->pending, &best_policy->pending_count,
                               BEST_POLICY_MAX_PENDING) &&
                 read_versions(reader, &best_policy->best, &best_count, 1);
    reader_copy(reader, &best_policy->best_return, sizeof best_policy->best_return);
    return valid;
}

static bool read_arithmetic(Snapshot *snapshot, Reader *reader) {
    size_t bytes = 0;
    const char *name = reader_sized(reader, &bytes);
    if (reader->overrun || bytes >= sizeof snapshot->arithmetic) return false;
    for (size_t i = 0; i < bytes; i++) {
        if (name[i] < ' ' || name[i] > '~') return false; // it may be printed
        snapshot->arithmetic[i] = name[i];
    }
    return true;
}

// Only a run with opponents has this last part.
static bool read_opponents(Snapshot *snapshot, Reader *reader) {
    OpponentPool *pool = &snapshot->pool;
    return reader->left == 0 ||
           (read_versions(reader, pool->items, &pool->count, COUNT_OF(pool->items)) &&
            match_results_decode(&snapshot->run_stats, reader));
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
           read_best_policy(&snapshot->best_policy, reader) &&
           run_stats_decode(&snapshot->run_stats, reader) &&
           replay_deltas_decode(&snapshot->deltas, reader);
}

EnvelopeState snapshot_decode(Snapshot *snapshot, const void *data, size_t bytes, Error *err) {
    *snapshot = (Snapshot){0};
    Envelope envelope = envelope_open(data, bytes, KIND, err);
    if (envelope.state != ENVELOPE_INTACT) return envelope.state;
    if (read_parts(snapshot, &envelope.contents, err) &&
        (envelope.format > 1 ? read_arithmetic(snapshot, &envelope.contents) &&
                                   read_opponents(snapshot, &envelope.contents)
                             : format1_convert(snapshot)) &&
        reader_finished(&envelope.contents))
        return ENVELOPE_INTACT;
    error_set(err, EXIT_BAD_INPUT, "its contents make no sense");
    return ENVELOPE_DAMAGED;
}

static bool fits_run(Snapshot *snapshot, const RunShape *shape) {
    int lagged = snapshot->versions.count;
    int64_t newest = versions_newest(&snapshot->versions)->number;
    bool fits = snapshot->shards == shape->shards && snapshot->run_stats.run.rounds == newest &&
                lagged == MIN(newest, shape->lag) + 1;
    const Version *version;
    for (int i = 0; (version = snapshot_version(snapshot, i)); i++)
        fits &=
            i < lagged ? version->number == newest - (lagged - 1 - i) : version->number <= newest;
    return fits;
}

static bool unpack_version(Version *version, const Tensors *layout, Error *err) {
    Blob *flat = blob_try_new((size_t)layout->floats * sizeof(float));
    if (!flat) return failure(err, "not enough memory for its versions of the weights");
    memset(flat->data, 0, flat->size); // the padding
    StateList list = weights_as_state(flat, layout);
    bool loaded = state_load(&list, version->weights->data, version->weights->size, err);
    blob_release(&version->weights);
    version->weights = flat;
    version->hash = blob_hash(flat);
    return loaded;
}

bool snapshot_unpack(Snapshot *snapshot, const RunShape *shape, const PolicySpec *policy,
                     Error *err) {
    CHECK(!snapshot->policy);
    Tensors layout = policy_tensors(policy);
    if (!fits_run(snapshot, shape)) return bad_input(err, "its parts do not fit this run");
    Version *version;
    for (int i = 0; (version = snapshot_version(snapshot, i)); i++)
        if (!unpack_version(version, &layout, err)) return false;
    snapshot->policy = policy;
    return true;
}
