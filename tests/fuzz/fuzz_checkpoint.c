// Checkpoints whose checksums are right and whose contents are anything, resumed as a run does it.
#include <glob.h>
#include <unistd.h>
#include <xxhash.h>

#include "common/base/memory.h"
#include "learner/checkpoint/fields.h"
#include "learner/resume.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/testing.h"
#include "tests/support/training.h"

enum { SERIAL = 1, SEED_ROUNDS = 3, EPISODES = 2, QUICK_OBSERVATION = 64, HASH_BYTES = 8 };

static const char SETTINGS[] = "env.name = any\nnet.hidden = 1\neval.episodes = 2\n"
                               "[run]\nshards = 1\nenvs = 1\nrollout = 3\nlog_rounds = 1\n"
                               "[replay]\ncapacity = 4\nstart = 1\n"
                               "[algo]\nbatch = 4\nupdates = 1\n";

// One small run, and its checkpoint.
static Experiment experiment;
static Buffer good_state, good_chunk;

static Trainer *open_trainer(const Spaces *spaces, Device *device) {
    Error err;
    return trainer_new(experiment.algorithm, experiment.algorithm_config, &experiment.shape, spaces,
                       device, &err);
}

static void write_chunk(const void *data, size_t bytes) {
    Error err;
    CHECK(file_write(chunk_path(scratch_path("").text, SERIAL, 0).text, data, bytes, &err));
}

static void add_version(Snapshot *snapshot, const Rig *rig, const RoundResult *result) {
    size_t bytes = (size_t)policy_weight_count(trainer_policy(rig->trainer)) * sizeof(float);
    Version version = {result->version, blob_copy(result->weights, bytes), 0, result->exploration};
    versions_add(&snapshot->versions, &version, rig->shape.lag);
    contest_enter(&snapshot->contest, &version);
    blob_release(&version.weights);
    Stretch round = ledger_note_round(&snapshot->ledger, result, &(Segment){0}, &rig->shape, 0);
    stretch_add(&snapshot->ledger.run, &round);
}

static void make_checkpoint(void) {
    if (good_state.size > 0) return;
    Snapshot snapshot = {.shards = 1, .states = NEW_ARRAY(Blob *, 1)};
    Error err;
    CHECK(config_parse(&snapshot.settings, SETTINGS, strlen(SETTINGS), "settings", &err) &&
          experiment_resume(&experiment, &(Arguments){0}, &snapshot.settings, 0, &err));
    Rig rig = {.device = test_device(), .shape = experiment.shape, .spaces = learnable_spaces()};
    rig.trainer = open_trainer(&rig.spaces, rig.device);
    for (int round = 0; round < SEED_ROUNDS; round++) {
        for (int step = 0; step < rig.shape.rollout; step++)
            add_record(&rig.records[0], &rig.spaces, 0, round + step ? RECORD_MIDDLE : RECORD_FIRST,
                       step, 1)[record_layout(&rig.spaces).mask] = 1;
        RoundResult result = rig_train(&rig);
        add_version(&snapshot, &rig, &result);
    }
    contest_score(&snapshot.contest, &(float){1}, 1, 1);
    snapshot.description = description_encode(&(Description){.spaces = rig.spaces});
    snapshot.states[0] = blob_copy("state", 5);
    state_save(trainer_state(rig.trainer), &snapshot.trainer);
    snapshot.layers =
        layers_plan(&(Layers){0}, trainer_replay(rig.trainer), SERIAL, LAYER_CHUNK_BYTES);
    chunk_copy(&good_chunk, snapshot.layers.items, 0, trainer_replay(rig.trainer));
    snapshot_encode(&good_state, &snapshot);
    snapshot_free(&snapshot);
    rig_close(&rig);
}

// Resuming ----------------------------------------------------------------------------------------

// Each resume begins new ones, and reads the old.
static void remove_event_files(const char *directory) {
    glob_t files;
    Path pattern = path_join(directory, "{.,eval}/events.out.tfevents.*");
    if (glob(pattern.text, GLOB_BRACE, NULL, &files) != 0) return;
    for (size_t i = 0; i < files.gl_pathc; i++) CHECK(unlink(files.gl_pathv[i]) == 0);
    globfree(&files);
}

static bool report_on(Snapshot *snapshot, const ReportSetup *setup, const RoundResult *result) {
    static const float scores[EPISODES * EPISODE_MAX_WIDTH];
    Error err;
    Report *report = report_open(setup, &err);
    bool ok = report && report_round(report, result, &(Segment){0}, &err);
    for (Contest *contest = &snapshot->contest; ok && contest->pending_count > 0;) {
        int64_t version = contest->pending[0].number;
        bool is_best = contest_score(contest, scores, EPISODES, episode_width(setup->spaces));
        ok = report_evaluation(report, version, scores, is_best, &err);
    }
    if (ok) report_progress(report, &(RoundsStatus){.actors = 1, .threads = 1});
    ok = ok && report_finish(report, false, &err);
    report_close(report);
    remove_event_files(setup->directory);
    return ok;
}

