#include "learner/rounds/rounds.h"
#include "tests/support/testing.h"

enum { SHARDS = 2, WEIGHT_BYTES = WIRE_RECEIPT_BYTES };

static Rounds *rounds;
static Error err;
static double segment_seconds = 1;
static int sent[MESSAGE_DISMISS + 1];
static struct {
    int actor;
    uint64_t job;
    int64_t round;
    char state;
    bool once;
} leases[SHARDS];

static void note(void *context, int actor, const Message *message) {
    (void)context;
    sent[message->kind]++;
    if (message->kind != MESSAGE_LEASE) return;
    leases[message->index].actor = actor;
    leases[message->index].job = message->job;
    leases[message->index].once = message->count == 1;
    leases[message->index].round = message->round;
    leases[message->index].state = *(const char *)blob_data(message->payload);
}

static void publish(int64_t number, double now) {
    Version version = {
        .number = number, .weights = blob_try_new(WEIGHT_BYTES), .hash = 100 + number};
    rounds_publish(rounds, &version, 0, now);
    blob_release(&version.weights);
}

typedef enum { CHEAP, COSTLY, UNREPEATABLE } Moving;

static void begin(uint32_t nonce, int actors, Moving moving) {
    rounds_free(rounds);
    memset(sent, 0, sizeof sent);
    rounds = rounds_new(&(RoundsSetup){.shape = {.shards = SHARDS, .lag = 1},
                                       .end_round = 9,
                                       .costly_load = moving == COSTLY,
                                       .unrepeatable = moving == UNREPEATABLE,
                                       .nonce = nonce,
                                       .send = note});
    publish(0, 0);
    for (int i = 0; i < actors; i++) rounds_join(rounds, i, 1);
    rounds_dispatch(rounds, 0);
}

// The segment is one byte, which is also its state: 'a' in round 0, 'b' in round 1...
static bool deliver(int actor, uint64_t job, int64_t round) {
    Message message = {.kind = MESSAGE_SEGMENT,
                       .job = job,
                       .round = round,
                       .seconds = segment_seconds,
                       .payload = blob_copy(&(char){'a' + round}, 1)};
    Segment segment = {.header.state_bytes = 1, .state = message.payload->data};
    bool accepted = rounds_receive(rounds, actor, &message, &segment, 0, &err);
    blob_release(&message.payload);
    return accepted;
}

static void play(int shard, int64_t round) {
    assert_ok(deliver(leases[shard].actor, leases[shard].job, round), err);
}

static void report(int shard, MessageKind kind, double now) {
    Message message = {.kind = kind, .job = leases[shard].job, .text = "no fuel"};
    assert_ok(rounds_receive(rounds, leases[shard].actor, &message, NULL, now, &err), err);
    rounds_dispatch(rounds, now);
}

static void replace_actor(int actor, bool died) {
    rounds_leave(rounds, actor, died, 0);
    rounds_join(rounds, actor, 1);
    rounds_dispatch(rounds, 0);
}

TEST(a_new_lease_starts_from_the_last_segment_and_ends_the_old_one) {
    begin(1, 1, CHEAP);
    play(0, 0);
    uint64_t old = leases[1].job;
    replace_actor(0, true);
    assert_true(leases[0].round == 1 && leases[0].state == 'a' && leases[1].round == 0);
    assert_true(deliver(0, old, 0) && deliver(5, leases[1].job, 0) && deliver(0, UINT64_MAX, 0));
    assert_false(rounds_can_take(rounds));
    play(1, 0);
    assert_true(rounds_can_take(rounds));
}

TEST(segments_of_an_earlier_start_are_dropped) {
    begin(1, 1, CHEAP);
    uint64_t old = leases[1].job;
    begin(2000, 1, CHEAP);
    play(0, 0);
    assert_true(deliver(0, old, 0));
    assert_false(rounds_can_take(rounds));
}

TEST(what_comes_out_of_turn_breaks_the_protocol) {
    begin(1, 1, CHEAP);
    assert_false(deliver(0, leases[0].job, 1));
    play(0, 0);
    assert_false(deliver(0, leases[0].job, 0));
    play(0, 1);
    assert_false(deliver(0, leases[0].job, 2)); // its version does not exist yet
    assert_contains(err.text, "round 2 out of turn");
    assert_false(rounds_receive(rounds, 0, &(Message){.kind = MESSAGE_LEASE}, NULL, 0, &err));
    assert_false(rounds_receive(rounds, 0, &(Message){.kind = MESSAGE_SCORES, .job = leases[0].job},
                                NULL, 0, &err));
    assert_true(rounds_receive(rounds, 0, &(Message){.kind = MESSAGE_RECEIPT}, NULL, 0, &err));
    assert_false(rounds_receive(rounds, 0, &(Message){.kind = MESSAGE_RECEIPT}, NULL, 0, &err));
}

