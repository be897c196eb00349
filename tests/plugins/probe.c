// A plug-in that can sleep, fail, crash or hang, and whose episodes depend on its data files. It
// pays for naming the bit that it shows. tests/tests.mk builds the variants.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "actor/env/env.h"

enum { DATA, MAP, SLEEP_MS, COSTLY, FAULT, FAULT_IN, FAULT_AT, ONCE };
enum { NO_FAULT, FAIL, CRASH, HANG };
enum { EPISODE_STEPS = 100 };

static const RondoOption options[] = {
    {"data", RONDO_OPTION_TEXT, "", "files that seed the episodes", 0, 0, NULL},
    {"map", RONDO_OPTION_TEXT, "", "more of them", 0, 0, NULL},
    {"sleep_ms", RONDO_OPTION_INT, "0", "in each step of a vector", 0, 1000, NULL},
    {"costly", RONDO_OPTION_BOOL, "false", "claims to be costly to load", 0, 0, NULL},
    {"fault", RONDO_OPTION_CHOICE, "none", "what goes wrong", 0, 0, "none|fail|crash|hang"},
    {"fault_in", RONDO_OPTION_CHOICE, "training", "where", 0, 0, "training|validation"},
    {"fault_at", RONDO_OPTION_INT, "90", "the vector's step; a fingerprint takes 64", 0, 1e9, NULL},
    {"once", RONDO_OPTION_TEXT, "", "only the step that creates this file has the fault", 0, 0,
     NULL},
    {0},
};

typedef struct {
    const RondoValue *values;
    uint64_t salt;
    float files, order;
} ProbeTask;

typedef struct {
    uint64_t noise, episode_steps, steps;
} State;

typedef struct {
    const ProbeTask *probe;
    uint32_t count, purpose;
    State states[];
} Vector;

static int open_probe(void **task, RondoSpec *spec, const RondoSetup *setup, RondoWhy *why) {
    (void)why;
    ProbeTask *probe = calloc(1, sizeof *probe);
    if (!probe) return RONDO_FAILED;
    *probe = (ProbeTask){.values = setup->values, .files = (float)setup->file_count};
    for (const RondoFile *file = setup->files; file < setup->files + setup->file_count; file++) {
        const char *text = file->data;
        for (size_t i = 0; i < file->bytes && i < 100; i++)
            probe->salt = 31 * probe->salt + (uint8_t)text[i];
        probe->order = 10 * probe->order + (float)strtol(text, NULL, 10); // "1", "2" give 12
    }
#ifdef VARIANT_stale
    probe->salt++;
#endif
    spec->flags = setup->values[COSTLY].number != 0 ? RONDO_COSTLY_LOAD : 0;
    spec->agents = spec->field_count = 1;
    spec->fields[0] = (RondoField){"bit", RONDO_U8, 1, {1}, 1, 0, 1};
    spec->actions = (RondoActions){.kind = RONDO_DISCRETE, .count = 1, .choices = {2}};
    spec->figure_count = 2;
    memcpy(spec->figures[0], "files", sizeof "files");
    memcpy(spec->figures[1], "order", sizeof "order");
    spec->state_bytes = sizeof(State);
    *task = probe;
    return RONDO_OK;
}

static int create(void **out, const void *task, uint32_t count, uint32_t purpose, RondoWhy *why) {
    (void)why;
    Vector *vector = calloc(1, sizeof *vector + count * sizeof(State));
    if (!vector) return RONDO_FAILED;
    *vector = (Vector){task, count, purpose};
    *out = vector;
    return RONDO_OK;
}

static void show_next_bit(State *state, const RondoStep *out, uint32_t row) {
    state->noise = state->noise * 6364136223846793005u + 1;
    ((uint8_t *)out->frames[0])[row] = (uint8_t)(state->noise >> 63);
    out->status[row] = state->episode_steps < EPISODE_STEPS ? RONDO_ACTS : RONDO_TRUNCATED;
}

static int reset(void *handle, const uint8_t *chosen, const uint64_t *seeds, const RondoStep *out,
                 RondoWhy *why) {
    (void)why;
    Vector *vector = handle;
    for (uint32_t i = 0; i < vector->count; i++) {
        if (!chosen[i]) continue;
        vector->states[i].noise = seeds[i] ^ vector->probe->salt;
        vector->states[i].episode_steps = 0;
        show_next_bit(&vector->states[i], out, i);
    }
    return RONDO_OK;
}

static int fault_due(const Vector *vector) {
    const RondoValue *values = vector->probe->values;
    if (values[FAULT].number == NO_FAULT || vector->purpose != values[FAULT_IN].number ||
        (double)vector->states[0].steps != values[FAULT_AT].number)
        return NO_FAULT;
    if (!values[ONCE].text[0]) return (int)values[FAULT].number;
    int marker = open(values[ONCE].text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return marker >= 0 && close(marker) == 0 ? (int)values[FAULT].number : NO_FAULT;
}

static int step(void *handle, const uint8_t *chosen, const void *actions, const RondoStep *out,
                RondoWhy *why) {
    Vector *vector = handle;
    const ProbeTask *probe = vector->probe;
    int fault = fault_due(vector);
    if (fault == CRASH) (void)raise(SIGKILL); // as silent as any crash, and it leaves no core file
    if (fault == HANG)
        for (;;) pause();
    if (fault == FAIL) {
        (void)snprintf(why->text, sizeof why->text, "the probe was told to fail");
        return RONDO_FAILED;
    }
    if (probe->values[SLEEP_MS].number > 0)
        usleep(1000 * (useconds_t)probe->values[SLEEP_MS].number);
    for (uint32_t i = 0; i < vector->count; i++) {
        if (!chosen[i]) continue;
        State *state = &vector->states[i];
        out->reward[i] = (float)(((const int32_t *)actions)[i] == (int32_t)(state->noise >> 63));
        state->steps++;
        state->episode_steps++;
        show_next_bit(state, out, i);
        out->figures[2 * (size_t)i] = probe->files;
        out->figures[2 * (size_t)i + 1] = probe->order;
    }
    return RONDO_OK;
}

static int save(void *handle, void *state, size_t *bytes, RondoWhy *why) {
    (void)why;
    const Vector *vector = handle;
    *bytes = vector->count * sizeof(State);
    memcpy(state, vector->states, *bytes);
    return RONDO_OK;
}

static int load(void *handle, const void *state, size_t bytes, RondoWhy *why) {
    (void)why;
    Vector *vector = handle;
    if (bytes != vector->count * sizeof(State)) return RONDO_FAILED;
    memcpy(vector->states, state, bytes);
    return RONDO_OK;
}

#ifdef VARIANT_unnamed
#define rondo_env some_other_name
#endif

const RondoEnv rondo_env = {
#ifdef VARIANT_newer
    .version = RONDO_ENV_VERSION + 1,
#else
    .version = RONDO_ENV_VERSION,
#endif
    .size = sizeof(RondoEnv),
    .name = "probe",
    .summary = "misbehaves on request",
    .options = options,
    .open = open_probe,
    .close = free,
    .create = create,
#ifndef VARIANT_incomplete
    .destroy = free,
#endif
    .reset = reset,
    .step = step,
    .save = save,
    .load = load,
};
