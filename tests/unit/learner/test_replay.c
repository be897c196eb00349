// The replay and its batches, against a model that keeps every record and searches them all.
#include <stdlib.h>

#include "common/base/memory.h"
#include "common/base/rng.h"
#include "common/compute/device_arena.h"
#include "learner/replay/priorities.h"
#include "tests/support/lazy_device.h"
#include "tests/support/testing.h"
#include "tests/support/training.h"

enum { SHARDS = 2, ENVS = 2, MAX_STREAMS = SHARDS * ENVS * 3, BATCH = 512, CHOICES = 5 };
enum { MAX_RECORDS = 1024, PIXELS = 6, PIXEL_HIGH = 200, MAX_OBSERVATION = 64 };
static const float GAMMA = 0.5f, REWARD_SCALE = 2.0f, ALPHA = 0.5f, BETA = 0.7f;

typedef struct {
    int agents, id_history, pixel_history, n_step, capacity;
    int depth; // makes the pixels an image with this many channels
} Case;

typedef struct {
    Buffer bytes;
    int count;
    RecordKind kinds[MAX_RECORDS], last_kind;
    int episode_starts[MAX_RECORDS];
    int drawn[MAX_RECORDS];
    double priorities[MAX_RECORDS]; // 0 until the transition is whole
} TestStream;

// The field "id" tells which record a frame came from: stream * MAX_RECORDS + index.
typedef struct {
    Case c;
    Device *device;
    Spaces spaces;
    Arena *host, *memory, *shared;
    StateList state;
    Replay replay;
    Batch batch;
    Priorities priorities;
    bool prioritized;
    double largest_priority;
    int64_t *update;
    TestStream streams[MAX_STREAMS];
} TestWorld;

static TestWorld *world_new(Device *device, Case c) {
    TestWorld *w = NEW(TestWorld);
    w->c = c;
    w->device = w->state.device = device;
    w->spaces = plain_spaces(1, CHOICES);
    w->spaces.agents = c.agents;
    w->spaces.actions.masked = true;
    w->spaces.fields[0].history = c.id_history;
    w->spaces.fields[w->spaces.field_count++] = (Field){.type = FIELD_U8,
                                                        .rank = 1,
                                                        .shape = {PIXELS},
                                                        .history = c.pixel_history,
                                                        .high = PIXEL_HIGH};
    if (c.depth) {
        w->spaces.fields[1].rank = 3;
        memcpy(w->spaces.fields[1].shape, (int[]){PIXELS / c.depth, 1, c.depth}, sizeof(int[3]));
    }
    w->host = arena_new(host_allocator, SIZE_MAX);
    w->memory = device_arena(device, MEMORY_DEVICE);
    w->shared = device_arena(device, MEMORY_SHARED);

    Error err;
    RunShape shape = {.shards = SHARDS, .envs = ENVS, .rollout = 2};
    assert_ok(replay_init(&w->replay, device, &w->spaces, &shape, c.capacity, c.n_step, &err), err);
    replay_allocate(&w->replay, w->host, w->memory, w->shared, &w->state);
    replay_allocate_ring(&w->replay, w->memory);
    batch_init(&w->batch, &w->replay, w->memory,
               (BatchConfig){BATCH, c.n_step, GAMMA, REWARD_SCALE, .seed = 5});
    priorities_init(&w->priorities, &w->batch, ALPHA, w->memory, &w->state);
    w->update = ARENA_ARRAY(w->memory, int64_t, 1);
    assert_true(arena_ok(w->host) && arena_ok(w->memory) && arena_ok(w->shared));
    for (int s = 0; s < MAX_STREAMS; s++) w->streams[s].last_kind = RECORD_TERMINAL;
    return w;
}

static void world_free(TestWorld *w) {
    device_finish(w->device);
    arena_free(w->host);
    arena_free(w->memory);
    arena_free(w->shared);
    w->device->close(w->device);
    for (int s = 0; s < MAX_STREAMS; s++) buffer_free(&w->streams[s].bytes);
    free(w);
}

static int stream_count(const TestWorld *w) { return SHARDS * ENVS * w->c.agents; }

static uint8_t *record_at(const TestWorld *w, int s, int index) {
    return (uint8_t *)w->streams[s].bytes.data + (size_t)index * w->replay.layout.bytes;
}

