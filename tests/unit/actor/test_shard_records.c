// Segments worked out by hand.
#include "tests/support/player.h"
#include "tests/support/scripted_env.h"
#include "tests/support/testing.h"

// "1M120 a2 r0.5" is stream 1, RECORD_MIDDLE, pixels of 120, after action 2 and a reward of 0.5.
static void describe_record(Buffer *out, const uint8_t *record, const RecordLayout *layout) {
    const RecordHeader *header = (const RecordHeader *)record;
    const int32_t *action = (const int32_t *)(record + layout->action);
    const uint8_t *pixels = record + layout->frames[0];
    buffer_print(out, "%s%d%c%d", out->size ? ", " : "", header->stream, "HFMTX"[header->kind],
                 pixels[0]);
    if (header->kind >= RECORD_MIDDLE)
        buffer_print(out, " a%d r%g", action[0], header->reward);
    else
        assert_true(action[0] == 0 && action[1] == 0 && header->reward == 0 &&
                    header->log_prob == 0);
    assert_int_equal(header->age, 0);
    assert_memory_equal(pixels, ((uint8_t[]){pixels[0], pixels[0], pixels[0], 0}), 4);
    assert_memory_equal(record + layout->mask + 5, ((uint8_t[3]){0}), 3);
}

// Records, then each episode as "[return length beats]".
static void assert_segment(const Player *player, const Segment *segment, const char *wanted) {
    RecordLayout layout = record_layout(&player->spec.spaces);
    Buffer text = {0};
    for (size_t i = 0; i < segment->header.record_count; i++)
        describe_record(&text, segment->records + i * layout.bytes, &layout);
    for (size_t i = 0; i < segment->header.episode_count; i++) {
        const float *results = segment->episodes + 3 * i;
        buffer_print(&text, " [%g %g %g]", results[0], results[1], results[2]);
    }
    assert_string_equal(text.data, wanted);
    buffer_free(&text);
}

// Plays a round for each of `wanted`, which ends with NULL.
static void assert_rounds(Script script, int envs, int rollout, const char *const *wanted) {
    script.masked = true;
    Player player = player_of(scripted_task(&script));
    ShardSetup setup = {.envs = envs, .rollout = rollout};
    Error err;
    Shard *shard = shard_open(player.task, &setup, NULL, 0, NULL, &err);
    assert_ok(shard, err);
    Buffer bytes = {0};
    for (int round = 0; wanted[round]; round++) {
        Segment segment = player_round(&player, shard, &setup, round, &bytes);
        assert_int_equal(segment.header.flags, 0);
        assert_segment(&player, &segment, wanted[round]);
    }
    buffer_free(&bytes);
    shard_close(shard);
    player_free(&player);
}

#define ROUNDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const Beat dies[] = {{"A", {0}}, {"A", {1}}, {"T", {-3}}};
static const Beat times_out[] = {{"A", {0}}, {"X", {2}}};

TEST(the_final_frame_is_kept_before_the_reset) {
    assert_rounds(
        (Script){.beats = dies}, 1, 3,
        ROUNDS("0F100, 0M110 a0 r1, 0T120 a1 r-3, 0F100, 0M110 a0 r1 [-2 2 2]",
               "0T120 a1 r-3, 0F100, 0M110 a0 r1, 0T120 a1 r-3, 0F100 [-2 2 2] [-2 2 2]"));
}

TEST(truncation_is_not_termination) {
    assert_rounds((Script){.beats = times_out}, 2, 1,
                  ROUNDS("0F100, 1F100, 0X110 a0 r2, 1X110 a0 r2, 0F100, 1F100 [2 1 1] [2 1 1]"));
}

TEST(history_that_only_repeats_is_left_out) {
    Script script = {.beats = dies, .pixel_history = 4, .level_history = 4};
    assert_rounds(script, 1, 1, ROUNDS("0F100, 0M110 a0 r1"));
    script.past = 2;
    assert_rounds(script, 1, 1, ROUNDS("0H98, 0H99, 0F100, 0M110 a0 r1"));
    script.past = 9;
    assert_rounds(script, 1, 1, ROUNDS("0H97, 0H98, 0H99, 0F100, 0M110 a0 r1"));
}

TEST(a_shorter_history_repeats_its_oldest_frame) {
    Script script = {.beats = dies, .pixel_history = 2, .level_history = 4, .past = 9};
    assert_rounds(script, 1, 1, ROUNDS("0H99, 0H99, 0H99, 0F100, 0M110 a0 r1"));
}

TEST(agents_act_together_and_end_apart) {
    static const Beat beats[] = {{"AA", {0}}, {"TA", {1, 2}}, {".A", {50, 3}}, {".X", {50, 4}}};
    assert_rounds((Script){.agents = 2, .beats = beats}, 1, 1,
                  ROUNDS("0F100, 1F101, 0T110 a0 r1, 1M111 a0 r2", "1M121 a1 r3",
                         "1X131 a2 r4, 0F100, 1F101 [5 3 3]"));
}

// The return is ((1 + 2 + 4 + 8) + (16 + 32 + 64 + 128)) / 2: agent 2 never acts.
TEST(a_step_is_one_turn_of_all_and_idle_rewards_add_up) {
    static const Beat beats[] = {{"A..", {0}},
                                 {".A.", {1, 16, 500}},
                                 {"A..", {2, 32}},
                                 {".A.", {4, 64}},
                                 {"TTT", {8, 128, 500}}};
    assert_rounds((Script){.agents = 3, .beats = beats}, 1, 1,
                  ROUNDS("0F100, 1F111, 0M120 a0 r3",
                         "1M131 a1 r96, 0T140 a2 r12, 1T141 a0 r128, 0F100 [127.5 2 4]"));
}

