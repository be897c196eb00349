#include "learner/algo/gauges.h"

#include "learner/algo/gauges_kernels.h"

void gauges_init(Gauges *gauges, Device *device, Arena *arena, StateList *state) {
    Tally *tally = ARENA_ARRAY(arena, Tally, 1);
    *gauges = (Gauges){.device = device, .tally = tally};
    if (tally) state_add(state, "updates", STATE_DEVICE, &tally->updates, sizeof tally->updates);
}

void gauges_add(Gauges *gauges, const char *name, const float *value) {
    CHECK(gauges->count < MAX_GAUGES);
    gauges->names[gauges->count] = name;
    gauges->values[gauges->count++] = value;
}

void gauges_begin_round(const Gauges *gauges) {
    tally_clear(gauges->device, 1, (TallyClear){gauges->tally});
}

void gauges_record(const Gauges *gauges) {
    TallyUpdate update = {.tally = gauges->tally, .count = gauges->count};
    memcpy(update.values, gauges->values, sizeof update.values);
    tally_update(gauges->device, 1, update);
}
