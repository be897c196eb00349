// Each way in which an environment can go wrong is an error that says where.
#include <float.h>

#include "tests/support/player.h"
#include "tests/support/scripted_env.h"
#include "tests/support/testing.h"

// Environments 6 and 7 of the run play a round, and are then reopened from its state.
static void assert_error(Script script, const char *wanted) {
    Player player = player_of(scripted_task(&script));
    WatchdogCounter watchdog_counter = 0;
    player.acting.watchdog_counter = &watchdog_counter;
    ShardSetup setup = {.index = 3, .envs = 2, .rollout = 4};
    Error err = {0};
    Buffer bytes = {0};
    Shard *shard = shard_open(player.task, &setup, NULL, 0, &watchdog_counter, &err);
    if (shard && shard_act(shard, &bytes, 0, &player.acting, &err)) {
        size_t size = ((const SegmentHeader *)bytes.data)->state_bytes;
        assert_null(shard_open(player.task, &setup, bytes.data + bytes.size - size, size,
                               &watchdog_counter, &err));
    }
    assert_contains(err.text, wanted);
    assert_int_equal(err.status, EXIT_FAILED);
    assert_true(watchdog_counter > 0 && watchdog_counter % 2 == 0);
    buffer_free(&bytes);
    shard_close(shard);
    player_free(&player);
}

#define BEATS(...) .beats = ((const Beat[]){__VA_ARGS__})

static const Beat three_steps[] = {{"A", {0}}, {"A", {0}}, {"A", {0}}, {"T", {0}}};

TEST(numbers_must_be_finite) {
    assert_error((Script){BEATS({"A", {0}}, {"A", {0}}, {"A", {NAN}})},
                 "scripted, environment 6, step 2 of episode 0: the reward is NaN");
    assert_error((Script){.agents = 2, BEATS({"A.", {0}}, {"A.", {0, -INFINITY}})},
                 "step 1 of episode 0: agent 1: the reward is infinite");
    assert_error(
        (Script){.agents = 2, BEATS({"AA", {0}}, {"A.", {0, FLT_MAX}}, {"A.", {0, FLT_MAX}})},
        "step 2 of episode 0: agent 1: the rewards since its turn add up to infinity");
    assert_error((Script){BEATS({"A", {0}}, {"A", {FLT_MAX}}, {"T", {FLT_MAX}})},
                 "step 2 of episode 0: the episode's rewards add up to infinity");
    assert_error((Script){.beats = three_steps, .fault = FAULT_INFINITE_METRIC, .fault_beat = 3},
                 "environment 7, step 3 of episode 0: metric 'beats' is an infinity");
}

TEST(frames_must_be_finite) {
    Script script = {.beats = three_steps, .fault = FAULT_NAN_FRAME};
    for (script.level_history = 1; script.level_history <= 2; script.level_history++) {
        script.fault_beat = 0;
        assert_error(script, "environment 7, step 0 of episode 0: field 'level' holds a NaN");
        script.fault_beat = 3;
        assert_error(script, "environment 7, step 3 of episode 0: field 'level' holds a NaN");
    }
}

TEST(statuses_must_keep_the_rules) {
    assert_error((Script){BEATS({"A", {0}}, {"?", {0}})}, "step 1 of episode 0: 4 is not a status");
    assert_error((Script){BEATS({".", {0}})}, "no agent acts after the reset");
    assert_error((Script){BEATS({"T", {0}})}, "no agent acts after the reset");
    assert_error((Script){.agents = 2, BEATS({"AA", {0}}, {"T.", {0}})},
                 "no agent acts next, but agent 1 is neither terminated nor truncated");
    assert_error((Script){.agents = 2, BEATS({"AA", {0}}, {"TA", {0}}, {"AA", {0}})},
                 "step 2 of episode 0: agent 0: the status is not idle after the agent's end");
}

TEST(a_mask_must_allow_each_part_of_an_action) {
    assert_error(
        (Script){.beats = three_steps, .masked = true, .fault = FAULT_EMPTY_MASK, .fault_beat = 1},
        "environment 7, step 1 of episode 0: the mask allows no action");
}

TEST(a_failed_call_gives_its_reason_on_one_line) {
    assert_error((Script){.beats = three_steps, .fault = FAULT_FAILS, .fault_beat = 2},
                 "step 2: scripted, environments 6 to 7: step failed: out of?cheese");
    assert_error((Script){.fault = FAULT_FAILS}, "reset failed: out of?cheese");
    assert_error((Script){.fault = FAULT_CREATE_FAILS}, "create failed: no licence");
    assert_error((Script){.fault = FAULT_SAVE_FAILS}, "save failed: it gave no reason");
    assert_error((Script){.fault = FAULT_LOAD_FAILS}, "load failed: not my state");
    assert_error((Script){.fault = FAULT_SAVE_OVERSTATES}, "state_bytes allow only 80");
}

TEST(a_shard_has_no_more_streams_than_records_can_name) {
    Task *task = scripted_task(&(Script){.agents = 64});
    Error err;
    assert_null(shard_open(task, &(ShardSetup){.envs = 1025, .rollout = 1}, NULL, 0, NULL, &err));
    assert_contains(err.text, "1 to 1024 environments, not 1025");
    assert_int_equal(err.status, EXIT_BAD_INPUT);
    task_close(task);
}

TEST(a_shard_too_large_for_memory_is_refused) {
    Task *task = scripted_task(&(Script){0});
    Error err;
    ShardSetup setup = {.envs = 65536, .rollout = INT32_MAX};
    assert_null(shard_open(task, &setup, NULL, 0, NULL, &err));
    assert_contains(err.text, "more memory than is free");
    task_close(task);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_must_be_finite),
        cmocka_unit_test(frames_must_be_finite),
        cmocka_unit_test(statuses_must_keep_the_rules),
        cmocka_unit_test(a_mask_must_allow_each_part_of_an_action),
        cmocka_unit_test(a_failed_call_gives_its_reason_on_one_line),
        cmocka_unit_test(a_shard_has_no_more_streams_than_records_can_name),
        cmocka_unit_test(a_shard_too_large_for_memory_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