TEST(a_second_turn_begins_a_new_step) {
    static const Beat beats[] = {{"A.", {0}}, {"A.", {1}}, {"AA", {2}}, {"XX", {3, 4}}};
    assert_rounds((Script){.agents = 2, .beats = beats}, 1, 1,
                  ROUNDS("0F100, 0M110 a0 r1", "0M120 a1 r2, 1F121",
                         "0X130 a2 r3, 1X131 a2 r4, 0F100 [5 3 3]"));
}

TEST(a_record_has_the_mask_of_its_own_frame) {
    Player player = player_of(scripted_task(&(Script){.beats = dies, .masked = true}));
    ShardSetup setup = {.envs = 1, .rollout = 2};
    Error err;
    Shard *shard = shard_open(player.task, &setup, NULL, 0, NULL, &err);
    Buffer bytes = {0};
    Segment segment = player_round(&player, shard, &setup, 0, &bytes);
    RecordLayout layout = record_layout(&player.spec.spaces);
    const uint8_t masks[3][5] = {{1, 0, 0, 0, 1}, {0, 1, 0, 0, 1}, {1, 1, 1, 1, 1}};
    for (size_t i = 0; i < 3; i++) {
        const uint8_t *record = segment.records + i * layout.bytes;
        assert_memory_equal(record + layout.mask, masks[i], 5);
        assert_close(*(const float *)(record + layout.frames[1]), 100.5 + 10 * i, 0);
    }
    buffer_free(&bytes);
    shard_close(shard);
    player_free(&player);
}

static bool note_windows(const void *context, const PolicyBatch *batch, Error *err) {
    (void)err;
    Buffer *text = (Buffer *)context;
    for (int i = 0; i < batch->count; i++) {
        size_t row = batch->rows[i];
        const uint8_t *pixels = (const uint8_t *)batch->frames[0] + row * 9;
        const float *levels = (const float *)batch->frames[1] + row * 2;
        buffer_print(text, "%zu: %d %d %d %g %g; ", row, pixels[0], pixels[3], pixels[8], levels[0],
                     levels[1]);
    }
    return true;
}

TEST(the_policy_sees_each_agents_own_last_frames) {
    static const Beat beats[] = {{"A.", {0}}, {".A", {0}}, {"A.", {0}},
                                 {".A", {0}}, {"A.", {0}}, {"TT", {0}}};
    Script script = {
        .agents = 2, .beats = beats, .pixel_history = 3, .level_history = 2, .past = 1};
    Task *task = scripted_task(&script);
    Error err;
    EnvRunner *runner = env_runner_open(task, &(EnvRunnerSetup){.envs = 1}, NULL, &err);
    env_runner_plan(runner, 0, 0, 0);
    assert_ok(env_runner_reset(runner, &err), err);
    Buffer text = {0};
    for (int step = 0; step < 3; step++)
        assert_ok(env_runner_step(runner, (Chooser){note_windows, &text}, &err), err);
    assert_string_equal(text.data, "0: 99 99 100 99.5 100.5; 1: 110 110 111 110.5 111.5; "
                                   "0: 99 100 120 100.5 120.5; 1: 110 111 131 111.5 131.5; "
                                   "0: 100 120 140 120.5 140.5; ");
    buffer_free(&text);
    env_runner_close(runner);
    task_close(task);
}

static void assert_episodes_are_lost(Fault fault) {
    Player player =
        player_of(scripted_task(&(Script){.beats = dies, .masked = true, .fault = fault}));
    ShardSetup setup = {.envs = 1, .rollout = 1};
    Error err;
    Buffer bytes = {0};
    Shard *shard = shard_open(player.task, &setup, NULL, 0, NULL, &err);
    Segment segment = player_round(&player, shard, &setup, 0, &bytes);
    assert_int_equal(segment.header.flags, 0);
    shard_close(shard);

    shard = shard_open(player.task, &setup, segment.state, segment.header.state_bytes, NULL, &err);
    assert_ok(shard, err);
    segment = player_round(&player, shard, &setup, 1, &bytes);
    assert_int_equal(segment.header.flags, SEGMENT_EPISODES_LOST);
    assert_segment(&player, &segment, "0F100, 0M110 a0 r1");
    segment = player_round(&player, shard, &setup, 2, &bytes);
    assert_int_equal(segment.header.flags, 0);
    assert_segment(&player, &segment, "0T120 a1 r-3, 0F100 [-2 2 2]");
    buffer_free(&bytes);
    shard_close(shard);
    player_free(&player);
}

TEST(lost_episodes_restart_without_a_transition) {
    assert_episodes_are_lost(FAULT_LOAD_LOSES);
    assert_episodes_are_lost(FAULT_CANNOT_SAVE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_final_frame_is_kept_before_the_reset),
        cmocka_unit_test(truncation_is_not_termination),
        cmocka_unit_test(history_that_only_repeats_is_left_out),
        cmocka_unit_test(a_shorter_history_repeats_its_oldest_frame),
        cmocka_unit_test(agents_act_together_and_end_apart),
        cmocka_unit_test(a_step_is_one_turn_of_all_and_idle_rewards_add_up),
        cmocka_unit_test(a_second_turn_begins_a_new_step),
        cmocka_unit_test(a_record_has_the_mask_of_its_own_frame),
        cmocka_unit_test(the_policy_sees_each_agents_own_last_frames),
        cmocka_unit_test(lost_episodes_restart_without_a_transition),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
