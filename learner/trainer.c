#include "learner/trainer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/base/host.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/compute/device_arena.h"
#include "learner/algo/gauges.h"
#include "learner/replay/replay.h"

_Static_assert((int)TRAINER_MAX_GAUGES >= (int)MAX_GAUGES, "a result holds every gauge");

// Where the device leaves one version for the host.
typedef struct {
    float *weights; // shared memory
    Tally *tally;   // likewise
    int64_t version;
    Mark began, ended; // around the round's updates
    Mark delivered;
    bool finished; // `delivered` is reached, and the marks are no longer needed
    double busy_seconds;
} Delivery;

struct Trainer {
    const Algorithm *algorithm;
    void *self; // the algorithm's
    const RunShape *shape;
    Device *device;
    Plan plan;
    Arena *host_arena, *device_arena, *shared_arena, *ring_arena;
    MemoryKind ring_kind;
    StateList state;
    Gauges gauges;
    Replay replay;

    int64_t version; // that the work queued so far leads to
    Delivery deliveries[TRAINER_QUEUE];
    int oldest, queued;
};

static size_t weight_bytes(const Trainer *trainer) {
    return (size_t)policy_weight_count(&trainer->plan.policy) * sizeof(float);
}

static bool check_fit(const Arena *arena, const char *what, size_t free_bytes, const char *settings,
                      Error *err) {
    return arena_ok(arena) || bad_input(err, "%s needs %s of memory, and %s is free; lower %s",
                                        what, label_bytes((double)arena_bytes(arena)).text,
                                        label_bytes((double)free_bytes).text, settings);
}

static bool allocate_all_but_ring(Trainer *trainer, const void *config, Error *err) {
    Device *device = trainer->device;
    size_t host_free = host_memory_available(), device_free = device->memory_free(device);
    Arena *host = trainer->host_arena = arena_new(host_allocator, host_free);
    Arena *shared = trainer->shared_arena = device_arena(device, MEMORY_SHARED);
    Arena *arena = trainer->device_arena = device_arena(device, MEMORY_DEVICE);

    state_add(&trainer->state, "version", STATE_HOST, &trainer->version, sizeof trainer->version);
    gauges_init(&trainer->gauges, device, arena, &trainer->state);
    replay_allocate(&trainer->replay, host, arena, shared, &trainer->state);
    for (int i = 0; i < TRAINER_QUEUE; i++) {
        trainer->deliveries[i].weights = arena_take(shared, weight_bytes(trainer), 1);
        trainer->deliveries[i].tally = ARENA_ARRAY(shared, Tally, 1);
    }
    trainer->self = trainer->algorithm->create(&(Workbench){.config = config,
                                                            .shape = trainer->shape,
                                                            .policy = &trainer->plan.policy,
                                                            .device = device,
                                                            .arena = arena,
                                                            .state = &trainer->state,
                                                            .gauges = &trainer->gauges,
                                                            .replay = &trainer->replay});
    const char *setting = trainer->plan.update_setting;
    return check_fit(arena, "an update", device_free,
                     setting ? setting : "algo.batch or net.hidden", err) &&
           check_fit(shared, "staging", host_free, "net.hidden or run.envs", err) &&
           check_fit(host, "tracking the environments", host_free, "run.envs", err);
}

static bool try_ring_in(Trainer *trainer, MemoryKind kind) {
    arena_free(trainer->ring_arena);
    trainer->ring_arena = device_arena(trainer->device, kind);
    trainer->ring_kind = kind;
    replay_allocate_ring(&trainer->replay, trainer->ring_arena);
    return arena_ok(trainer->ring_arena);
}

// The ring is one block, so an arena refuses it before any of it is touched.
static bool allocate_ring(Trainer *trainer, Error *err) {
    Device *device = trainer->device;
    double needed = replay_ring_bytes(&trainer->replay);
    double device_free =
        (double)device->memory_free(device) - (device->is_host ? 0 : TRAINER_RESERVE_BYTES);
    if (needed <= device_free && try_ring_in(trainer, MEMORY_DEVICE)) return true;
    if (try_ring_in(trainer, MEMORY_SHARED)) return true;
    const char *setting = trainer->plan.replay_setting;
    return bad_input(err, "the replay needs %s of memory, and %s is free; lower %s",
                     label_bytes(needed).text,
                     label_bytes(MAX(device_free, (double)host_memory_available())).text,
                     setting ? setting : "replay.capacity");
}

