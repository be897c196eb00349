// Checkpoints whose checksums are right and whose contents are anything, resumed as a run does it.
#include <glob.h>
#include <unistd.h>
#include <xxhash.h>

#include "common/base/memory.h"
#include "learner/checkpoint/fields.h"
#include "learner/run/resume.h"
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
    const Folder *run = test_folder(scratch_path("").text);
    CHECK(folder_make(run, CHECKPOINT_FOLDER, &err) &&
          folder_write(run, chunk_name(SERIAL, 0).text, data, bytes, &err));
}

static void add_version(Snapshot *snapshot, const Rig *rig, const RoundResult *result) {
    size_t bytes = (size_t)policy_weight_count(trainer_policy(rig->trainer)) * sizeof(float);
    Version version = {result->version, blob_copy(result->weights, bytes), 0, result->exploration};
    versions_add(&snapshot->versions, &version, rig->shape.lag);
    best_policy_add_pending(&snapshot->best_policy, &version);
    blob_release(&version.weights);
    Interval round =
        run_stats_note_round(&snapshot->run_stats, result, &(Segment){0}, &rig->shape, 0);
    interval_add(&snapshot->run_stats.run, &round);
}

static void make_checkpoint(void) {
    if (good_state.size > 0) return;
    Snapshot snapshot = {.shards = 1, .states = NEW_ARRAY(Blob *, 1)};
    Error err;
    Path file = scratch_path("seed.ini");
    Arguments words = {.items = {{.value = file.text}}, .count = 1};
    CHECK(file_write(file.text, SETTINGS, strlen(SETTINGS), &err) &&
          experiment_load(&experiment, &words, &err));
    experiment_resolve(&snapshot.settings, &experiment, &experiment.env);
    Rig rig = {.device = test_device(), .shape = experiment.shape, .spaces = learnable_spaces()};
    rig.trainer = open_trainer(&rig.spaces, rig.device);
    for (int round = 0; round < SEED_ROUNDS; round++) {
        for (int step = 0; step < rig.shape.rollout; step++)
            add_record(&rig.records[0], &rig.spaces, 0, round + step ? RECORD_MIDDLE : RECORD_FIRST,
                       step, 1)[record_layout(&rig.spaces).mask] = 1;
        RoundResult result = rig_train(&rig);
        add_version(&snapshot, &rig, &result);
    }
    snapshot.policy = trainer_policy(rig.trainer);
    best_policy_score(&snapshot.best_policy, &(float){1}, 1, 1);
    snapshot.description = description_encode(&(Description){.spaces = rig.spaces});
    snapshot.states[0] = blob_copy("state", 5);
    state_save(trainer_state(rig.trainer), &snapshot.trainer);
    snapshot.deltas = replay_deltas_plan(&(ReplayDeltas){0}, trainer_replay(rig.trainer), SERIAL,
                                         REPLAY_CHUNK_BYTES);
    chunk_copy(&good_chunk, snapshot.deltas.items, 0, trainer_replay(rig.trainer));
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
    for (BestPolicyTracker *best_policy = &snapshot->best_policy;
         ok && best_policy->pending_count > 0;) {
        int64_t version = best_policy->pending[0].number;
        bool is_best =
            best_policy_score(best_policy, scores, EPISODES, episode_width(setup->spaces));
        ok = report_evaluation(report, version, scores, is_best, &err);
    }
    if (ok) report_progress(report, &(RoundsStatus){.actors = 1, .threads = 1});
    ok = ok && report_finish(report, false, &err);
    report_close(report);
    remove_event_files(setup->directory->path.text);
    return ok;
}

