#include <stdlib.h>

#include "common/compute/cpu/cpu.h"
#include "tests/support/lazy_device.h"
#include "tests/support/testing.h"
#include "tests/support/training.h"

#define SMALL "net.hidden = 24, 16\n algo.updates = 5\n algo.target_every = 7\n algo.n_step = 3\n"
#define MOVING SMALL "algo.lr_schedule = cosine\n replay.start = 100\n replay.capacity = 200\n"

enum { ROUNDS = 8, ROOMY = 1 << 30, CRAMPED = 1 << 20 };

// 48 steps in a round.
static Rig rig_on(Device *device) {
    Rig rig = {
        device, {.seed = 1, .shards = 2, .envs = 3, .rollout = 8}, .spaces = plain_spaces(5, 4)};
    rig.spaces.actions.masked = true;
    rig.spaces.fields[rig.spaces.field_count++] =
        (Field){.type = FIELD_U8, .rank = 1, .shape = {37}, .history = 2, .high = 255};
    return rig;
}

static Device *cpu(Isa isa, int threads) {
    Error err;
    Device *device = cpu_open(isa, threads, &err);
    assert_ok(device, err);
    return device;
}

static RoundResult train_rounds(Rig *rig, int first, int end) {
    RoundResult result = {0};
    for (int round = first; round < end; round++) {
        rig_invent_round(rig, round);
        result = rig_train(rig);
    }
    return result;
}

static uint64_t final_hash(Rig rig, const char *settings, int rounds) {
    rig_open(&rig, settings);
    train_rounds(&rig, 0, rounds);
    uint64_t hash = state_hash(trainer_state(rig.trainer));
    rig_close(&rig);
    return hash;
}

TEST(every_round_gives_a_version_and_updates_begin_at_replay_start) {
    Rig rig = rig_on(NULL);
    rig_open(&rig, SMALL "replay.start = 97\n algo.epsilon_steps = 480\n algo.epsilon_end = 0");
    RoundResult result;
    Error err;
    assert_ok(trainer_current(rig.trainer, &result, &err), err);
    assert_true(result.version == 0 && result.updates == 0 && result.train_metric_count == 0);
    assert_close(result.exploration.epsilon, 1, 0);
    float first_weight = result.weights[0];

    const int updates[] = {0, 0, 5, 10};
    for (int round = 0; round < COUNT_OF(updates); round++) {
        result = train_rounds(&rig, round, round + 1);
        assert_int_equal(result.version, round + 1);
        assert_int_equal(result.updates, updates[round]);
        assert_int_equal(result.train_metric_count, updates[round] ? 5 : 0);
        assert_int_equal(result.busy_seconds > 0, updates[round] > 0);
        assert_int_equal(result.weights[0] != first_weight, updates[round] > 0);
        assert_close(result.exploration.epsilon, 1 - 0.1 * (round + 1), 1e-7);
    }
    rig_close(&rig);
}

TEST(updates_without_transitions_change_no_weight) {
    Rig rig = rig_on(NULL);
    rig_open(&rig, SMALL "replay.start = 0");
    float *before = rig_get(&rig, "q.weights");
    RoundResult result = rig_train(&rig);
    assert_int_equal(result.updates, 5);
    assert_close(train_metric_value(&result, "loss"), 0, 0);
    assert_memory_equal(result.weights, before,
                        policy_weight_count(trainer_policy(rig.trainer)) * sizeof(float));
    free(before);
    rig_close(&rig);
}

TEST(the_bits_depend_on_the_seed_and_not_on_the_processor) {
    // Large enough for threads to share the products, and Adam's step.
    const char *wide =
        "net.hidden = 512, 512\n algo.batch = 24\n algo.updates = 1\n replay.start = 0";
    uint64_t small_hash = final_hash(rig_on(cpu(ISA_PORTABLE, 1)), MOVING, ROUNDS);
    uint64_t wide_hash = final_hash(rig_on(cpu(cpu_best_isa(), 1)), wide, 2);
    for (Isa isa = ISA_PORTABLE; isa <= cpu_best_isa(); isa++) {
        assert_true(final_hash(rig_on(cpu(isa, 2)), MOVING, ROUNDS) == small_hash);
        assert_true(final_hash(rig_on(cpu(isa, 2 + (int)isa % 2)), wide, 2) == wide_hash);
    }
    Rig other = rig_on(cpu(cpu_best_isa(), 1));
    other.shape.seed++;
    assert_true(final_hash(other, MOVING, ROUNDS) != small_hash);
}

