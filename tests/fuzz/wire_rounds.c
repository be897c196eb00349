// Actors that send anything at any time to the rounds state machine, beside an honest learner.
#include <math.h>
#include <string.h>

#include "learner/rounds/rounds.h"
#include "tests/fuzz/wire_parts.h"

enum { ACTORS = 4, SHARDS = 3, END_ROUND = 6, EPISODES = 3, ROW_BYTES = 8, GRANTS = 16 };
enum { MOST_EVENTS = 200, EVENT_LEAVES = 0 };

// An input is a byte for the run's shape, and then these.
typedef struct {
    uint8_t actor, kind;
    uint8_t grant;                 // whose job it answers, since ids cannot be guessed
    int8_t job_error, round_error; // 0 in an honest answer
    int8_t rows_error;
    int8_t seconds, pause; // powers of two
} Event;

typedef struct {
    Rounds *rounds;
    struct {
        uint64_t job;
        int64_t round;
        uint32_t count;
    } grants[GRANTS];
    bool joined[ACTORS];
    Version version;
    int evaluations;
    double now;
} Table;

static void note_grant(void *context, int actor, const Message *message) {
    Table *table = context;
    CHECK(actor >= 0 && actor < ACTORS && table->joined[actor]);
    if (message->kind != MESSAGE_LEASE && message->kind != MESSAGE_EVALUATE) return;
    int place = (int)(message->index + (message->kind == MESSAGE_LEASE ? 0 : SHARDS)) % GRANTS;
    table->grants[place].job = message->job;
    table->grants[place].round = message->round;
    table->grants[place].count = message->count;
}

static bool send_event(Table *table, const Event *event, int actor) {
    static const uint8_t zeros[(EPISODES + INT8_MAX) * ROW_BYTES];
    int place = event->grant % GRANTS;
    size_t rows = (size_t)MAX(0, (int)table->grants[place].count + event->rows_error);
    Message message = {.kind = (MessageKind)(event->kind % (MESSAGE_DISMISS + 1)),
                       .job = table->grants[place].job + (uint64_t)event->job_error,
                       .round = table->grants[place].round + event->round_error,
                       .seconds = ldexp(1, 8 * event->seconds),
                       .text = "why"};
    if (rows > 0 || message.kind == MESSAGE_SEGMENT)
        message.payload = blob_copy(zeros, rows * ROW_BYTES);
    Segment segment = {.state = blob_data(message.payload)};
    Error err;
    bool valid = rounds_receive(table->rounds, actor, &message, &segment, table->now, &err);
    if (valid && message.kind == MESSAGE_SEGMENT && !event->job_error) table->grants[place].round++;
    blob_release(&message.payload);
    return valid;
}

static void play_actor(Table *table, const Event *event) {
    int actor = event->actor % ACTORS;
    if (!table->joined[actor]) {
        table->joined[actor] = true;
        rounds_join(table->rounds, actor, 1 + event->grant * 4);
    } else if (event->kind == EVENT_LEAVES || !send_event(table, event, actor)) {
        table->joined[actor] = false;
        rounds_leave(table->rounds, actor, event->rows_error == 0, table->now);
    }
}

static void play_learner(Table *table) {
    Delivery deliveries[SHARDS];
    for (Blob *scores; (scores = rounds_take_scores(table->rounds)); table->evaluations--)
        blob_release(&scores);
    while (rounds_take(table->rounds, deliveries)) {
        for (int i = 0; i < SHARDS; i++) {
            CHECK(deliveries[i].bytes);
            blob_release(&deliveries[i].bytes);
        }
        CHECK(++table->version.number <= END_ROUND);
        rounds_publish(table->rounds, &table->version, 0.01, table->now);
        if (table->evaluations == MAX_PENDING_EVALUATIONS) continue;
        rounds_evaluate(table->rounds, &table->version);
        table->evaluations++;
    }
    rounds_dispatch(table->rounds, table->now);
    CHECK(rounds_status(table->rounds).actors <= ACTORS);
}

bool run_rounds(Blob *input) {
    static Blob *weights; // large enough to need receipts
    if (!weights) weights = blob_try_new(WIRE_RECEIPT_BYTES);
    Reader reader = reader_of_blob(input);
    uint8_t shape = reader_byte(&reader);
    Table table = {.version = {.weights = weights}};
    table.rounds = rounds_new(&(RoundsSetup){.shape = {1, SHARDS, 1, 1, .lag = shape % 4},
                                             .end_round = END_ROUND,
                                             .episodes = EPISODES,
                                             .episode_bytes = ROW_BYTES,
                                             .costly_load = shape & 4,
                                             .send = note_grant,
                                             .context = &table});
    rounds_publish(table.rounds, &table.version, 0, 0);
    for (int i = 0; i < MOST_EVENTS && reader.left >= sizeof(Event); i++) {
        const Event *event = reader_take(&reader, sizeof(Event));
        table.now += ldexp(1, event->pause % 16);
        play_actor(&table, event);
        play_learner(&table);
    }
    MessageQueue job = {0};
    if (rounds_poison(table.rounds)) rounds_poisoned_job(table.rounds, &job);
    message_queue_free(&job);
    rounds_free(table.rounds);
    return table.version.number > 0;
}

void seed_rounds(void) {
    for (uint8_t shape = 0; shape < 8; shape++) {
        Buffer seed = {0};
        buffer_add(&seed, &shape, 1);
        buffer_add(&seed, &(Event){0}, sizeof(Event));
        for (int round = 0; round < END_ROUND; round++) {
            buffer_add(&seed, &(Event){.kind = MESSAGE_RECEIPT}, sizeof(Event));
            for (int job = 0; job <= SHARDS; job++) {
                Event answer = {.kind = job < SHARDS ? MESSAGE_SEGMENT : MESSAGE_SCORES,
                                .grant = (uint8_t)job};
                buffer_add(&seed, &answer, sizeof answer);
            }
        }
        seed_add_buffer(&seed);
    }
}
