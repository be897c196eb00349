#include "tests/support/testing.h"

#include <limits.h>

#include "common/data/segment.h"
#include "tests/unit/policy/examples.h"

enum { ENVS = 3, STEPS = 4 };

// The layout for example_spaces, spelt out.
typedef struct {
    RecordHeader header;
    union {
        int32_t choices[2];
        float torques[2];
    };
    uint8_t pixels[12];
    float prices[2];
    uint8_t mask[8];
} Record;

typedef struct {
    SegmentHeader header;
    Record records[3];
    float episodes[2][3];
    uint8_t state[4];
} Bytes;

static Bytes good_bytes(void) {
    Bytes bytes = {.header = {3, 2, 4, SEGMENT_EPISODES_LOST}};
    bytes.records[0].header.kind = RECORD_HISTORY;
    bytes.records[1] = (Record){{.kind = RECORD_FIRST}, .mask = {1, 0, 0, 0, 1}};
    bytes.records[2] = (Record){{-1, -2, 5, 0, RECORD_MIDDLE}, {{2, 1}}, .mask = {0, 0, 1, 1, 0}};
    memset(bytes.records[2].pixels, 0xff, 9); // as floats, these would be NaN
    return bytes;
}

static bool parse(const void *bytes, size_t size, const Spaces *spaces, Error *err) {
    Segment segment;
    return segment_parse(&segment, bytes, size, spaces, ENVS, STEPS, 0, err);
}

TEST(records_are_padded_to_four_bytes) {
    Spaces spaces = example_spaces();
    RecordLayout layout = record_layout(&spaces);
    assert_int_equal(layout.action, offsetof(Record, choices));
    assert_int_equal(layout.frames[0], offsetof(Record, pixels));
    assert_int_equal(layout.frames[1], offsetof(Record, prices));
    assert_int_equal(layout.mask, offsetof(Record, mask));
    assert_int_equal(layout.bytes, sizeof(Record));
    spaces.actions.masked = false;
    assert_int_equal(record_layout(&spaces).bytes, offsetof(Record, mask));
}

TEST(limits_allow_a_restart_in_every_step_and_never_overflow) {
    Spaces spaces = example_spaces();
    assert_int_equal(segment_max_records(&spaces, ENVS, STEPS), 6 * (4 * 5 + 4));
    assert_int_equal(segment_max_bytes(&spaces, ENVS, STEPS, 0, 7), 16 + 144 * 52 + 30 * 12 + 7);
    assert_int_equal(segment_max_records(&spaces, INT_MAX, INT_MAX), INT64_MAX);
    assert_int_equal(segment_max_bytes(&spaces, INT_MAX, INT_MAX, INT_MAX, 7), INT64_MAX);
}

TEST(a_good_segment_gives_its_parts) {
    Spaces spaces = example_spaces();
    Bytes bytes = good_bytes();
    Segment segment;
    Error err;
    assert_ok(segment_parse(&segment, &bytes, sizeof bytes, &spaces, ENVS, STEPS, 0, &err), err);
    assert_memory_equal(&segment.header, &bytes.header, sizeof bytes.header);
    assert_ptr_equal(segment.records, bytes.records);
    assert_ptr_equal(segment.episodes, bytes.episodes);
    assert_ptr_equal(segment.state, bytes.state);
    assert_ok(parse(&(SegmentHeader){0}, sizeof(SegmentHeader), &spaces, &err), err);
}

TEST(hidden_states_must_be_whole_and_finite) {
    Spaces spaces = example_spaces();
    struct {
        SegmentHeader header;
        float hidden[6][2];
        uint8_t state[4];
    } bytes = {.header.state_bytes = 4};
    Segment segment;
    Error err;
    assert_ok(segment_parse(&segment, &bytes, sizeof bytes, &spaces, ENVS, STEPS, 2, &err), err);
    assert_ptr_equal(segment.hidden, bytes.hidden);
    assert_ptr_equal(segment.state, bytes.state);
    assert_false(segment_parse(&segment, &bytes, sizeof bytes, &spaces, ENVS, STEPS, 3, &err));
    assert_contains(err.text, "its header says");
    bytes.hidden[5][1] = NAN;
    assert_false(segment_parse(&segment, &bytes, sizeof bytes, &spaces, ENVS, STEPS, 2, &err));
    assert_contains(err.text, "a hidden state that is not finite");
}

