#include "learner/trainer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/base/host.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/compute/device_arena.h"
#include "common/data/critic_state.h"
#include "common/policy/heads.h"
#include "learner/parts/running_stats.h"
#include "learner/parts/train_metrics.h"
#include "learner/replay/replay.h"

// A version on its way from the device to the host.
typedef struct {
    float *weights;           // shared memory
    Accumulator *accumulator; // likewise
    float *staged; // device memory: a copy that stays unchanged while it downloads; or NULL
    int64_t version;
    Mark began, ended; // around the round's updates
    Mark arrived;      // after the weights' download; a Mark is like a CUDA event
    bool timed;        // `ended` is reached, and busy_seconds is known
    double busy_seconds;
} PendingVersion;

struct Trainer {
    const Algorithm *algorithm;
    AlgoInstance instance;
    const RunShape *shape;
    Device *device;
    Plan plan;
    Tensors policy_tensors;
    Arena *host_arena, *device_arena, *shared_arena, *ring_arena;
    MemoryKind ring_kind;
    StateList state;
    TrainMetrics train_metrics;
    Replay replay;

    int64_t version; // of the weights once all queued rounds are done
    PendingVersion pending[TRAINER_QUEUE];
    int oldest, queued;
    bool diverged;
};

static size_t weight_bytes(const Trainer *trainer) {
    return (size_t)trainer->policy_tensors.floats * sizeof(float);
}

// Memory can be free and still be refused: hosts limit how much may be pinned for a GPU.
static bool no_room(const char *what, double needed, double free_bytes, bool pinned,
                    const char *settings, Error *err) {
    if (needed > free_bytes)
        return bad_input(err, "%s needs %s of memory, and %s is free; lower %s", what,
                         label_bytes(needed).text, label_bytes(free_bytes).text, settings);
    return bad_input(err, "%s needs %s of memory, and %s; lower %s", what, label_bytes(needed).text,
                     pinned ? "pinning that much for the card failed" : "allocating it failed",
                     settings);
}

static bool check_fit(const Arena *arena, const char *what, size_t free_bytes, bool pinned,
                      const char *settings, Error *err) {
    return arena_ok(arena) ||
           no_room(what, (double)arena_bytes(arena), (double)free_bytes, pinned, settings, err);
}

static bool allocate_all_but_ring(Trainer *trainer, const void *config, Error *err) {
    Device *device = trainer->device;
    size_t host_free = host_memory_available(), device_free = device->memory_free(device);
    Arena *host = trainer->host_arena = arena_new(host_allocator, host_free);
    Arena *shared = trainer->shared_arena = device_arena(device, MEMORY_SHARED);
    Arena *arena = trainer->device_arena = device_arena(device, MEMORY_DEVICE);

    state_add(&trainer->state, "version", STATE_HOST, &trainer->version, sizeof trainer->version);
    train_metrics_init(&trainer->train_metrics, device, arena, &trainer->state);
    replay_allocate(&trainer->replay, host, arena, shared, &trainer->state);
    replay_allocate_hidden(&trainer->replay, policy_state_width(&trainer->plan.policy), arena,
                           shared);
    for (int i = 0; i < TRAINER_QUEUE; i++) {
        trainer->pending[i].weights = arena_take(shared, weight_bytes(trainer), 1);
        trainer->pending[i].accumulator = ARENA_ARRAY(shared, Accumulator, 1);
        if (device->download)
            trainer->pending[i].staged = arena_take(arena, weight_bytes(trainer), 1);
    }
    trainer->instance =
        trainer->algorithm->create(&(AlgoContext){.config = config,
                                                  .shape = trainer->shape,
                                                  .policy = &trainer->plan.policy,
                                                  .device = device,
                                                  .arena = arena,
                                                  .state = &trainer->state,
                                                  .metrics = &trainer->train_metrics,
                                                  .updates = trainer->train_metrics.updates,
                                                  .replay = &trainer->replay});
    const char *setting = trainer->plan.update_setting;
    return check_fit(arena, "an update", device_free, false,
                     setting ? setting : "algo.batch or net.hidden", err) &&
           check_fit(shared, "staging", host_free, !device->is_host, "net.hidden or run.envs",
                     err) &&
           check_fit(host, "tracking the environments", host_free, false, "run.envs", err);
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
    double host_free = (double)host_memory_available();
    return no_room("the replay", needed, MAX(device_free, host_free),
                   !device->is_host && needed <= host_free, setting ? setting : "replay.capacity",
                   err);
}