static void stage(TestWorld *w, int s, const uint8_t *record) {
    while (replay_stage(&w->replay, s / (ENVS * w->c.agents), record, 1) == 0)
        replay_flush(&w->replay);
}

// Sends the record that was just added to stream s.
static void send_newest(TestWorld *w, int s, RecordKind kind) {
    // By the kind before (rows) and after: history, first, middle, terminal, truncated.
    static const char *const same_episode[RECORD_KINDS] = {"yy---", "--yyy", "--yyy", "-----",
                                                           "-----"};
    TestStream *stream = &w->streams[s];
    int index = stream->count++;
    assert_true(index < MAX_RECORDS);
    bool continues = index > 0 && same_episode[stream->kinds[index - 1]][kind] == 'y';
    stream->episode_starts[index] = continues ? stream->episode_starts[index - 1] : index;
    stream->kinds[index] = kind;
    float id = (float)(s * MAX_RECORDS + index);
    memcpy(record_at(w, s, index) + w->replay.layout.frames[0], &id, sizeof id);
    stage(w, s, record_at(w, s, index));
}

static void send(TestWorld *w, int s, RecordKind kind) {
    add_record(&w->streams[s].bytes, &w->spaces, s % (ENVS * w->c.agents), kind, 1, 1.0f);
    send_newest(w, s, kind);
}

static void send_random(TestWorld *w, int s, uint64_t key) {
    TestStream *stream = &w->streams[s];
    add_random_record(&stream->bytes, &w->spaces, s % (ENVS * w->c.agents), &stream->last_kind,
                      key);
    send_newest(w, s, stream->last_kind);
}

// Where the transition from this record ends, or -1 if it is not valid.
static int model_end(const TestWorld *w, int s, int index) {
    const TestStream *stream = &w->streams[s];
    int history = MAX(w->c.id_history, w->c.pixel_history), start = stream->episode_starts[index];
    int kept = history - 1 + (int)ceil_div(w->c.capacity, (int64_t)SHARDS * ENVS) + w->c.n_step;
    if (MAX(start, index - history + 1) < stream->count - kept) return -1;
    if (stream->kinds[index] != RECORD_FIRST && stream->kinds[index] != RECORD_MIDDLE) return -1;

    int last = index;
    while (last + 1 < stream->count && stream->episode_starts[last + 1] == start) last++;
    if (last >= index + w->c.n_step) return index + w->c.n_step;
    bool over = last + 1 < stream->count || stream->kinds[last] >= RECORD_TERMINAL;
    return over && last > index ? last : -1;
}

static void check_observation(const TestWorld *w, int s, int index, const float *obs) {
    int start = w->streams[s].episode_starts[index];
    for (int i = index - w->c.id_history + 1; i <= index; i++)
        assert_close(*obs++, s * MAX_RECORDS + MAX(i, start), 0);
    for (int i = index - w->c.pixel_history + 1; i <= index; i++) {
        const uint8_t *pixels = record_at(w, s, MAX(i, start)) + w->replay.layout.frames[1];
        int depth = w->c.depth ? w->c.depth : PIXELS;
        for (int p = 0; p < PIXELS; p++)
            assert_close(obs[p / depth * depth * w->c.pixel_history + p % depth],
                         pixels[p] / (double)PIXEL_HIGH, 1e-7);
        obs += depth;
    }
}

typedef struct {
    float obs[2 * BATCH * MAX_OBSERVATION], reward[BATCH], discount[BATCH], valid[BATCH],
        weight[BATCH], count;
    int32_t action[BATCH];
    uint8_t next_mask[BATCH][CHOICES];
} Sample;

static const Sample *sample(TestWorld *w, int64_t update) {
    static Sample out;
    Device *d = w->device;
    const Batch *batch = &w->batch;
    d->write(d, w->update, &update, sizeof update);
    if (w->prioritized)
        priorities_sample(&w->priorities, w->update);
    else
        batch_sample(batch, w->update);
    device_finish(d);
    d->read(d, out.obs, batch->obs,
            sizeof(float) * 2 * BATCH * spaces_observation_size(&w->spaces));
    d->read(d, out.reward, batch->reward, sizeof out.reward);
    d->read(d, out.discount, batch->discount, sizeof out.discount);
    d->read(d, out.valid, batch->valid, sizeof out.valid);
    d->read(d, out.weight, w->priorities.weight, sizeof out.weight);
    d->read(d, &out.count, batch->valid_count, sizeof out.count);
    d->read(d, out.action, batch->action, sizeof out.action);
    d->read(d, out.next_mask, batch->next_mask, sizeof out.next_mask);
    return &out;
}

