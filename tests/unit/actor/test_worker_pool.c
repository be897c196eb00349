#include "actor/worker_pool.h"

#include <poll.h>
#include <unistd.h>

#include "actor/env/classic/cartpole.h"
#include "actor/env/registry.h"
#include "actor/rollout/evaluator.h"
#include "common/base/host.h"
#include "common/base/text.h"
#include "common/base/threads.h"
#include "common/compute/cpu/cpu.h"
#include "common/policy/handshake.h"
#include "tests/support/player.h"
#include "tests/support/testing.h"

enum { SEED = 7, ENVS = 3, ROLLOUT = 20, LAG = 1, ROUNDS = 4, TIME_OUT = 30, PATIENCE_MS = 20000 };

static WorkerPool *pool;
static Player player;
static int bell;
static Error err;

// This program has a registry of its own: CartPole, with calls that a test can hold up or count.
static atomic_bool holding;
static atomic_int calls;

static void pass_gate(void) {
    calls++;
    while (holding) host_sleep(1e-4);
}

static int gated_open(void **task, RondoSpec *spec, const RondoSetup *setup, RondoWhy *why) {
    pass_gate();
    return cartpole_env.open(task, spec, setup, why);
}

static void gated_destroy(void *vector) {
    pass_gate();
    cartpole_env.destroy(vector);
}

static int gated_step(void *vector, const uint8_t *chosen, const void *actions,
                      const RondoStep *out, RondoWhy *why) {
    pass_gate();
    return cartpole_env.step(vector, chosen, actions, out, why);
}

MetricsSoFar env_metrics_so_far(const RondoEnv *env) {
    (void)env;
    return NULL;
}

const RondoEnv *env_find(const char *name, Error *error) {
    static RondoEnv gated;
    if (!text_equal(name, "gated")) {
        error_set(error, EXIT_BAD_INPUT, "there is no %s", name);
        return NULL;
    }
    gated = cartpole_env;
    gated.open = gated_open;
    gated.destroy = gated_destroy;
    gated.step = gated_step;
    return &gated;
}

static void await_held_call(void) {
    for (int waited = 0; calls == 0; host_sleep(0.001)) assert_true(++waited < PATIENCE_MS);
}

// Takes the payload.
static bool offer(Message message) {
    bool accepted = worker_pool_receive(pool, &message, &err);
    blob_release(&message.payload);
    return accepted;
}

static void tell(Message message) { assert_ok(offer(message), err); }

static void assert_refused(Message message, const char *why) {
    assert_false(offer(message));
    assert_contains(err.text, why);
}

// Its payload lasts until the next reply.
static Message reply;

static void await_reply(MessageKind kind, uint64_t job) {
    blob_release(&reply.payload);
    for (; !worker_pool_next_reply(pool, &reply); bell_silence(bell))
        assert_int_equal(poll(&(struct pollfd){bell, POLLIN, 0}, 1, PATIENCE_MS), 1);
    if (reply.kind != kind || reply.job != job)
        fail_msg("kind %d came for job %d. %s", reply.kind, (int)reply.job, reply.text);
}

static void welcome(int threads, const char *name) {
    pool = worker_pool_open(&(WorkerPoolSetup){threads, cpu_best_isa(), false, bell, NULL}, &err);
    assert_ok(pool, err);
    Handshake handshake = {.envs = ENVS, .env_timeout = TIME_OUT};
    config_set(&handshake.env, "env.name", name, "");
    tell((Message){.kind = MESSAGE_WELCOME, .payload = handshake_encode(&handshake, &err)});
    handshake_free(&handshake);
}

static void start(int threads) {
    welcome(threads, "gated");
    await_reply(MESSAGE_DESCRIBED, 0);
    RunPlan plan = {SEED, 2, ROLLOUT, LAG, ROUNDS, 2, 500, .policy = player.spec};
    tell((Message){.kind = MESSAGE_START, .payload = run_plan_encode(&plan)});
    calls = 0;
}

// Versions differ in their exploration, and all but the first name weights that are held.
static Exploration exploration_of(int64_t version) {
    return (Exploration){.epsilon = 0.9f - 0.3f * (float)version};
}