static bool set_up(Trainer *trainer, const void *config, const Spaces *spaces, Error *err) {
    Plan *plan = &trainer->plan;
    if (!trainer->algorithm->plan(plan, config, trainer->shape, spaces, err) ||
        !replay_init(&trainer->replay, trainer->device, spaces, trainer->shape, plan->replay_steps,
                     plan->lookahead, err) ||
        !allocate_all_but_ring(trainer, config, err) || !allocate_ring(trainer, err))
        return false;
    arena_seal(trainer->host_arena);
    arena_seal(trainer->shared_arena);
    arena_seal(trainer->device_arena);
    arena_seal(trainer->ring_arena);

    trainer->algorithm->initialize(trainer->self);
    device_finish(trainer->device);
    return trainer->device->check(trainer->device, err);
}

Trainer *trainer_new(const Algorithm *algorithm, const void *config, const RunShape *shape,
                     const Spaces *spaces, Device *device, Error *err) {
    Trainer *trainer = NEW(Trainer);
    trainer->algorithm = algorithm;
    trainer->shape = shape;
    trainer->device = trainer->state.device = device;
    if (set_up(trainer, config, spaces, err)) return trainer;
    (void)device->check(device, err); // a device that has failed also refuses memory
    trainer_free(trainer);
    return NULL;
}

void trainer_free(Trainer *trainer) {
    if (!trainer) return;
    device_finish(trainer->device);
    if (trainer->self) trainer->algorithm->destroy(trainer->self);
    arena_free(trainer->ring_arena);
    arena_free(trainer->device_arena);
    arena_free(trainer->shared_arena);
    arena_free(trainer->host_arena);
    free(trainer);
}

const Plan *trainer_plan(const Trainer *trainer) { return &trainer->plan; }
const PolicySpec *trainer_policy(const Trainer *trainer) { return &trainer->plan.policy; }
const StateList *trainer_state(const Trainer *trainer) { return &trainer->state; }
const Replay *trainer_replay(const Trainer *trainer) { return &trainer->replay; }
MemoryKind trainer_replay_memory(const Trainer *trainer) { return trainer->ring_kind; }
int trainer_queued(const Trainer *trainer) { return trainer->queued; }

size_t trainer_memory(const Trainer *trainer, MemoryKind kind) {
    size_t ring = kind == trainer->ring_kind ? arena_bytes(trainer->ring_arena) : 0;
    if (kind == MEMORY_DEVICE) return ring + arena_bytes(trainer->device_arena);
    return ring + arena_bytes(trainer->shared_arena) + arena_bytes(trainer->host_arena);
}

bool trainer_adopt(Trainer *trainer, const PolicySpec *spec, const float *weights, Error *err) {
    if (!policy_spec_match(&trainer->plan.policy, spec, err)) return false;
    trainer->algorithm->adopt(trainer->self, weights);
    device_finish(trainer->device);
    return trainer->device->check(trainer->device, err);
}

// Each must have room to count on, and a checksum does not vouch for that.
static bool counts_are_sound(const Trainer *trainer) {
    int64_t updates = -1;
    trainer->device->read(trainer->device, &updates, gauges_updates(&trainer->gauges),
                          sizeof updates);
    bool sound = updates >= 0 && updates < INT64_MAX / 2;
    for (int stream = 0; stream < trainer->replay.ring.streams; stream++)
        sound &= trainer->replay.totals[stream] < INT64_MAX / 2;
    return sound;
}

bool trainer_restore(Trainer *trainer, int64_t version, const void *state, size_t bytes,
                     Error *err) {
    return state_load(&trainer->state, state, bytes, err) &&
           (counts_are_sound(trainer) || bad_input(err, "the saved state has impossible counts")) &&
           (trainer->version == version || bad_input(err, "the saved state is another version's"));
}

// Reads the clock for the oldest round, if it is done.
static bool poll_oldest(Trainer *trainer) {
    Device *device = trainer->device;
    Delivery *delivery = &trainer->deliveries[trainer->oldest];
    if (!delivery->finished && device->reached(device, delivery->delivered)) {
        delivery->finished = true;
        delivery->busy_seconds = device->seconds_between(device, delivery->began, delivery->ended);
    }
    return delivery->finished;
}

