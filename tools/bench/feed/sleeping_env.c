// A plug-in with the spaces of a GPU preset's environment, whose steps only take time.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "actor/env/env.h"

enum { LIKE, STEP_MS };
enum { EPISODE_STEPS = 500 };

static const RondoOption options[] = {
    {"like", RONDO_OPTION_CHOICE, "atari", "whose spaces it has", 0, 0, "atari|uav|control"},
    {"step_ms", RONDO_OPTION_REAL, "1", "for each step of each environment", 0, 1e4, NULL},
    {0},
};

static const RondoSpec specs[] = {
    {.agents = 1,
     .field_count = 1,
     .fields = {{"screen", RONDO_U8, 2, {84, 84}, 4, 0, 255}},
     .actions = {.kind = RONDO_DISCRETE, .count = 1, .choices = {4}}},
    {.agents = 2, // the mean of 1 to 3 drones
     .field_count = 3,
     .fields = {{"global", RONDO_F32, 3, {21, 21, 6}, 1, 0, 1},
                {"local", RONDO_F32, 3, {17, 17, 6}, 1, 0, 1},
                {"budget", RONDO_F32, 1, {1}, 1, 0, 1}},
     .actions = {.kind = RONDO_DISCRETE, .count = 1, .choices = {6}}},
    {.agents = 1,
     .field_count = 1,
     .fields = {{"pixels", RONDO_U8, 3, {84, 84, 3}, 3, 0, 255}},
     .actions = {.kind = RONDO_CONTINUOUS, .count = 1, .low = {-1}, .high = {1}}},
};

typedef struct {
    uint32_t agents;
    double step_seconds;
} SleepingTask;

typedef struct {
    const SleepingTask *task;
    uint32_t count;
    double due; // when the steps of this segment would be over; 0 before its first
    uint32_t steps[];
} SleepingVector;

static int open_task(void **out, RondoSpec *spec, const RondoSetup *setup, RondoWhy *why) {
    (void)why;
    uint32_t size = spec->size;
    *spec = specs[(int)setup->values[LIKE].number];
    spec->size = size;
    spec->state_bytes = sizeof(uint32_t);
    SleepingTask *task = *out = malloc(sizeof *task);
    if (!task) return RONDO_FAILED;
    *task = (SleepingTask){spec->agents, setup->values[STEP_MS].number / 1000};
    return RONDO_OK;
}

static int create(void **out, const void *task, uint32_t count, uint32_t purpose, RondoWhy *why) {
    (void)purpose, (void)why;
    SleepingVector *vector = *out = calloc(1, sizeof *vector + count * sizeof *vector->steps);
    if (!vector) return RONDO_FAILED;
    *vector = (SleepingVector){.task = task, .count = count};
    return RONDO_OK;
}

// The frames stay black. Actors compress nothing on loopback, so they travel at their full size.
static void set_status(const SleepingVector *vector, const RondoStep *out, size_t env,
                       uint8_t status) {
    memset(out->status + env * vector->task->agents, status, vector->task->agents);
}

static int reset(void *handle, const uint8_t *chosen, const uint64_t *seeds, const RondoStep *out,
                 RondoWhy *why) {
    (void)why;
    SleepingVector *vector = handle;
    for (uint32_t i = 0; i < vector->count; i++) {
        if (!chosen[i]) continue;
        vector->steps[i] = (uint32_t)(seeds[i] % EPISODE_STEPS);
        set_status(vector, out, i, RONDO_ACTS);
    }
    return RONDO_OK;
}

static int step(void *handle, const uint8_t *chosen, const void *actions, const RondoStep *out,
                RondoWhy *why) {
    (void)actions, (void)why;
    SleepingVector *vector = handle;
    struct timespec now;
    if (vector->due == 0 && clock_gettime(CLOCK_MONOTONIC, &now) == 0)
        vector->due = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
    for (uint32_t i = 0; i < vector->count; i++) {
        if (!chosen[i]) continue;
        vector->due += vector->task->step_seconds;
        set_status(vector, out, i,
                   ++vector->steps[i] < EPISODE_STEPS ? RONDO_ACTS : RONDO_TRUNCATED);
    }
    return RONDO_OK;
}

// A segment ends with a save. One sleep here spares the host a wake-up for every step.
static int save(void *handle, void *state, size_t *bytes, RondoWhy *why) {
    (void)why;
    SleepingVector *vector = handle;
    struct timespec due = {(time_t)vector->due, (long)(1e9 * fmod(vector->due, 1))};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL) != 0) continue;
    vector->due = 0;
    *bytes = vector->count * sizeof *vector->steps;
    memcpy(state, vector->steps, *bytes);
    return RONDO_OK;
}

static int load(void *handle, const void *state, size_t bytes, RondoWhy *why) {
    (void)why;
    SleepingVector *vector = handle;
    if (bytes != vector->count * sizeof *vector->steps) return RONDO_FAILED;
    memcpy(vector->steps, state, bytes);
    return RONDO_OK;
}

const RondoEnv rondo_env = {
    .version = RONDO_ENV_VERSION,
    .size = sizeof(RondoEnv),
    .name = "sleeping",
    .summary = "only takes time",
    .options = options,
    .open = open_task,
    .close = free,
    .create = create,
    .destroy = free,
    .reset = reset,
    .step = step,
    .save = save,
    .load = load,
};