static bool set_up(Trainer *trainer, const void *config, const Spaces *spaces, Error *err) {
    Plan *plan = &trainer->plan;
    if (!trainer->algorithm->plan(plan, config, trainer->shape, spaces, err)) return false;
    if (critic_state_size(&plan->policy.spaces))
        return bad_input(err, "the field " CRITIC_STATE_FIELD " is for a critic alone, so it needs "
                              "ppo or impala with net.critic_state=true");
    trainer->policy_tensors = policy_tensors(&plan->policy);
    if (!replay_init(&trainer->replay, trainer->device, spaces, trainer->shape, plan->replay_steps,
                     plan->lookahead, err) ||
        !allocate_all_but_ring(trainer, config, err) || !allocate_ring(trainer, err))
        return false;
    arena_seal(trainer->host_arena);
    arena_seal(trainer->shared_arena);
    arena_seal(trainer->device_arena);
    arena_seal(trainer->ring_arena);

    trainer->algorithm->initialize(trainer->instance.self);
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
    for (int i = 0; i < TRAINER_QUEUE; i++) // that mark does not cover downloads
        trainer->device->wait(trainer->device, trainer->pending[i].arrived);
    free(trainer->instance.self);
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
bool trainer_diverged(const Trainer *trainer) { return trainer->diverged; }
int trainer_queued(const Trainer *trainer) { return trainer->queued; }

size_t trainer_memory(const Trainer *trainer, MemoryKind kind) {
    size_t ring = kind == trainer->ring_kind ? arena_bytes(trainer->ring_arena) : 0;
    if (kind == MEMORY_DEVICE) return ring + arena_bytes(trainer->device_arena);
    return ring + arena_bytes(trainer->shared_arena) + arena_bytes(trainer->host_arena);
}

bool trainer_warm_start(Trainer *trainer, const PolicySpec *spec, const float *weights,
                        Error *err) {
    if (trainer->algorithm->no_warm_start)
        return bad_input(err, "%s", trainer->algorithm->no_warm_start);
    if (!policy_spec_match(&trainer->plan.policy, spec, err)) return false;
    const AlgoInstance *instance = &trainer->instance;
    trainer->device->write(trainer->device, instance->policy_weights, weights,
                           weight_bytes(trainer));
    running_stats_warm_start(instance->stats);
    if (trainer->algorithm->warm_start) trainer->algorithm->warm_start(instance->self);
    device_finish(trainer->device);
    return trainer->device->check(trainer->device, err);
}

// A valid checksum does not rule out counters that would overflow.
static bool counts_are_valid(const Trainer *trainer) {
    int64_t updates = -1;
    trainer->device->read(trainer->device, &updates, trainer->train_metrics.updates,
                          sizeof updates);
    bool valid = updates >= 0 && updates < INT64_MAX / 2;
    for (int stream = 0; stream < trainer->replay.ring.streams; stream++)
        valid &= trainer->replay.totals[stream] < INT64_MAX / 2;
    return valid;
}

bool trainer_restore(Trainer *trainer, int64_t version, const void *state, size_t bytes,
                     Error *err) {
    return state_load(&trainer->state, state, bytes, err) &&
           (counts_are_valid(trainer) || bad_input(err, "the saved state has impossible counts")) &&
           (trainer->version == version || bad_input(err, "the saved state is another version's"));
}

// Reads the clock for the oldest round, if its updates are done.
static void time_oldest(Trainer *trainer) {
    Device *device = trainer->device;
    PendingVersion *slot = &trainer->pending[trainer->oldest];
    if (slot->timed || !device->reached(device, slot->ended)) return;
    slot->timed = true;
    slot->busy_seconds = device->seconds_between(device, slot->began, slot->ended);
}

static void store_segment(Trainer *trainer, int shard, const Segment *segment) {
    Replay *replay = &trainer->replay;
    int64_t count = segment->header.record_count, taken = 0;
    while (taken < count) {
        const uint8_t *records = segment->records + taken * replay->layout.bytes;
        taken += replay_stage(replay, shard, records, count - taken);
        if (taken == count) break;
        replay_flush(replay);
        // Each flush makes a Mark, and the device keeps only the latest DEVICE_MARKS. So the
        // previous round's duration is read here, before its marks are overwritten.
        if (trainer->queued > 0) time_oldest(trainer);
    }
}

// A GPU copies the weights within its own memory, which is quick, and sends that copy across the
// bus while the next round trains. The copy is not reused until its round is collected.
static Mark send_weights(Trainer *trainer, const PendingVersion *slot) {
    Device *device = trainer->device;
    const float *weights = trainer->instance.policy_weights;
    size_t bytes = weight_bytes(trainer);
    device->copy(device, slot->staged ? slot->staged : slot->weights, weights, bytes);
    return slot->staged ? device->download(device, slot->weights, slot->staged, bytes)
                        : device->mark(device);
}

// Queues the updates that lead to the next version, if any are wanted, and then its download.
static void queue_version(Trainer *trainer, bool train) {
    Device *device = trainer->device;
    PendingVersion *slot = &trainer->pending[(trainer->oldest + trainer->queued++) % TRAINER_QUEUE];
    train_metrics_begin_round(&trainer->train_metrics);
    slot->began = device->mark(device);
    if (train) trainer->algorithm->train(trainer->instance.self, trainer->version++);
    slot->ended = device->mark(device);

    device->copy(device, slot->accumulator, trainer->train_metrics.accumulator,
                 sizeof(Accumulator));
    slot->arrived = send_weights(trainer, slot);
    slot->version = trainer->version;
    slot->timed = false;
}

void trainer_queue(Trainer *trainer, const Segment *segments) {
    CHECK(trainer->queued < TRAINER_QUEUE);
    replay_begin_round(&trainer->replay);
    replay_stage_hidden(&trainer->replay, segments);
    for (int shard = 0; shard < trainer->shape->shards; shard++)
        store_segment(trainer, shard, &segments[shard]);
    replay_flush(&trainer->replay);
    queue_version(trainer, true);
}

bool trainer_ready(Trainer *trainer) {
    Device *device = trainer->device;
    return trainer->queued > 0 &&
           device->reached(device, trainer->pending[trainer->oldest].arrived);
}

static bool check_finite(const Trainer *trainer, const PendingVersion *slot, Error *err) {
    const Accumulator *accumulator = slot->accumulator;
    if (accumulator->fault_update != 0)
        return failure(err, "%s became NaN or infinite in update %" PRId64,
                       trainer->train_metrics.names[accumulator->fault_metric],
                       accumulator->fault_update);
    const Tensor *tensor = tensors_find_not_finite(&trainer->policy_tensors, slot->weights);
    if (tensor)
        return failure(err, "%s is NaN or infinite after update %" PRId64, tensor->name,
                       accumulator->updates);
    const Tensor *log_std = tensors_find(&trainer->policy_tensors, "log_deviation");
    if (!log_std) return true;
    const float *log_stds = slot->weights + log_std->offset;
    for (int i = 0; i < log_std->count; i++)
        if (fabsf(log_stds[i]) > MAX_LOG_STD)
            return failure(
                err, "log_deviation is %g after update %" PRId64 ", too far from 0 to act with",
                log_stds[i], accumulator->updates);
    return true;
}

static RoundResult result_of(const Trainer *trainer, const PendingVersion *slot) {
    const Accumulator *accumulator = slot->accumulator;
    RoundResult result = {
        .version = slot->version,
        .updates = accumulator->updates,
        .weights = slot->weights,
    };
    if (trainer->algorithm->exploration)
        result.exploration = trainer->algorithm->exploration(trainer->instance.self, slot->version);
    if (accumulator->round_updates == 0) return result;
    result.busy_seconds = slot->busy_seconds;
    result.train_metric_count = trainer->train_metrics.count;
    for (int i = 0; i < result.train_metric_count; i++) {
        float mean = (float)(accumulator->sums[i] / (double)accumulator->round_updates);
        result.train_metrics[i] = (TrainMetricReading){trainer->train_metrics.names[i], mean};
    }
    return result;
}

bool trainer_collect(Trainer *trainer, RoundResult *result, Error *err) {
    CHECK(trainer->queued > 0);
    Device *device = trainer->device;
    const PendingVersion *slot = &trainer->pending[trainer->oldest];
    device->wait(device, slot->arrived);
    time_oldest(trainer);
    trainer->oldest = (trainer->oldest + 1) % TRAINER_QUEUE;
    trainer->queued--;

    if (!device->check(device, err)) return false;
    trainer->diverged = !check_finite(trainer, slot, err);
    if (trainer->diverged) return false;
    *result = result_of(trainer, slot);
    return true;
}

bool trainer_current(Trainer *trainer, RoundResult *result, Error *err) {
    CHECK(trainer->queued == 0);
    queue_version(trainer, false);
    return trainer_collect(trainer, result, err);
}
