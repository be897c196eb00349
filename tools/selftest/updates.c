#include "tools/selftest/updates.h"

#include <inttypes.h>
#include <string.h>

#include "learner/replay/replay.h"

static void keep_state(Outcome *outcome, const StateList *state) {
    Device *device = state->device;
    device_finish(device);
    for (int i = 0; i < state->count; i++) {
        const StatePiece *piece = &state->pieces[i];
        Measure measure = piece->is_computed ? MEASURE_WHOLE : MEASURE_BITS;
        Output *output = outcome_add(outcome, measure, piece->bytes, "%s", piece->name);
        if (piece->place == STATE_DEVICE)
            device->read(device, output->data, piece->data, piece->bytes);
        else
            memcpy(output->data, piece->data, piece->bytes);
    }
}

static void keep_final_state(Outcome *outcome, const Trainer *trainer, const Outcome *initial) {
    int first = outcome->count;
    keep_state(outcome, trainer_state(trainer));
    for (int i = 0; i < initial->count; i++) {
        Output *output = &outcome->items[first + i];
        if (output->measure != MEASURE_WHOLE) continue;
        size_t count = output->bytes / sizeof(float);
        output->travel = floats_distance(output->data, initial->items[i].data, count);
    }

    const Replay *replay = trainer_replay(trainer);
    Output *ring = outcome_add(outcome, MEASURE_BITS, (size_t)replay_ring_bytes(replay), "replay");
    if (trainer_replay_memory(trainer) == MEMORY_DEVICE)
        replay->device->read(replay->device, ring->data, replay->ring.records, ring->bytes);
    else
        memcpy(ring->data, replay->ring.records, ring->bytes);
}

static void keep_gauges(Outcome *outcome, const RoundResult *result) {
    for (int i = 0; i < result->gauge_count; i++) {
        const GaugeReading *gauge = &result->gauges[i];
        Output *output = outcome_add(outcome, MEASURE_EACH, sizeof gauge->value,
                                     "%s at update %" PRId64, gauge->name, result->updates);
        memcpy(output->data, &gauge->value, output->bytes);
    }
}

// Keeps the queue full, as a run does, so that uploads overlap the round before.
static bool train(Outcome *outcome, Drill *drill, Error *err) {
    RoundResult result = {0};
    for (int64_t next = 0, rounds = drill->experiment.rounds; result.version < rounds;) {
        if (next < rounds && trainer_queued(drill->trainer) < TRAINER_QUEUE) {
            if (!drill_make_round(drill, next++, err)) return false;
            trainer_queue(drill->trainer, drill->segments);
        } else {
            if (!trainer_collect(drill->trainer, &result, err)) return false;
            keep_gauges(outcome, &result);
        }
    }
    return result.updates >= SELFTEST_MIN_UPDATES ||
           failure(err, "it made %" PRId64 " updates, and a check needs %d", result.updates,
                   SELFTEST_MIN_UPDATES);
}

// Enough for an update, but less than the trainer leaves to the driver.
static size_t little_memory(Device *device) {
    (void)device;
    return TRAINER_RESERVE_BYTES / 2;
}

static bool open_drill(Drill *drill, const Workload *check, Device *device, MemoryKind replay,
                       Error *err) {
    size_t (*memory_free)(Device *) = device->memory_free;
    if (replay == MEMORY_SHARED) device->memory_free = little_memory;
    bool opened = drill_open(drill, check, device, err);
    device->memory_free = memory_free;
    return opened && (device->is_host || trainer_replay_memory(drill->trainer) == replay ||
                      failure(err, "too little of the device's memory is free"));
}

bool updates_run(Outcome *outcome, const Workload *check, Device *device, MemoryKind replay,
                 Error *err) {
    Drill drill;
    Outcome initial = {0};
    bool ok = open_drill(&drill, check, device, replay, err);
    if (ok) keep_state(&initial, trainer_state(drill.trainer));
    ok = ok && train(outcome, &drill, err);
    if (ok) keep_final_state(outcome, drill.trainer, &initial);
    outcome_free(&initial);
    drill_close(&drill);
    return ok && device->check(device, err);
}