// Keeps the queue full, and returns how often queueing had to wait.
static int train_ahead(Rig *rig, const char *settings) {
    Rig plain = rig_on(cpu(cpu_best_isa(), 1));
    plain.shape = rig->shape;
    plain.spaces = rig->spaces;
    rig_open(&plain, settings);
    rig_open(rig, settings);
    size_t bytes = policy_weight_count(trainer_policy(rig->trainer)) * sizeof(float);
    int stalls = 0, queued = 0;
    for (int round = 0; round < ROUNDS; round++) {
        stalls -= lazy_device_stalls(rig->device);
        while (trainer_queued(rig->trainer) < TRAINER_QUEUE) {
            rig_invent_round(rig, queued++);
            rig_queue(rig);
        }
        stalls += lazy_device_stalls(rig->device);
        RoundResult got = rig_collect(rig), want = train_rounds(&plain, round, round + 1);
        assert_true(got.version == want.version && got.updates == want.updates);
        assert_memory_equal(got.weights, want.weights, bytes);
        assert_close(got.busy_seconds, want.train_metric_count ? 5 : 0, 0);
        for (int i = 0; i < want.train_metric_count; i++)
            assert_close(got.train_metrics[i].value, want.train_metrics[i].value, 0);
    }
    rig_close(&plain);
    return stalls;
}

TEST(a_device_that_works_later_gets_the_same_bits_with_no_wait_to_queue) {
    Rig rig = rig_on(lazy_device_open(ROOMY));
    assert_int_equal(train_ahead(&rig, MOVING), 0);
    assert_false(trainer_ready(rig.trainer));
    device_finish(rig.device);
    assert_true(trainer_ready(rig.trainer));
    rig_collect(&rig);
    assert_false(trainer_ready(rig.trainer));
    rig_close(&rig);
}

TEST(a_round_of_several_uploads_is_queued_with_no_wait) {
    Rig rig = rig_on(lazy_device_open(ROOMY));
    rig.shape.rollout = 400;
    rig.spaces.fields[1].shape[0] = 4000;
    assert_true(round_steps(&rig.shape) * 4000 > DEVICE_UPLOAD_BYTES);
    assert_int_equal(train_ahead(&rig, SMALL "replay.capacity = 6000\n algo.batch = 8"), 0);
    rig_close(&rig);
}

TEST(a_round_may_need_more_uploads_than_the_device_has_marks) {
    Rig rig = rig_on(lazy_device_open(ROOMY));
    rig.shape.rollout = 50;
    assert_true(train_ahead(&rig, SMALL "replay.capacity = 30\n replay.start = 0") >
                ROUNDS * DEVICE_MARKS);
    rig_close(&rig);
}

TEST(the_ring_moves_to_shared_memory_when_the_device_is_small) {
    Rig roomy = rig_on(lazy_device_open(ROOMY)), cramped = rig_on(lazy_device_open(CRAMPED));
    train_ahead(&roomy, SMALL "replay.capacity = 20000\n replay.start = 0");
    train_ahead(&cramped, SMALL "replay.capacity = 20000\n replay.start = 0");
    size_t ring = (size_t)replay_ring_bytes(trainer_replay(roomy.trainer));
    assert_true(ring > CRAMPED);
    assert_int_equal(trainer_memory(roomy.trainer, MEMORY_DEVICE),
                     trainer_memory(cramped.trainer, MEMORY_DEVICE) + ring);
    assert_int_equal(trainer_memory(roomy.trainer, MEMORY_SHARED) + ring,
                     trainer_memory(cramped.trainer, MEMORY_SHARED));
    rig_close(&roomy);
    rig_close(&cramped);
}

static void move_state(Rig *to, const Rig *from) {
    Buffer saved = {0};
    Error err;
    state_save(trainer_state(from->trainer), &saved);
    assert_ok(state_load(trainer_state(to->trainer), saved.data, saved.size, &err), err);
    buffer_free(&saved);

    const Replay *replay = trainer_replay(from->trainer);
    size_t bytes = (size_t)replay_ring_bytes(replay);
    void *records = fetch(from->device, replay->ring.records, bytes);
    to->device->write(to->device, trainer_replay(to->trainer)->ring.records, records, bytes);
    free(records);
}

TEST(a_fresh_trainer_continues_from_any_round) {
    uint64_t wanted = final_hash(rig_on(NULL), MOVING, ROUNDS);
    for (int stop = 1; stop < ROUNDS; stop++) {
        Rig before = rig_on(NULL), after = rig_on(NULL);
        rig_open(&before, MOVING);
        rig_open(&after, MOVING);
        RoundResult last = train_rounds(&before, 0, stop), restored;
        move_state(&after, &before);
        Error err;
        assert_ok(trainer_current(after.trainer, &restored, &err), err);
        assert_true(restored.version == stop && restored.updates == last.updates);
        assert_close(restored.exploration.epsilon, last.exploration.epsilon, 0);
        assert_close(restored.weights[0], last.weights[0], 0);
        train_rounds(&after, stop, ROUNDS);
        assert_true(state_hash(trainer_state(after.trainer)) == wanted);
        rig_close(&before);
        rig_close(&after);
    }
}

