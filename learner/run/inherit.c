#include "learner/run/inherit.h"

#include <stdlib.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/config/word_list.h"
#include "common/policy/lineage.h"
#include "common/policy/policy_file.h"
#include "learner/checkpoint/checkpoint_store.h"

typedef enum { PART_LEARNED, PART_REPLAY, PART_PEAKS, PART_OWN } Part;

static Part part_of(const StatePiece *piece) {
    if (text_starts_with(piece->name, "replay.")) return PART_REPLAY;
    if (text_equal(piece->name, "returns.peaks")) return PART_PEAKS;
    return word_is_listed(piece->name, "version updates returns.running", " ") ? PART_OWN
                                                                               : PART_LEARNED;
}

static bool load_part(const Trainer *trainer, Part part, const Snapshot *snapshot, Error *err) {
    const StateList *all = trainer_state(trainer);
    StateList list = {.device = all->device};
    for (int i = 0; i < all->count; i++)
        if (part_of(&all->pieces[i]) == part) list.pieces[list.count++] = all->pieces[i];
    return state_load_part(&list, snapshot->trainer.data, snapshot->trainer.size, err);
}

// Tensors of the same shapes may still mean something else, as under another activation.
static bool has_same_policy(const Trainer *trainer, const Folder *run, Error *err) {
    PolicyFile file;
    bool same = policy_file_read(&file, folder_path(run, "policy.safetensors").text, err) &&
                policy_spec_match(trainer_policy(trainer), &file.spec, err);
    policy_file_free(&file);
    return same;
}

static bool take_learned(Trainer *trainer, const Folder *run, const Snapshot *snapshot,
                         Error *err) {
    if (!has_same_policy(trainer, run, err) || !load_part(trainer, PART_LEARNED, snapshot, err))
        return false;
    // There is one for each environment, so with another number of them they start again.
    (void)load_part(trainer, PART_PEAKS, snapshot, &(Error){0});
    return true;
}

static bool take_replay(Trainer *trainer, const Folder *run, const Snapshot *snapshot, Error *err) {
    const Replay *replay = trainer_replay(trainer);
    if (snapshot->deltas.streams != replay->ring.streams)
        return bad_input(err, "it holds the steps of %d agents at once, and this run has %d",
                         snapshot->deltas.streams, replay->ring.streams);
    return load_part(trainer, PART_REPLAY, snapshot, err) &&
           replay_deltas_load(&snapshot->deltas, run, replay, err);
}

typedef bool (*Taker)(Trainer *trainer, const Folder *run, const Snapshot *snapshot, Error *err);

static bool take_from(Trainer *trainer, const char *key, const char *path, Taker take, Error *err) {
    if (!path[0]) return true;
    Folder run;
    if (!folder_open(&run, path, err)) return bad_input(err, "%s: %s", key, err->text);
    CheckpointStore store;
    Snapshot *snapshot = NEW(Snapshot);
    bool taken =
        checkpoint_store_open(&store, &run, err) &&
        (store.count > 0 || bad_input(err, "it holds no checkpoint")) &&
        checkpoint_store_read(snapshot, &store, store.serials[0], err) == ENVELOPE_INTACT &&
        take(trainer, &run, snapshot, err);
    snapshot_free(snapshot);
    free(snapshot);
    folder_close(&run);
    return taken || failure_in(err, "%s: %s does not fit this run", key, path);
}

bool inherit_lineage(Config *env, const RunSettings *settings, Error *err) {
    if (settings->init[0]) return bad_input(err, "give run.init or run.init_checkpoint, not both");
    Path path = path_join(settings->init_checkpoint, "policy.safetensors");
    PolicyFile policy = {0};
    bool ok = lineage_begin(env, "", err) && policy_file_read(&policy, path.text, err) &&
              lineage_inherit(env, &policy.env, path.text, err);
    policy_file_free(&policy);
    return ok || failure_in(err, "run.init_checkpoint");
}

bool inherit(Trainer *trainer, const RunSettings *settings, Error *err) {
    return take_from(trainer, "run.init_checkpoint", settings->init_checkpoint, take_learned,
                     err) &&
           take_from(trainer, "run.init_replay", settings->init_replay, take_replay, err);
}
