// Saves run while training overwrites the ring, and each must give back the ring as it began.
#include <dirent.h>
#include <stdlib.h>

#include "common/base/host.h"
#include "common/base/memory.h"
#include "common/base/rng.h"
#include "common/base/text.h"
#include "learner/checkpoint/saver.h"
#include "tests/support/testing.h"
#include "tests/support/training.h"

static Error err;

static void open_rig(Rig *rig, uint64_t seed) {
    *rig = (Rig){.shape = {.seed = seed, .shards = 2, .envs = 3, .rollout = 4},
                 .spaces = plain_spaces(5, 3)};
    rig_open(rig, "replay.capacity=120\nreplay.start=1e9\nnet.hidden=4");
}

// The records that the ring holds, each stream's oldest first.
static void list_records(Buffer *out, const Rig *rig) {
    const Replay *replay = trainer_replay(rig->trainer);
    Ring ring = replay->ring;
    ring.records = fetch(rig->device, ring.records, (size_t)replay_ring_bytes(replay));
    out->size = 0;
    for (int stream = 0; stream < ring.streams; stream++) {
        int64_t total = (int64_t)replay->totals[stream];
        for (int64_t i = MAX(total - ring.slots, 0); i < total; i++)
            buffer_add(out, ring_record(&ring, stream, i % ring.slots), (size_t)ring.record_bytes);
    }
    free(ring.records);
}

static void train_past_saver(Rig *rig, Saver *saver, int64_t round) {
    rig_invent_round(rig, round);
    size_t record_bytes = (size_t)record_layout(&rig->spaces).bytes;
    Segment segments[RIG_MAX_SHARDS];
    for (int i = 0; i < rig->shape.shards; i++)
        segments[i] =
            (Segment){.header.record_count = (uint32_t)(rig->records[i].size / record_bytes),
                      .records = (const uint8_t *)rig->records[i].data};
    saver_make_room(saver, segments, rig->shape.shards);
    rig_train(rig);
}

static void start_save(Saver *saver, const Rig *rig) {
    Snapshot snapshot = {.shards = 1, .states = NEW_ARRAY(Blob *, 1)};
    Version version = {.weights = blob_copy("1234", 4)};
    versions_add(&snapshot.versions, &version, 0);
    blob_release(&version.weights);
    state_save(trainer_state(rig->trainer), &snapshot.trainer);
    saver_plan(saver, &snapshot);
    saver_start_planned(saver);
}

static void assert_newest_holds(const char *run, const Buffer *records) {
    CheckpointStore store;
    Snapshot snapshot;
    Rig rig;
    open_rig(&rig, 0);
    assert_ok(checkpoint_store_open(&store, test_folder(run), &err), err);
    assert_in_range(store.count, 1, 2);
    assert_ok(checkpoint_store_read(&snapshot, &store, store.serials[0], &err) == ENVELOPE_INTACT,
              err);
    assert_ok(
        state_load(trainer_state(rig.trainer), snapshot.trainer.data, snapshot.trainer.size, &err),
        err);
    assert_ok(replay_deltas_load(&snapshot.deltas, &store.run, trainer_replay(rig.trainer), &err),
              err);
    Buffer loaded = {0};
    list_records(&loaded, &rig);
    assert_int_equal(loaded.size, records->size);
    assert_memory_equal(loaded.data, records->data, records->size);
    buffer_free(&loaded);
    snapshot_free(&snapshot);
    rig_close(&rig);
}

static int count_files(const char *path) {
    DIR *directory = opendir(path);
    assert_non_null(directory);
    int count = 0;
    while (readdir(directory)) count++;
    closedir(directory);
    return count - 2;
}