#define assert_refused(damage, message)                           \
    do {                                                          \
        Spaces spaces = example_spaces();                         \
        Bytes bytes = good_bytes();                               \
        Error err;                                                \
        bytes.damage;                                             \
        assert_false(parse(&bytes, sizeof bytes, &spaces, &err)); \
        assert_contains(err.text, message);                       \
    } while (0)

TEST(each_kind_of_damage_is_refused) {
    assert_refused(header.flags = 2, "unknown flags");
    assert_refused(header.record_count = 145, "more than a round can make");
    assert_refused(header.record_count = 144, "its header says");
    assert_refused(header.episode_count = 31, "more than a round can finish");
    assert_refused(header.state_bytes = UINT32_MAX, "its header says");
    assert_refused(header.state_bytes = 3, "its header says");
    assert_refused(records[2].header.kind = RECORD_KINDS, "the segment: record 2: unknown kind");
    assert_refused(records[2].header.stream = 6, "stream 6");
    assert_refused(records[2].header.reward = NAN, "the reward");
    assert_refused(records[2].header.log_prob = -INFINITY, "the log probability");
    assert_refused(records[2].choices[1] = 2, "action 1 is 2");
    assert_refused(records[0].choices[0] = -1, "action 0 is -1");
    assert_refused(records[0].prices[1] = INFINITY, "'prices' is not finite");
    assert_refused(records[1].mask[0] = 0, "allows no action");
    assert_refused(records[2].mask[3] = 0, "allows no action");
    assert_refused(episodes[1][EPISODE_RETURN] = NAN, "episode 1");
    assert_refused(episodes[0][EPISODE_METRICS] = INFINITY, "episode 0");
}

TEST(every_cut_is_refused) {
    Spaces spaces = example_spaces();
    Bytes bytes = good_bytes();
    Error err;
    for (size_t size = 0; size < sizeof bytes; size++) {
        assert_false(parse(&bytes, size, &spaces, &err));
        assert_contains(err.text, "bytes");
    }
}

TEST(continuous_actions_keep_their_bounds_where_one_was_taken) {
    Spaces spaces = example_spaces();
    spaces.actions = example_torques();
    struct {
        SegmentHeader header;
        Record record;
    } bytes = {{.record_count = 1}, {.header.kind = RECORD_FIRST}};
    size_t size = sizeof bytes - sizeof bytes.record.mask;
    Error err;
    assert_ok(parse(&bytes, size, &spaces, &err), err);
    bytes.record.header.kind = RECORD_TERMINAL;
    assert_false(parse(&bytes, size, &spaces, &err));
    assert_contains(err.text, "action 1 is 0, outside 0.1 to 0.7");
    bytes.record.torques[1] = 0.7f;
    assert_ok(parse(&bytes, size, &spaces, &err), err);
    bytes.record.torques[0] = NAN;
    assert_false(parse(&bytes, size, &spaces, &err));
    assert_contains(err.text, "not finite");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_are_padded_to_four_bytes),
        cmocka_unit_test(limits_allow_a_restart_in_every_step_and_never_overflow),
        cmocka_unit_test(a_good_segment_gives_its_parts),
        cmocka_unit_test(hidden_states_must_be_whole_and_finite),
        cmocka_unit_test(each_kind_of_damage_is_refused),
        cmocka_unit_test(every_cut_is_refused),
        cmocka_unit_test(continuous_actions_keep_their_bounds_where_one_was_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
