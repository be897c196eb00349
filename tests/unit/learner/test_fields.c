#include "learner/checkpoint/fields.h"
#include "tests/support/testing.h"

// No two fields are alike, and none is zero. It is static, so its padding is.
static const RunStats FULL = {
    .run = {1, 2, 3, 4, 5, {6, 7, 8}, {9, [MAX_TRAIN_METRICS - 1] = 10}},
    .line = {11, 12, 13, 14, 15, {16, 17, 18}, {19, 20}},
    .episodes = 1000,
    .recent = {{21, 22}, [RECENT_EPISODES - 1] = {[EPISODE_MAX_WIDTH - 1] = 23}},
    .exploration = {24, 25, 26, 27},
    .train_metric_count = 2,
    .train_metric_names = {"loss", "q_mean"},
    .latest = {28, {29, 30}, 31, true, {{38, 39, 40, 41}, {42, 43, 44, 45}}},
    .best = {32, {33, 34}, 35, true, {{46, 47, 48, 49}, {50, 51, 52, 53}}},
    .episodes_lost = true,
    .jsonl_log_bytes = {36, 37},
};

static RunStats got;

static bool decode(const Buffer *bytes, size_t size) {
    Reader reader = reader_of(bytes->data, size);
    return run_stats_decode(&got, &reader) && reader_finished(&reader);
}

TEST(a_run_stats_comes_back_and_a_cut_one_is_refused) {
    Buffer bytes = {0};
    run_stats_encode(&bytes, &FULL);
    for (size_t size = 0; size < bytes.size; size += 7) assert_false(decode(&bytes, size));
    assert_true(decode(&bytes, bytes.size));

    // The results of matches are a section of their own.
    bytes.size = 0;
    match_results_encode(&bytes, &FULL);
    Reader reader = reader_of(bytes.data, bytes.size);
    assert_true(match_results_decode(&got, &reader) && reader_finished(&reader));
    assert_memory_equal(&got, &FULL, sizeof got);
    buffer_free(&bytes);
}

// The last array is jsonl_log_bytes.
static bool decode_with_jsonl_logs(int count) {
    Buffer bytes = {0};
    run_stats_encode(&bytes, &FULL);
    bytes.size -= (1 + JSONL_LOG_KINDS) * sizeof(int64_t);
    buffer_add_u64(&bytes, (uint64_t)count);
    for (int i = 0; i < count; i++) buffer_add_u64(&bytes, 5);
    bool decoded = decode(&bytes, bytes.size);
    buffer_free(&bytes);
    return decoded;
}

TEST(a_stored_array_may_be_shorter_but_not_longer) {
    assert_true(decode_with_jsonl_logs(1));
    assert_true(got.jsonl_log_bytes[0] == 5 && got.jsonl_log_bytes[1] == 0);
    assert_false(decode_with_jsonl_logs(JSONL_LOG_KINDS + 1));
    assert_false(decode_with_jsonl_logs(-1));
}

TEST(a_new_train_metric_does_not_take_an_older_ones_sums) {
    got = FULL;
    RoundResult result = {.version = 2,
                          .updates = 4,
                          .train_metrics = {{"loss", 1}, {"entropy", 2}, {"q_mean", 3}},
                          .train_metric_count = 3};
    Interval round = run_stats_note_round(&got, &result, NULL, &(RunShape){0}, 0);
    assert_int_equal(got.train_metric_count, 3);
    assert_string_equal(got.train_metric_names[2], "entropy");
    assert_true(round.train_metric_sums[0] == 1 && round.train_metric_sums[1] == 3 &&
                round.train_metric_sums[2] == 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_stats_comes_back_and_a_cut_one_is_refused),
        cmocka_unit_test(a_stored_array_may_be_shorter_but_not_longer),
        cmocka_unit_test(a_new_train_metric_does_not_take_an_older_ones_sums),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