static void send_version(int64_t version, int slot) {
    Message message = {.kind = MESSAGE_WEIGHTS, .round = version, .index = slot, .hash = 77};
    if (version == 0)
        message.payload =
            blob_copy(player.weights, policy_weight_count(&player.spec) * sizeof(float));
    memcpy(message.exploration, &(Exploration[]){exploration_of(version)}, sizeof(Exploration));
    tell(message);
}

// Awaits a segment of shard 1, compares it with a serial run's, and returns the state after it.
static Blob *await_segment(uint64_t job, int64_t round) {
    await_reply(MESSAGE_SEGMENT, job);
    assert_int_equal(reply.round, round);
    ShardSetup setup = {SEED, 1, ENVS, .rollout = ROLLOUT};
    Player serial = player;
    serial.task = task_open(&cartpole_env, &(Config){0}, NULL, 0, &err);
    Shard *shard = shard_open(serial.task, &setup, NULL, 0, NULL, &err);
    Buffer bytes = {0};
    Segment segment = {0};
    for (int64_t r = 0; r <= round; r++) {
        Exploration exploration = exploration_of(MAX(0, r - LAG));
        serial.acting.behavior.exploration = &exploration;
        segment = player_round(&serial, shard, &setup, r, &bytes);
    }
    assert_int_equal(blob_size(reply.payload), bytes.size);
    assert_memory_equal(reply.payload->data, bytes.data, bytes.size);
    Blob *after = blob_copy(segment.state, segment.header.state_bytes);
    buffer_free(&bytes);
    shard_close(shard);
    task_close(serial.task);
    return after;
}

static void expect_segment(uint64_t job, int64_t round) {
    blob_release(&(Blob *){await_segment(job, round)});
}

static void lease(uint64_t job, int64_t round, Blob *at_round) {
    tell((Message){
        .kind = MESSAGE_LEASE, .job = job, .index = 1, .round = round, .payload = at_round});
}

static void release(uint64_t job) { tell((Message){.kind = MESSAGE_RELEASE, .job = job}); }

TEST(each_round_waits_for_its_own_version_and_a_lease_can_move) {
    start(3);
    lease(10, 0, NULL);
    send_version(0, 0);
    expect_segment(10, 0);
    Blob *saved = await_segment(10, 1);
    send_version(2, 0); // newer, and not the one that round 2 needs
    release(10);
    await_reply(MESSAGE_RELEASED, 10);
    lease(11, 2, saved);
    send_version(1, 1);
    expect_segment(11, 2);
    expect_segment(11, 3);
    send_version(3, 1); // the run has no round for it
    release(999);
    release(11);
    await_reply(MESSAGE_RELEASED, 11);
}

TEST(a_release_waits_for_the_segment_under_way) {
    start(2);
    holding = true;
    send_version(0, 0);
    lease(10, 0, NULL);
    await_held_call();
    release(10);
    holding = false;
    expect_segment(10, 0);
    await_reply(MESSAGE_RELEASED, 10);
}

TEST(an_evaluation_gives_way_to_a_shard_and_keeps_its_scores) {
    start(1);
    holding = true;
    send_version(0, slot_of_evaluation(LAG));
    tell((Message){.kind = MESSAGE_EVALUATE, .job = 20, .index = 4, .count = 5});
    await_held_call();
    send_version(0, 0);
    lease(10, 0, NULL);
    holding = false;
    expect_segment(10, 0);
    expect_segment(10, 1);
    await_reply(MESSAGE_SCORES, 20);
    assert_true(reply.seconds > 0);

    Evaluator *evaluator = evaluator_open(
        player.task, &(EvaluatorSetup){SEED, RONDO_VALIDATION, 4, 5, 5, .max_steps = 500}, NULL,
        &err);
    while (!evaluator_finished(evaluator))
        assert_ok(evaluator_advance(evaluator, &player.acting, &err), err);
    assert_int_equal(blob_size(reply.payload),
                     5 * sizeof(float) * episode_width(&player.spec.spaces));
    assert_memory_equal(reply.payload->data, evaluator_results(evaluator), reply.payload->size);
    evaluator_close(evaluator);
}