static int id_of_row(const TestWorld *w, const Sample *got, int b) {
    return (int)got->obs[b * spaces_observation_size(&w->spaces) + w->c.id_history - 1];
}

static void check_row(TestWorld *w, const Sample *got, int b) {
    size_t size = (size_t)spaces_observation_size(&w->spaces);
    int id = id_of_row(w, got, b);
    int s = id / MAX_RECORDS, index = id % MAX_RECORDS, end = model_end(w, s, index);
    assert_true(end > index);
    w->streams[s].drawn[index]++;
    check_observation(w, s, index, &got->obs[b * size]);
    check_observation(w, s, end, &got->obs[(BATCH + b) * size]);

    double reward = 0;
    for (int i = end; i > index; i--)
        reward = REWARD_SCALE * ((RecordHeader *)record_at(w, s, i))->reward + GAMMA * reward;
    assert_close(got->reward[b], reward, 1e-6);
    bool terminal = w->streams[s].kinds[end] == RECORD_TERMINAL;
    assert_close(got->discount[b], terminal ? 0 : pow(GAMMA, end - index), 1e-7);
    const RecordLayout *layout = &w->replay.layout;
    assert_memory_equal(&got->action[b], record_at(w, s, index + 1) + layout->action, 4);
    assert_memory_equal(got->next_mask[b], record_at(w, s, end) + layout->mask, CHOICES);
}

// Returns the number of valid rows.
static int check_batch(TestWorld *w, int64_t update) {
    const Sample *got = sample(w, update);
    int valid = 0;
    for (int b = 0; b < BATCH; b++) {
        if (got->valid[b] == 0) {
            assert_true(got->action[b] == 0 && got->reward[b] == 0 && got->discount[b] == 0);
            continue;
        }
        check_row(w, got, b);
        valid++;
    }
    assert_close(got->count, valid, 0);
    return valid;
}

// Every valid transition is drawn, and about equally often. Returns how many there are.
static int check_uniform(TestWorld *w, int batches) {
    for (int s = 0; s < MAX_STREAMS; s++) memset(w->streams[s].drawn, 0, sizeof w->streams->drawn);
    for (int update = 0; update < batches; update++)
        assert_int_equal(check_batch(w, update), BATCH);
    int valid = 0;
    double squares = 0, draws = (double)batches * BATCH;
    for (int s = 0; s < stream_count(w); s++) {
        for (int i = 0; i < w->streams[s].count; i++) {
            if (model_end(w, s, i) < 0) continue;
            assert_true(w->streams[s].drawn[i] > 0);
            squares += pow(w->streams[s].drawn[i], 2);
            valid++;
        }
    }
    double chi_square = squares * valid / draws - draws;
    assert_true(chi_square < valid + 5 * sqrt(2.0 * valid));
    return valid;
}

TEST(random_streams_match_the_model) {
    for (uint64_t seed = 0; seed < 24; seed++) {
        uint64_t draws = 0, key = rng_mix(seed + 1);
#define ROLL(sides) ((int)rng_below(rng_split(key, draws++), (sides)))
        Case c = {.agents = 1 + ROLL(3)};
        c.id_history = 1 + ROLL(4);
        c.pixel_history = 1 + ROLL(4);
        c.n_step = 1 + ROLL(4);
        c.capacity = 8 + ROLL(60);
        c.depth = (int)(seed / 2 % 3);
        if (seed % 12 < 4 && c.depth == 1) c.pixel_history = 4; // as in Atari
        TestWorld *w = world_new(seed % 2 ? lazy_device_open(1 << 20) : test_device(), c);
        for (int round = 0; round < 6; round++) {
            // The lesser of two rolls fills the streams unequally; some lap their ring in a round.
            for (int i = 0; i < 100; i++) {
                int first = ROLL(stream_count(w)), second = ROLL(stream_count(w));
                send_random(w, MIN(first, second), rng_split(key, draws++));
            }
            replay_flush(&w->replay);
            assert_int_equal(check_batch(w, round), BATCH);
        }
        check_uniform(w, 8);
        world_free(w);
    }
}

