#include "learner/parts/train_metrics.h"

#include "learner/parts/train_metrics_kernels.h"

void train_metrics_init(TrainMetrics *metrics, Device *device, Arena *arena, StateList *state) {
    Accumulator *accumulator = ARENA_ARRAY(arena, Accumulator, 1);
    *metrics = (TrainMetrics){.device = device, .accumulator = accumulator};
    if (!accumulator) return;
    metrics->updates = &accumulator->updates;
    state_add(state, "updates", STATE_DEVICE, metrics->updates, sizeof(int64_t));
}

void train_metrics_add(TrainMetrics *metrics, const char *name, const float *value) {
    CHECK(metrics->count < MAX_TRAIN_METRICS);
    metrics->names[metrics->count] = name;
    metrics->values[metrics->count++] = value;
}

void train_metrics_begin_round(const TrainMetrics *metrics) {
    accumulator_clear(metrics->device, 1, (AccumulatorClear){metrics->accumulator});
}

void train_metrics_record(const TrainMetrics *metrics) {
    AccumulatorUpdate update = {.accumulator = metrics->accumulator, .count = metrics->count};
    memcpy(update.values, metrics->values, sizeof update.values);
    accumulator_update(metrics->device, 1, update);
}