// After a round of 5 updates, spoils the last bias in a piece of state, and trains on.
static void assert_fault(const char *settings, const char *piece, float value, const char *text) {
    Rig rig = rig_on(NULL);
    rig_open(&rig, settings);
    train_rounds(&rig, 0, 1);
    Tensors tensors = policy_tensors(trainer_policy(rig.trainer));
    const Tensor *bias = &tensors.items[tensors.count - 1];
    float *values = rig_get(&rig, piece);
    for (int i = 0; i < bias->count; i++) values[bias->offset + i] = value;
    rig_set(&rig, piece, values);
    free(values);

    RoundResult result;
    Error err;
    rig_queue(&rig);
    assert_false(trainer_collect(rig.trainer, &result, &err));
    assert_int_equal(err.status, EXIT_FAILED);
    assert_contains(err.text, text);
    assert_true(trainer_diverged(rig.trainer));
    rig_close(&rig);
}

TEST(a_fault_is_named_where_it_first_appears) {
    const char *huber = SMALL "replay.start = 0", *mse = SMALL "replay.start = 0\n algo.loss = mse";
    assert_fault(huber, "q.weights", NAN, "q became NaN or infinite in update 6");
    assert_fault(huber, "q.target", INFINITY, "target became NaN or infinite in update 6");
    assert_fault(mse, "q.target", 1e30f, "loss became NaN or infinite in update 6");
    assert_fault(huber, "q.adam.mean", NAN, "q became NaN or infinite in update 7");
    assert_fault("replay.start = 0\n algo.updates = 1\n net.hidden = 8", "q.adam.mean", NAN,
                 "layer1.bias is NaN or infinite after update 2");
}

static void assert_refused(Rig rig, const char *settings, const char *text) {
    Error err;
    assert_false(rig_try_open(&rig, settings, &err));
    assert_int_equal(err.status, EXIT_BAD_INPUT);
    assert_contains(err.text, text);
    rig_close(&rig);
}

TEST(what_does_not_fit_is_refused_with_the_setting_to_lower) {
    assert_refused(rig_on(NULL), "replay.capacity = 1e12", "is free; lower replay.capacity");
    assert_refused(rig_on(NULL), "replay.capacity = 1e12\n replay.prioritized = true",
                   "is free; lower replay.capacity");
    // A record is a header, an action, two frames and a mask: 16 + 4 + 20 + 40 + 4 bytes.
    assert_refused(rig_on(lazy_device_open(ROOMY)), "replay.capacity = 1e12", "needs 84.0 TB");
    assert_refused(rig_on(lazy_device_open(CRAMPED)), "algo.batch = 65536", "lower algo.batch");

    Rig rig = rig_on(NULL);
    rig.spaces.fields[0].shape[0] = 3 << 20;
    assert_refused(rig, "net.hidden = 1", "one frame");
    rig = rig_on(NULL);
    rig.shape.envs = 1 << 24;
    assert_refused(rig, "", "run.envs");
}

TEST(dqn_refuses_what_it_cannot_learn) {
    Rig continuous = rig_on(NULL), several = rig_on(NULL);
    continuous.spaces.actions = (ActionSpace){.continuous = true, .count = 1, .high = {1}};
    several.spaces.actions = (ActionSpace){.count = 2, .choices = {2, 3}};
    assert_refused(continuous, "", "continuous");
    assert_refused(several, "", "one choice");
    assert_refused(rig_on(NULL), "algo.lr_schedule = exponential\n algo.lr_end = 0", "algo.lr_end");
}

TEST(algorithms_are_found_by_name) {
    Error err;
    assert_ptr_equal(algorithm_find("dqn", &err), &algorithm_dqn);
    assert_null(algorithm_find("dnq", &err));
    assert_int_equal(err.status, EXIT_BAD_INPUT);
    assert_contains(err.text, "dqn");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_round_gives_a_version_and_updates_begin_at_replay_start),
        cmocka_unit_test(updates_without_transitions_change_no_weight),
        cmocka_unit_test(the_bits_depend_on_the_seed_and_not_on_the_processor),
        cmocka_unit_test(a_device_that_works_later_gets_the_same_bits_with_no_wait_to_queue),
        cmocka_unit_test(a_round_of_several_uploads_is_queued_with_no_wait),
        cmocka_unit_test(a_round_may_need_more_uploads_than_the_device_has_marks),
        cmocka_unit_test(the_ring_moves_to_shared_memory_when_the_device_is_small),
        cmocka_unit_test(a_fresh_trainer_continues_from_any_round),
        cmocka_unit_test(a_fault_is_named_where_it_first_appears),
        cmocka_unit_test(what_does_not_fit_is_refused_with_the_setting_to_lower),
        cmocka_unit_test(dqn_refuses_what_it_cannot_learn),
        cmocka_unit_test(algorithms_are_found_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