static double *model_priority(TestWorld *w, int id) {
    return &w->streams[id / MAX_RECORDS].priorities[id % MAX_RECORDS];
}

static void admit_round(TestWorld *w) {
    replay_flush(&w->replay);
    priorities_add_round(&w->priorities);
    replay_begin_round(&w->replay);
    for (int s = 0; s < stream_count(w); s++)
        for (int i = 0; i < w->streams[s].count; i++) {
            double *priority = &w->streams[s].priorities[i];
            if (*priority == 0) *priority = MAX(w->largest_priority, 1);
            if (model_end(w, s, i) < 0) *priority = 0;
        }
}

// Checks a batch's weights, and gives each row an error of its own: duplicates then disagree.
static void learn_from_batch(TestWorld *w, int64_t update) {
    const Sample *got = sample(w, update);
    double lowest = INFINITY;
    for (int b = 0; b < BATCH; b++) lowest = MIN(lowest, *model_priority(w, id_of_row(w, got, b)));
    for (int b = 0; b < BATCH; b++)
        assert_close(got->weight[b], pow(lowest / *model_priority(w, id_of_row(w, got, b)), BETA),
                     1e-5);
    float errors[BATCH];
    for (int b = 0; b < BATCH; b++) {
        uint64_t bits = rng_split((uint64_t)update, b);
        errors[b] = (b % 2 ? -1.0f : 1.0f) * (0.2f + (float)(update + 2) * rng_uniform(bits));
        *model_priority(w, id_of_row(w, got, b)) = pow(fabs((double)errors[b]) + 1e-6, ALPHA);
    }
    for (int b = 0; b < BATCH; b++)
        w->largest_priority = MAX(w->largest_priority, *model_priority(w, id_of_row(w, got, b)));
    w->device->write(w->device, w->priorities.error, errors, sizeof errors);
    priorities_update(&w->priorities);
}

// Whether the draws pass a chi-square test against the model's priorities.
static bool draws_follow_priorities(TestWorld *w, int batches) {
    for (int s = 0; s < MAX_STREAMS; s++) memset(w->streams[s].drawn, 0, sizeof w->streams->drawn);
    for (int update = 0; update < batches; update++)
        assert_int_equal(check_batch(w, update), BATCH);
    double total = 0, cells = 0, chi_square = 0;
    for (int id = 0; id < MAX_STREAMS * MAX_RECORDS; id++) total += *model_priority(w, id);
    for (int id = 0; id < MAX_STREAMS * MAX_RECORDS; id++) {
        double expected = batches * BATCH * *model_priority(w, id) / total;
        if (expected == 0) continue;
        int drawn = w->streams[id / MAX_RECORDS].drawn[id % MAX_RECORDS];
        chi_square += pow(drawn - expected, 2) / expected;
        cells++;
    }
    return chi_square < cells + 4 * sqrt(2 * cells);
}

static void check_leaves(TestWorld *w) {
    const SumTree *tree = &w->priorities.tree;
    float *leaves = fetch(w->device, tree->nodes, (size_t)tree->counts[0] * sizeof(float));
    int slots = (int)w->replay.ring.slots;
    for (int s = 0; s < stream_count(w); s++)
        for (int i = MAX(0, w->streams[s].count - slots); i < w->streams[s].count; i++)
            assert_close(leaves[s * w->priorities.stream_leaves + i % slots],
                         w->streams[s].priorities[i], 1e-5);
    free(leaves);
}

TEST(transitions_are_drawn_in_proportion_to_their_priorities) {
    for (uint64_t seed = 0; seed < 12; seed++) {
        uint64_t draws = 0, key = rng_mix(seed + 100);
        Case c = {.agents = 1 + ROLL(3), .pixel_history = 1, .capacity = seed % 3 ? 400 : 40};
        c.id_history = 1 + ROLL(4);
        c.n_step = 1 + ROLL(4);
        TestWorld *w = world_new(seed % 2 ? lazy_device_open(1 << 20) : test_device(), c);
        w->prioritized = true;
        w->device->write(w->device, w->priorities.beta, &BETA, sizeof BETA);
        for (int round = 0; round < 12; round++) {
            for (int i = 0; i < 100; i++) {
                int first = ROLL(stream_count(w)), second = ROLL(stream_count(w));
                send_random(w, MIN(first, second), rng_split(key, draws++));
            }
            admit_round(w);
            check_leaves(w);
            assert_true(draws_follow_priorities(w, 1));
            learn_from_batch(w, round);
        }
        assert_true(draws_follow_priorities(w, 24));
        w->prioritized = false;
        assert_false(draws_follow_priorities(w, 24));
        world_free(w);
    }
}