TEST(a_save_holds_the_ring_as_it_was_and_old_chunks_go) {
    Path run = scratch_path("run");
    Rig rig;
    open_rig(&rig, 1);
    const Replay *replay = trainer_replay(rig.trainer);
    CheckpointStore store;
    assert_ok(checkpoint_store_open(&store, test_folder(run.text), &err), err);
    store.chunk_size = (int64_t)replay_ring_bytes(replay) / 5;
    Saver *saver = saver_new(&store, replay, &(KeptCheckpoint){0});
    Buffer records = {0};
    int64_t round = 0;
    train_past_saver(&rig, saver, round++);
    for (uint64_t save = 0; save < 40; save++) {
        list_records(&records, &rig);
        start_save(saver, &rig);
        // From no round at all to more than a lap of the ring.
        for (uint64_t left = rng_mix(save) % 8; left > 0; left--)
            train_past_saver(&rig, saver, round++);
        assert_ok(saver_finish(saver, &err), err);
        assert_newest_holds(run.text, &records);
        assert_in_range(count_files(path_join(run.text, CHECKPOINT_FOLDER).text), 2, 25);
    }
    buffer_free(&records);
    saver_free(saver);
    rig_close(&rig);
}

TEST(a_delta_holds_only_what_is_new) {
    Rig rig;
    open_rig(&rig, 2);
    const Replay *replay = trainer_replay(rig.trainer);
    ReplayDeltas saved = {0};
    for (int round = 0; round < 2; round++) {
        uint64_t before = replay->totals[3];
        rig_invent_round(&rig, round);
        rig_train(&rig);
        ReplayDeltas next = replay_deltas_plan(&saved, replay, round + 1, REPLAY_CHUNK_BYTES);
        replay_deltas_free(&saved);
        saved = next;
        assert_int_equal(saved.count, round + 1);
        assert_int_equal(saved.items[round].ranges[3].first, before);
        assert_int_equal(saved.items[round].ranges[3].end, replay->totals[3]);
    }
    replay_deltas_free(&saved);
    rig_close(&rig);
}

TEST(a_newer_format_is_told_from_damage) {
    Buffer file = {0};
    envelope_begin(&file, "RONDOCKP");
    file.data[8] = CHECKPOINT_FORMAT + 1;
    envelope_end(&file);
    assert_int_equal(envelope_open(file.data, file.size, "RONDOCKP", &err).state, ENVELOPE_NEWER);
    assert_contains(err.text, "use a newer one");
    file.data[8] = CHECKPOINT_FORMAT + 2;
    assert_int_equal(envelope_open(file.data, file.size, "RONDOCKP", &err).state, ENVELOPE_DAMAGED);
    buffer_free(&file);
}

// The allocator maps the first large block by itself, and would keep the later ones.
TEST(saves_leave_no_memory_behind) {
#ifdef SANITIZED
    skip();
#endif
    Path run = scratch_path("flat");
    Rig rig = {.shape = {.seed = 1, .shards = 2, .envs = 4, .rollout = 64},
               .spaces = plain_spaces(2000, 3)};
    rig_open(&rig, "replay.capacity=2048\nreplay.start=1e9\nnet.hidden=4");
    CheckpointStore store;
    assert_ok(checkpoint_store_open(&store, test_folder(run.text), &err), err);
    Saver *saver = saver_new(&store, trainer_replay(rig.trainer), &(KeptCheckpoint){0});
    size_t after_first = 0;
    for (int64_t save = 0, round = 0; save < 4; save++) {
        for (int i = 0; i < 5; i++) train_past_saver(&rig, saver, round++);
        start_save(saver, &rig);
        assert_ok(saver_finish(saver, &err), err);
        if (save == 0) after_first = host_memory_resident();
    }
    assert_true(host_memory_resident() <
                after_first + replay_ring_bytes(trainer_replay(rig.trainer)) / 4);
    saver_free(saver);
    rig_close(&rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(saves_leave_no_memory_behind),
        cmocka_unit_test(a_save_holds_the_ring_as_it_was_and_old_chunks_go),
        cmocka_unit_test(a_delta_holds_only_what_is_new),
        cmocka_unit_test(a_newer_format_is_told_from_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