// One more round, its report, and the next checkpoint's replay.
static bool go_on(Resume *resume, Trainer *trainer) {
    const Replay *replay = trainer_replay(trainer);
    RoundResult result;
    Error err;
    trainer_queue(trainer, &(Segment){0});
    if (!trainer_collect(trainer, &result, &err)) return false;
    Layers next = layers_plan(&resume->snapshot.layers, replay, SERIAL + 1, LAYER_CHUNK_BYTES);
    layers_free(&next);
    ReportSetup setup = {.resumed = &resume->snapshot.ledger,
                         .directory = resume->vault.directory.text,
                         .experiment = &experiment,
                         .spaces = replay->spaces,
                         .device = replay->device};
    return report_on(&resume->snapshot, &setup, &result);
}

// The saved settings are read, but the run keeps its own, so that it stays small.
static bool is_resumable(Resume *resume) {
    const Snapshot *snapshot = &resume->snapshot;
    Experiment saved;
    Error err;
    int64_t version = versions_newest(&snapshot->versions)->number;
    bool valid = experiment_resume(&saved, &(Arguments){0}, &snapshot->settings, version, &err) &&
                 version < experiment.rounds;
    experiment_free(&saved);
    return valid && description_decode(&resume->description, snapshot->description, &err) &&
           spaces_observation_size(&resume->description.spaces) <= QUICK_OBSERVATION;
}

// Takes the snapshot.
static bool resume_from(const Snapshot *snapshot) {
    Resume resume = {.vault = {scratch_path(""), .count = 1}, .found = true, .snapshot = *snapshot};
    Device *device = test_device();
    Error err;
    Trainer *trainer =
        is_resumable(&resume) ? open_trainer(&resume.description.spaces, device) : NULL;
    bool resumed = trainer && resume_restore(&resume, trainer, &experiment.shape, &err) &&
                   go_on(&resume, trainer);
    trainer_free(trainer);
    device->close(device);
    resume_free(&resume);
    return resumed;
}

// Both a sealed file and a trainer's state end in a hash of all the rest.
static uint64_t repair_hash(void *data, size_t bytes) {
    if (bytes < HASH_BYTES) return 0;
    uint64_t hash = XXH3_64bits(data, bytes - HASH_BYTES);
    memcpy((uint8_t *)data + bytes - HASH_BYTES, &hash, HASH_BYTES);
    return hash;
}

// The parts ---------------------------------------------------------------------------------------

// These seeds are accepted only if the repair works.
static void seed_unhashed(const void *data, size_t bytes) {
    Blob *seed = blob_copy(data, bytes);
    memset(seed->data + bytes - HASH_BYTES, 0, HASH_BYTES);
    seed_add_blob(seed);
}

static Snapshot good_snapshot(void) {
    Snapshot snapshot;
    Error err;
    make_checkpoint();
    CHECK(snapshot_decode(&snapshot, good_state.data, good_state.size, &err) == SEAL_INTACT);
    write_chunk(good_chunk.data, good_chunk.size);
    return snapshot;
}

static bool run_state_file(Blob *input) {
    Snapshot snapshot = good_snapshot();
    snapshot_free(&snapshot);
    Error err;
    repair_hash(input->data, input->size);
    if (snapshot_decode(&snapshot, input->data, input->size, &err) != SEAL_INTACT) {
        snapshot_free(&snapshot);
        return false;
    }
    repair_hash(snapshot.trainer.data, snapshot.trainer.size);
    return resume_from(&snapshot);
}

static void seed_state_file(void) {
    make_checkpoint();
    seed_unhashed(good_state.data, good_state.size);
}

// In a whole file, few mutations would land on what follows.
static bool run_trainer(Blob *input) {
    Snapshot snapshot = good_snapshot();
    repair_hash(input->data, input->size);
    snapshot.trainer.size = 0;
    buffer_add(&snapshot.trainer, input->data, input->size);
    return resume_from(&snapshot);
}

static void seed_trainer(void) {
    Snapshot snapshot = good_snapshot();
    seed_unhashed(snapshot.trainer.data, snapshot.trainer.size);
    snapshot_free(&snapshot);
}

static bool run_ledger(Blob *input) {
    Snapshot snapshot = good_snapshot();
    Reader reader = reader_of_blob(input);
    if (ledger_decode(&snapshot.ledger, &reader)) return resume_from(&snapshot);
    snapshot_free(&snapshot);
    return false;
}

static void seed_ledger(void) {
    Snapshot snapshot = good_snapshot();
    Buffer seed = {0};
    ledger_encode(&seed, &snapshot.ledger);
    seed_add_buffer(&seed);
    snapshot_free(&snapshot);
}

static bool run_chunk(Blob *input) {
    Snapshot snapshot = good_snapshot();
    snapshot.layers.items[0].hashes[0] = repair_hash(input->data, input->size);
    write_chunk(input->data, input->size);
    return resume_from(&snapshot);
}

static void seed_chunk(void) { seed_unhashed(good_chunk.data, good_chunk.size); }

const FuzzPart fuzz_parts[] = {
    {"file", seed_state_file, run_state_file},
    {"trainer", seed_trainer, run_trainer},
    {"ledger", seed_ledger, run_ledger},
    {"chunk", seed_chunk, run_chunk},
    {0},
};