static void store_segment(Trainer *trainer, int shard, const Segment *segment) {
    Replay *replay = &trainer->replay;
    int64_t count = segment->header.record_count, taken = 0;
    while (taken < count) {
        const uint8_t *records = segment->records + taken * replay->layout.bytes;
        taken += replay_stage(replay, shard, records, count - taken);
        if (taken == count) break;
        replay_flush(replay);
        // Each flush takes a mark, and the device remembers few. Flushes soon wait for the round
        // before, so its time is read here while its marks still hold.
        if (trainer->queued > 0) (void)poll_oldest(trainer);
    }
}

// Queues the updates that lead to the next version, if any are wanted, and then the way home.
static void queue_delivery(Trainer *trainer, bool train) {
    Device *device = trainer->device;
    Delivery *delivery =
        &trainer->deliveries[(trainer->oldest + trainer->queued++) % TRAINER_QUEUE];
    gauges_begin_round(&trainer->gauges);
    delivery->began = device->mark(device);
    if (train) trainer->algorithm->train(trainer->self, trainer->version++);
    delivery->ended = device->mark(device);

    const float *weights = trainer->algorithm->policy_weights(trainer->self);
    device->copy(device, delivery->weights, weights, weight_bytes(trainer));
    device->copy(device, delivery->tally, trainer->gauges.tally, sizeof(Tally));
    delivery->delivered = device->mark(device);
    delivery->version = trainer->version;
    delivery->finished = false;
}

void trainer_queue(Trainer *trainer, const Segment *segments) {
    CHECK(trainer->queued < TRAINER_QUEUE);
    replay_begin_round(&trainer->replay);
    for (int shard = 0; shard < trainer->shape->shards; shard++)
        store_segment(trainer, shard, &segments[shard]);
    replay_flush(&trainer->replay);
    queue_delivery(trainer, true);
}

bool trainer_ready(Trainer *trainer) { return trainer->queued > 0 && poll_oldest(trainer); }

static bool check_finite(const Trainer *trainer, const Delivery *delivery, Error *err) {
    const Tally *tally = delivery->tally;
    if (tally->fault_update != 0)
        return failure(err, "%s became NaN or infinite in update %" PRId64 "; try a lower algo.lr",
                       trainer->gauges.names[tally->fault_gauge], tally->fault_update);
    NetTensor tensor;
    if (policy_find_not_finite(&tensor, &trainer->plan.policy, delivery->weights))
        return failure(err, "%s is NaN or infinite after update %" PRId64 "; try a lower algo.lr",
                       tensor.name, tally->updates);
    return true;
}

static RoundResult result_of(const Trainer *trainer, const Delivery *delivery) {
    const Tally *tally = delivery->tally;
    RoundResult result = {
        .version = delivery->version,
        .updates = tally->updates,
        .weights = delivery->weights,
        .exploration = trainer->algorithm->exploration(trainer->self, delivery->version),
    };
    if (tally->round_updates == 0) return result;
    result.busy_seconds = delivery->busy_seconds;
    result.gauge_count = trainer->gauges.count;
    for (int i = 0; i < result.gauge_count; i++) {
        float mean = (float)(tally->sums[i] / (double)tally->round_updates);
        result.gauges[i] = (GaugeReading){trainer->gauges.names[i], mean};
    }
    return result;
}

bool trainer_collect(Trainer *trainer, RoundResult *result, Error *err) {
    CHECK(trainer->queued > 0);
    Device *device = trainer->device;
    const Delivery *delivery = &trainer->deliveries[trainer->oldest];
    if (!delivery->finished) device->wait(device, delivery->delivered);
    (void)poll_oldest(trainer);
    trainer->oldest = (trainer->oldest + 1) % TRAINER_QUEUE;
    trainer->queued--;

    if (!device->check(device, err) || !check_finite(trainer, delivery, err)) return false;
    *result = result_of(trainer, delivery);
    return true;
}

bool trainer_current(Trainer *trainer, RoundResult *result, Error *err) {
    CHECK(trainer->queued == 0);
    queue_delivery(trainer, false);
    return trainer_collect(trainer, result, err);
}