TEST(a_nearly_empty_stream_is_not_favoured) {
    TestWorld *w = world_new(test_device(), (Case){3, 1, 1, 1, .capacity = 4000});
    for (int i = 0; i < 200; i++) send(w, 7, i ? RECORD_MIDDLE : RECORD_FIRST);
    for (int i = 0; i < 2; i++) send(w, 11, i ? RECORD_MIDDLE : RECORD_FIRST);
    replay_flush(&w->replay);
    assert_int_equal(check_uniform(w, 16), 200);
    world_free(w);
}

TEST(a_full_replay_offers_its_capacity) {
    TestWorld *w = world_new(test_device(), (Case){1, 4, 2, 3, .capacity = 40});
    for (int s = 0; s < stream_count(w); s++)
        for (int i = 0; i < 100; i++) send(w, s, i ? RECORD_MIDDLE : RECORD_FIRST);
    replay_flush(&w->replay);
    assert_int_equal(check_uniform(w, 4), 40);
    assert_int_equal(w->replay.totals[3], 100);
    world_free(w);
}

TEST(no_row_is_valid_until_a_transition_is_whole) {
    TestWorld *w = world_new(test_device(), (Case){1, 2, 2, 2, .capacity = 40});
    const RecordKind kinds[] = {RECORD_TERMINAL, RECORD_TRUNCATED, RECORD_HISTORY,
                                RECORD_FIRST,    RECORD_MIDDLE,    RECORD_MIDDLE};
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        assert_int_equal(check_batch(w, i), 0);
        send(w, 0, kinds[i]);
        admit_round(w);
        w->prioritized = true;
        assert_int_equal(check_batch(w, i), i + 1 < COUNT_OF(kinds) ? 0 : BATCH);
        w->prioritized = false;
    }
    assert_int_equal(check_batch(w, 0), BATCH);
    world_free(w);
}

TEST(an_episode_may_outlast_the_range_of_age) {
    TestWorld *w = world_new(test_device(), (Case){1, 3, 3, 2, .capacity = 40});
    send(w, 0, RECORD_FIRST);
    send(w, 0, RECORD_MIDDLE);
    for (int i = 0; i < UINT16_MAX - 12; i++) stage(w, 0, record_at(w, 0, 1));
    for (int i = 0; i < 16; i++) send(w, 0, RECORD_MIDDLE);
    replay_flush(&w->replay);
    assert_int_equal(check_uniform(w, 2), 10);
    world_free(w);
}

// A device may write the rows of one scatter in any order.
TEST(one_upload_never_laps_a_stream) {
    TestWorld *w = world_new(test_device(), (Case){1, 1, 1, 1, .capacity = 8});
    Buffer records = {0};
    for (int i = 0; i < 5; i++) add_record(&records, &w->spaces, 1, RECORD_MIDDLE, 0, 0);
    assert_int_equal(w->replay.ring.slots, 3);
    assert_int_equal(replay_stage(&w->replay, 0, (uint8_t *)records.data, 5), 3);
    replay_flush(&w->replay);
    assert_int_equal(replay_stage(&w->replay, 0, (uint8_t *)records.data, 2), 2);
    buffer_free(&records);
    world_free(w);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_streams_match_the_model),
        cmocka_unit_test(transitions_are_drawn_in_proportion_to_their_priorities),
        cmocka_unit_test(a_nearly_empty_stream_is_not_favoured),
        cmocka_unit_test(a_full_replay_offers_its_capacity),
        cmocka_unit_test(no_row_is_valid_until_a_transition_is_whole),
        cmocka_unit_test(an_episode_may_outlast_the_range_of_age),
        cmocka_unit_test(one_upload_never_laps_a_stream),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
