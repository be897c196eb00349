// A checksum shows that a file is as it was written, and not that what was written is safe.
#include "common/base/text.h"
#include "learner/checkpoint/snapshot.h"
#include "tests/support/testing.h"
#include "tests/support/training.h"

static Error err;

static void open_rig(Rig *rig) {
    *rig = (Rig){.shape = {.shards = 1, .envs = 1, .rollout = 4}, .spaces = plain_spaces(2, 3)};
    rig_open(rig, "replay.capacity=8\nreplay.start=1e9\nnet.hidden=2");
}

// Saves a ring of one record, and loads it again.
static bool reload_record(RecordKind kind, int action, float reward) {
    Rig rig;
    open_rig(&rig);
    add_record(&rig.records[0], &rig.spaces, 0, kind, action, reward);
    rig_train(&rig);
    const Replay *replay = trainer_replay(rig.trainer);
    ReplayDeltas deltas = replay_deltas_plan(&(ReplayDeltas){0}, replay, 1, REPLAY_CHUNK_BYTES);
    Buffer file = {0};
    chunk_copy(&file, deltas.items, 0, replay);
    const Folder *run = test_folder(scratch_path("").text);
    assert_ok(folder_make(run, CHECKPOINT_FOLDER, &err) &&
                  folder_write(run, chunk_name(1, 0).text, file.data, file.size, &err),
              err);
    bool loaded = replay_deltas_load(&deltas, run, replay, &err);
    buffer_free(&file);
    replay_deltas_free(&deltas);
    rig_close(&rig);
    return loaded;
}

TEST(a_chunk_is_checked_as_a_segment_is) {
    assert_ok(reload_record(RECORD_MIDDLE, 2, 1), err);
    assert_false(reload_record(RECORD_MIDDLE, 3, 1));
    assert_int_equal(err.status, EXIT_BAD_INPUT);
    assert_contains(err.text, "replay-000001-0000 makes no sense: record 0: action 0 is 3");
    assert_false(reload_record(RECORD_KINDS, 2, 1));
    assert_false(reload_record(RECORD_MIDDLE, 2, NAN));
}

static bool restore_with(const char *name, int64_t count) {
    Rig rig;
    open_rig(&rig);
    const StatePiece *piece = state_find(trainer_state(rig.trainer), name);
    if (piece->place == STATE_HOST)
        memcpy(piece->data, &count, sizeof count);
    else
        rig.device->write(rig.device, piece->data, &count, sizeof count);
    Buffer saved = {0};
    state_save(trainer_state(rig.trainer), &saved);
    bool restored = trainer_restore(rig.trainer, 0, saved.data, saved.size, &err);
    buffer_free(&saved);
    rig_close(&rig);
    return restored;
}

TEST(counts_that_would_overflow_are_refused) {
    const char *names[] = {"updates", "replay.totals"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        assert_ok(restore_with(names[i], 1000000000000), err);
        assert_false(restore_with(names[i], INT64_MAX));
        assert_false(restore_with(names[i], INT64_MIN));
        assert_contains(err.text, "impossible counts");
    }
}

TEST(a_train_metric_name_must_suit_json) {
    static RunStats run_stats = {.train_metric_count = 1, .train_metric_names = {"gradient_norm"}};
    assert_true(run_stats_is_valid(&run_stats));
    run_stats.train_metric_names[0][1] = '\xff';
    assert_false(run_stats_is_valid(&run_stats));
    memset(run_stats.train_metric_names[0], 'a', TRAIN_METRIC_NAME_SIZE);
    assert_false(run_stats_is_valid(&run_stats));
}

// Under UndefinedBehaviorSanitizer, a cast out of range ends the test.
TEST(any_saved_time_can_be_shown) {
    assert_string_equal(label_seconds(-INFINITY).text, "-infs");
    assert_string_equal(label_seconds(INFINITY).text, "277777h46m");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chunk_is_checked_as_a_segment_is),
        cmocka_unit_test(counts_that_would_overflow_are_refused),
        cmocka_unit_test(a_train_metric_name_must_suit_json),
        cmocka_unit_test(any_saved_time_can_be_shown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
