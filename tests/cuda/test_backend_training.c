// What a round costs the host, and where the replay lives.
#include <stdlib.h>

#include "tests/cuda/backend_rig.h"
#include "tests/support/training.h"

#define SMALL                                                                            \
    "net.hidden = 24, 20\n algo.batch = 18\n algo.updates = 3\n algo.target_every = 2\n" \
    "algo.lr_schedule = cosine\n replay.start = 0\n"

enum { UPDATES = 3, ROUNDS = 4 };

static Rig rig_on_card(void) {
    Rig rig = {open_card(),
               {.seed = 1, .shards = 2, .envs = 3, .rollout = 8},
               .spaces = plain_spaces(5, 4)};
    rig.spaces.actions.masked = true;
    rig.spaces.fields[rig.spaces.field_count++] =
        (Field){.type = FIELD_U8, .rank = 1, .shape = {11}, .history = 2, .high = 255};
    return rig;
}

static void queue_round(Rig *rig, int round) {
    rig_invent_round(rig, round);
    rig_queue(rig);
}

TEST(a_steady_round_is_one_graph_an_update_with_no_allocation_and_no_wait) {
    Rig rig = rig_on_card();
    rig_open(&rig, SMALL);
    queue_round(&rig, 0);
    for (int round = 1; round < ROUNDS; round++) {
        EmulatorCounts before = emulator_counts();
        queue_round(&rig, round); // while the last one trains
        EmulatorCounts queued = emulator_counts();
        assert_int_equal(queued.graph_launches - before.graph_launches, UPDATES);
        assert_int_equal(queued.host_waits, before.host_waits);
        assert_int_equal(queued.cublas_calls, before.cublas_calls);
        // Once a round: storing the records, clearing the training metrics, and setting the
        // learning rate.
        assert_int_equal(queued.kernel_launches - before.kernel_launches, 3);
        // Records and cursors go up, training metrics come down, and weights are copied and then
        // come down. The target's is in the graph.
        assert_int_equal(queued.copies - before.copies, 5);

        RoundResult result = rig_collect(&rig);
        assert_int_equal(result.updates, round * UPDATES);
        assert_true(result.busy_seconds > 0);
        assert_int_equal(emulator_counts().host_waits - queued.host_waits, 1);
        assert_int_equal(emulator_counts().allocations, before.allocations);
    }
    rig_close(&rig);
}

static uint64_t final_hash(const char *settings, MemoryKind replay_memory, int rounds_ahead) {
    Rig rig = rig_on_card();
    rig_open(&rig, settings);
    assert_int_equal(trainer_replay_memory(rig.trainer), replay_memory);
    uint64_t untrained = state_hash(trainer_state(rig.trainer));
    for (int round = 0; round < ROUNDS + rounds_ahead; round++) {
        if (round < ROUNDS) queue_round(&rig, round);
        if (round >= rounds_ahead) assert_true(rig_collect(&rig).train_metric_count > 0);
    }
    uint64_t hash = state_hash(trainer_state(rig.trainer));
    assert_true(hash != untrained);
    rig_close(&rig);
    return hash;
}

TEST(the_replay_gives_the_same_weights_from_pinned_host_memory) {
    const char *lapped = SMALL "replay.capacity = 100";
    uint64_t on_device = final_hash(lapped, MEMORY_DEVICE, 0);
    emulator_settings()->memory = TRAINER_RESERVE_BYTES;
    assert_true(final_hash(lapped, MEMORY_SHARED, 1) == on_device);
}

TEST(a_round_may_need_many_uploads_while_the_last_one_trains) {
    const char *tiny = SMALL "replay.capacity = 6";
    assert_true(final_hash(tiny, MEMORY_DEVICE, 1) == final_hash(tiny, MEMORY_DEVICE, 0));
}

// One rig's weights are read on the card, with nothing queued. The other's come home while the next
// round changes them.
TEST(each_version_comes_home_whole_while_the_next_one_trains) {
    Rig still = rig_on_card(), busy = rig_on_card();
    rig_open(&still, SMALL);
    rig_open(&busy, SMALL);
    size_t bytes = (size_t)policy_weight_count(trainer_policy(busy.trainer)) * sizeof(float);
    queue_round(&busy, 0);
    for (int round = 0; round < ROUNDS; round++) {
        queue_round(&still, round);
        (void)rig_collect(&still);
        float *want = rig_get(&still, "q.weights");
        queue_round(&busy, round + 1);
        assert_memory_equal(rig_collect(&busy).weights, want, bytes);
        free(want);
    }
    rig_close(&still);
    rig_close(&busy);
}

static void assert_refused(const char *settings, const char *advice) {
    Error err;
    Rig rig = rig_on_card();
    assert_false(rig_try_open(&rig, settings, &err));
    assert_int_equal(err.status, EXIT_BAD_INPUT);
    assert_contains(err.text, advice);
    assert_ok(rig.device->check(rig.device, &err), err);
    rig_close(&rig);
}

TEST(running_out_of_memory_names_the_setting_to_lower) {
    emulator_settings()->memory = 48 << 20;
    assert_refused("algo.batch = 65536", "lower algo.batch");
    assert_refused("net.hidden = 2048, 2048", "net.hidden");
    assert_refused("replay.capacity = 1e12", "lower replay.capacity");
}

TEST(a_host_that_refuses_to_pin_is_not_called_full) {
    emulator_settings()->memory = TRAINER_RESERVE_BYTES;
    emulator_settings()->pinned_limit = 16 << 20;
    assert_refused("replay.capacity = 1e6",
                   "pinning that much for the card failed; lower replay.capacity");
    assert_refused("net.hidden = 2048, 2048",
                   "pinning that much for the card failed; lower net.hidden");
    assert_refused("replay.capacity = 1e12", "is free; lower replay.capacity");
}

TEST(a_card_that_has_failed_is_not_taken_for_a_full_one) {
    Error err;
    Rig rig = rig_on_card();
    rig.device->launch(rig.device, &(Kernel){.name = "never_compiled"}, 1, 1, NULL);
    assert_false(rig_try_open(&rig, SMALL, &err));
    assert_contains(err.text, "failed in never_compiled");
    rig_close(&rig);
}

int main(void) {
    struct CMUnitTest tests[] = {
        cmocka_unit_test(a_steady_round_is_one_graph_an_update_with_no_allocation_and_no_wait),
        cmocka_unit_test(the_replay_gives_the_same_weights_from_pinned_host_memory),
        cmocka_unit_test(a_round_may_need_many_uploads_while_the_last_one_trains),
        cmocka_unit_test(each_version_comes_home_whole_while_the_next_one_trains),
        cmocka_unit_test(a_host_that_refuses_to_pin_is_not_called_full),
        cmocka_unit_test(running_out_of_memory_names_the_setting_to_lower),
        cmocka_unit_test(a_card_that_has_failed_is_not_taken_for_a_full_one),
    };
    return RUN_IN_EACH_ORDER(tests);
}