// One more round, its report, and the next checkpoint's replay.
static bool go_on(Resume *resume, Trainer *trainer) {
    const Replay *replay = trainer_replay(trainer);
    RoundResult result;
    Error err;
    trainer_queue(trainer, &(Segment){0});
    if (!trainer_collect(trainer, &result, &err)) return false;
    ReplayDeltas next =
        replay_deltas_plan(&resume->snapshot.deltas, replay, SERIAL + 1, REPLAY_CHUNK_BYTES);
    replay_deltas_free(&next);
    ReportSetup setup = {.resumed = &resume->snapshot.run_stats,
                         .directory = &resume->store.run,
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
    bool valid =
        experiment_resume(&saved, &(Arguments){0}, &snapshot->settings, version, false, &err) &&
        version < experiment.rounds;
    experiment_free(&saved);
    return valid && description_decode(&resume->description, snapshot->description, &err) &&
           spaces_observation_size(&resume->description.spaces) <= QUICK_OBSERVATION;
}

// Takes the snapshot.
static bool resume_from(const Snapshot *snapshot) {
    Resume resume = {.store = {*test_folder(scratch_path("").text), .count = 1},
                     .found = true,
                     .snapshot = *snapshot};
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

// Every file of a checkpoint ends in a hash of all the rest.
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
    CHECK(snapshot_decode(&snapshot, good_state.data, good_state.size, &err) == ENVELOPE_INTACT);
    write_chunk(good_chunk.data, good_chunk.size);
    return snapshot;
}

static bool run_state_file(Blob *input) {
    Snapshot snapshot = good_snapshot();
    snapshot_free(&snapshot);
    Error err;
    repair_hash(input->data, input->size);
    if (snapshot_decode(&snapshot, input->data, input->size, &err) != ENVELOPE_INTACT) {
        snapshot_free(&snapshot);
        return false;
    }
    return resume_from(&snapshot);
}

static void seed_state_file(void) {
    make_checkpoint();
    seed_unhashed(good_state.data, good_state.size);
}

static bool run_format1(Blob *input) {
    Snapshot snapshot;
    repair_hash(input->data, input->size);
    EnvelopeState state = snapshot_decode(&snapshot, input->data, input->size, &(Error){0});
    snapshot_free(&snapshot);
    return state == ENVELOPE_INTACT;
}

static void seed_format1(void) {
    static const char *const runs[] = {"drq-pixels", "impala-coverage", "sac-swingup"};
    for (int i = 0; i < COUNT_OF(runs); i++) {
        Path run = path_join(SOURCE_DIR "/tests/compatibility/releases/0.1.0/runs", runs[i]);
        Buffer file = {0};
        CHECK(file_read(&file, path_join(run.text, "checkpoint/state-000002").text, 1 << 20,
                        &(Error){0}));
        seed_unhashed(file.data, file.size);
        buffer_free(&file);
    }
}

// In a whole file, few mutations would land on what follows.
static bool run_trainer(Blob *input) {
    Snapshot snapshot = good_snapshot();
    snapshot.trainer.size = 0;
    buffer_add(&snapshot.trainer, input->data, input->size);
    return resume_from(&snapshot);
}

static void seed_trainer(void) {
    Snapshot snapshot = good_snapshot();
    seed_add(snapshot.trainer.data, snapshot.trainer.size);
    snapshot_free(&snapshot);
}

static bool run_with_stats(Blob *input) {
    Snapshot snapshot = good_snapshot();
    Reader reader = reader_of_blob(input);
    if (run_stats_decode(&snapshot.run_stats, &reader)) return resume_from(&snapshot);
    snapshot_free(&snapshot);
    return false;
}

static void seed_run_stats(void) {
    Snapshot snapshot = good_snapshot();
    Buffer seed = {0};
    run_stats_encode(&seed, &snapshot.run_stats);
    seed_add_buffer(&seed);
    snapshot_free(&snapshot);
}

static bool run_chunk(Blob *input) {
    Snapshot snapshot = good_snapshot();
    snapshot.deltas.items[0].hashes[0] = repair_hash(input->data, input->size);
    write_chunk(input->data, input->size);
    return resume_from(&snapshot);
}

static void seed_chunk(void) { seed_unhashed(good_chunk.data, good_chunk.size); }

const FuzzPart fuzz_parts[] = {
    {"file", seed_state_file, run_state_file}, {"format1", seed_format1, run_format1},
    {"trainer", seed_trainer, run_trainer},    {"stats", seed_run_stats, run_with_stats},
    {"chunk", seed_chunk, run_chunk},          {0},
};
