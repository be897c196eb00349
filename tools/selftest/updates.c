#include "tools/selftest/updates.h"

#include <inttypes.h>
#include <string.h>

#include "learner/replay/replay.h"

static void keep_state(CheckOutputs *outputs, const StateList *state) {
    Device *device = state->device;
    device_finish(device);
    for (int i = 0; i < state->count; i++) {
        const StatePiece *piece = &state->pieces[i];
        OutputComparison comparison = piece->is_computed ? COMPARE_WHOLE : COMPARE_BITS;
        CheckOutput *output = outputs_add(outputs, comparison, piece->bytes, "%s", piece->name);
        if (piece->place == STATE_DEVICE)
            device->read(device, output->data, piece->data, piece->bytes);
        else
            memcpy(output->data, piece->data, piece->bytes);
    }
}

static void keep_final_state(CheckOutputs *outputs, const Trainer *trainer,
                             const CheckOutputs *initial) {
    int first = outputs->count;
    keep_state(outputs, trainer_state(trainer));
    for (int i = 0; i < initial->count; i++) {
        CheckOutput *output = &outputs->items[first + i];
        if (output->comparison != COMPARE_WHOLE) continue;
        size_t count = output->bytes / sizeof(float);
        output->travel = floats_distance(output->data, initial->items[i].data, count);
    }

    const Replay *replay = trainer_replay(trainer);
    CheckOutput *ring =
        outputs_add(outputs, COMPARE_BITS, (size_t)replay_ring_bytes(replay), "replay");
    if (trainer_replay_memory(trainer) == MEMORY_DEVICE)
        replay->device->read(replay->device, ring->data, replay->ring.records, ring->bytes);
    else
        memcpy(ring->data, replay->ring.records, ring->bytes);
}

static void keep_train_metrics(CheckOutputs *outputs, const RoundResult *result) {
    for (int i = 0; i < result->train_metric_count; i++) {
        const TrainMetricReading *train_metric = &result->train_metrics[i];
        CheckOutput *output =
            outputs_add(outputs, COMPARE_EACH, sizeof train_metric->value, "%s at update %" PRId64,
                        train_metric->name, result->updates);
        memcpy(output->data, &train_metric->value, output->bytes);
    }
}

// Keeps the queue full, as a run does, so that uploads overlap the round before.
static bool train(CheckOutputs *outputs, SyntheticRun *run, Error *err) {
    RoundResult result = {0};
    for (int64_t next = 0, rounds = run->experiment.rounds; result.version < rounds;) {
        if (next < rounds && trainer_queued(run->trainer) < TRAINER_QUEUE) {
            if (!synthetic_run_make_round(run, next++, err)) return false;
            trainer_queue(run->trainer, run->segments);
        } else {
            if (!trainer_collect(run->trainer, &result, err)) return false;
            keep_train_metrics(outputs, &result);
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

static bool open_run(SyntheticRun *run, const Workload *check, Device *device, MemoryKind replay,
                     Error *err) {
    size_t (*memory_free)(Device *) = device->memory_free;
    if (replay == MEMORY_SHARED) device->memory_free = little_memory;
    bool opened = synthetic_run_open(run, check, device, err);
    device->memory_free = memory_free;
    return opened && (device->is_host || trainer_replay_memory(run->trainer) == replay ||
                      failure(err, "too little of the device's memory is free"));
}

bool updates_run(CheckOutputs *outputs, const Workload *check, Device *device, MemoryKind replay,
                 Error *err) {
    SyntheticRun run;
    CheckOutputs initial = {0};
    bool ok = open_run(&run, check, device, replay, err);
    if (ok) keep_state(&initial, trainer_state(run.trainer));
    ok = ok && train(outputs, &run, err);
    if (ok) keep_final_state(outputs, run.trainer, &initial);
    outputs_free(&initial);
    synthetic_run_close(&run);
    return ok && device->check(device, err);
}