TEST(a_shard_moves_to_a_newcomer_unless_it_is_unrepeatable) {
    for (int moving = CHEAP; moving <= UNREPEATABLE; moving++) {
        begin(1, 1, (Moving)moving);
        play(0, 0);
        play(1, 0);
        rounds_join(rounds, 1, 1);
        rounds_dispatch(rounds, 1);
        assert_int_equal(sent[MESSAGE_RELEASE], moving != UNREPEATABLE);
        assert_int_equal(sent[MESSAGE_LEASE], SHARDS);
        if (moving == UNREPEATABLE) continue;
        play(1, 1);
        report(1, MESSAGE_RELEASED, 1);
        assert_true(leases[1].actor == 1 && leases[1].round == 2 && leases[1].state == 'b');
    }
}

TEST(an_unrepeatable_shard_moves_during_the_start) {
    begin(1, 1, UNREPEATABLE);
    rounds_join(rounds, 1, 1);
    rounds_dispatch(rounds, 1);
    assert_int_equal(sent[MESSAGE_RELEASE], 1);
}

TEST(a_costly_shard_does_not_come_back_however_slow_its_new_holder) {
    begin(1, 1, COSTLY);
    play(0, 0);
    rounds_join(rounds, 1, 1);
    rounds_dispatch(rounds, 1);
    report(1, MESSAGE_RELEASED, 1);
    assert_int_equal(leases[1].actor, 1);
    segment_seconds = 100;
    play(1, 0);
    segment_seconds = 1;
    rounds_dispatch(rounds, 1e4);
    assert_int_equal(sent[MESSAGE_RELEASE], 1);
}

TEST(a_suspect_is_leased_one_segment_at_a_time) {
    begin(1, 1, CHEAP);
    for (int deaths = 0; deaths < 3; deaths++) {
        assert_false(leases[0].once);
        replace_actor(0, true);
    }
    for (int round = 0; round < 2; round++) {
        for (int shard = 0; shard < SHARDS; shard++) {
            assert_true(leases[shard].once);
            play(shard, round);
            report(shard, MESSAGE_RELEASED, 0);
        }
    }
    assert_false(leases[0].once || leases[1].once);
}

TEST(a_job_fails_on_three_machines_before_it_is_poison) {
    begin(1, 3, CHEAP);
    int tried = 0;
    for (int i = 0; i < POISON_FAILURES; i++) {
        assert_null(rounds_poison(rounds));
        tried |= 1 << leases[1].actor;
        report(1, MESSAGE_FAILED, 0);
    }
    assert_int_equal(tried, 7);
    assert_string_equal(rounds_poison(rounds), "shard 1 failed three times in round 0: no fuel");

    MessageQueue replay = {0};
    rounds_poisoned_job(rounds, &replay);
    assert_int_equal(replay.count, 2);
    assert_int_equal(blob_size(replay.items[0].payload), WEIGHT_BYTES);
    assert_true(replay.items[1].kind == MESSAGE_LEASE && replay.items[1].index == 1);
    message_queue_free(&replay);
}

TEST(only_deaths_count_and_a_suspect_runs_alone) {
    begin(1, 1, CHEAP);
    for (int i = 0; i < 20; i++) replace_actor(0, false);
    for (int i = 0; i < 3; i++) replace_actor(0, true);
    play(0, 0); // which clears shard 0
    rounds_dispatch(rounds, 0);
    for (int i = 3; i < POISON_DEATHS; i++) {
        assert_null(rounds_poison(rounds));
        int before = sent[MESSAGE_LEASE];
        replace_actor(0, true);
        assert_true(sent[MESSAGE_LEASE] - before <= 1);
    }
    assert_string_equal(rounds_poison(rounds),
                        "shard 1 was held by nine actors that died in round 0");
}

TEST(downloads_that_end_together_are_timed_as_a_whole) {
    begin(1, 1, CHEAP);
    Delivery deliveries[SHARDS];
    for (int round = 0; round < 5; round++) { // six versions share the link for six seconds
        for (int shard = 0; shard < SHARDS; shard++) play(shard, round);
        assert_true(rounds_take(rounds, deliveries));
        for (int shard = 0; shard < SHARDS; shard++) blob_release(&deliveries[shard].bytes);
        publish(round + 1, 0);
    }
    for (int i = 0; i < 6; i++)
        assert_ok(rounds_receive(rounds, 0, &(Message){.kind = MESSAGE_RECEIPT}, NULL, 6, &err),
                  err);
    assert_close(rounds_status(rounds).sending_seconds, 1, 1e-9);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_lease_starts_from_the_last_segment_and_ends_the_old_one),
        cmocka_unit_test(segments_of_an_earlier_start_are_dropped),
        cmocka_unit_test(what_comes_out_of_turn_breaks_the_protocol),
        cmocka_unit_test(a_shard_moves_to_a_newcomer_unless_it_is_unrepeatable),
        cmocka_unit_test(an_unrepeatable_shard_moves_during_the_start),
        cmocka_unit_test(a_costly_shard_does_not_come_back_however_slow_its_new_holder),
        cmocka_unit_test(a_suspect_is_leased_one_segment_at_a_time),
        cmocka_unit_test(a_job_fails_on_three_machines_before_it_is_poison),
        cmocka_unit_test(only_deaths_count_and_a_suspect_runs_alone),
        cmocka_unit_test(downloads_that_end_together_are_timed_as_a_whole),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    rounds_free(rounds);
    return failed;
}