TEST(the_watchdog_names_a_job_that_hangs_and_never_an_idle_thread) {
    start(2);
    Message report;
    assert_false(worker_pool_is_stuck(pool, &report, 0) ||
                 worker_pool_is_stuck(pool, &report, 1000));
    holding = true;
    send_version(0, 0);
    lease(10, 0, NULL);
    await_held_call();
    assert_false(worker_pool_is_stuck(pool, &report, 2000));
    assert_false(worker_pool_is_stuck(pool, &report, 2000 + TIME_OUT));
    assert_true(worker_pool_is_stuck(pool, &report, 2001 + TIME_OUT));
    assert_true(report.kind == MESSAGE_FAILED && report.job == 10);
    assert_contains(report.text, "30 seconds (run.env_timeout)");
    assert_false(worker_pool_stop(pool));
}

static void assert_watchdog_barks(void) {
    Message report;
    await_held_call();
    assert_false(worker_pool_is_stuck(pool, &report, 0));
    assert_true(worker_pool_is_stuck(pool, &report, TIME_OUT + 1));
}

TEST(the_watchdog_sees_a_hang_in_opening) {
    calls = 0;
    holding = true;
    welcome(1, "gated");
    assert_watchdog_barks();
}

TEST(the_watchdog_sees_a_hang_in_closing) {
    start(1);
    send_version(0, 0);
    lease(10, 0, NULL);
    expect_segment(10, 0);
    expect_segment(10, 1);
    calls = 0;
    holding = true;
    release(10);
    assert_watchdog_barks();
}

TEST(an_unknown_environment_is_reported_as_bad_input) {
    welcome(1, "chess");
    await_reply(MESSAGE_FAILED, 0);
    assert_int_equal(reply.count, EXIT_BAD_INPUT);
    assert_contains(reply.text, "chess");
    assert_refused((Message){.kind = MESSAGE_START}, "out of turn");
    assert_refused((Message){.kind = MESSAGE_LEASE}, "out of turn");
}

TEST(bad_messages_are_refused_and_a_bad_state_fails_only_its_job) {
    start(1);
    assert_refused((Message){.kind = MESSAGE_WELCOME}, "out of turn");
    assert_refused((Message){.kind = MESSAGE_SEGMENT}, "out of turn");
    assert_refused((Message){.kind = MESSAGE_EVALUATE, .count = 1}, "cannot be played");
    assert_refused((Message){.kind = MESSAGE_LEASE, .index = 2}, "does not exist");
    assert_refused((Message){.kind = MESSAGE_LEASE, .round = -1}, "does not exist");
    assert_refused((Message){.kind = MESSAGE_WEIGHTS, .payload = blob_copy("four", 4)},
                   "do not fit");
    send_version(0, 0);
    assert_refused((Message){.kind = MESSAGE_WEIGHTS, .hash = 78}, "do not fit");
    assert_refused((Message){.kind = MESSAGE_WEIGHTS, .hash = 77, .index = LAG + 2}, "do not fit");
    lease(10, 1, blob_copy("junk", 4));
    await_reply(MESSAGE_FAILED, 10);
    lease(11, 0, NULL);
    expect_segment(11, 0);
}

static int set_up(void **state) {
    (void)state;
    player = player_of(task_open(&cartpole_env, &(Config){0}, NULL, 0, &err));
    return bell_open(&bell, &err) ? 0 : -1;
}

static int tear_down(void **state) {
    (void)state;
    holding = false;
    while (!worker_pool_stop(pool)) host_sleep(0.001);
    worker_pool_close(pool);
    blob_release(&reply.payload);
    player_free(&player);
    return close(bell);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(each_round_waits_for_its_own_version_and_a_lease_can_move),
        CASE(a_release_waits_for_the_segment_under_way),
        CASE(an_evaluation_gives_way_to_a_shard_and_keeps_its_scores),
        CASE(the_watchdog_names_a_job_that_hangs_and_never_an_idle_thread),
        CASE(the_watchdog_sees_a_hang_in_opening),
        CASE(the_watchdog_sees_a_hang_in_closing),
        CASE(an_unknown_environment_is_reported_as_bad_input),
        CASE(bad_messages_are_refused_and_a_bad_state_fails_only_its_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
