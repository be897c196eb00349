// A vector of a built-in environment with its buffers, driven as an actor drives it.
#pragma once

#include <stdlib.h>

#include "actor/env/registry.h"
#include "actor/env/spec.h"
#include "actor/env/task.h"
#include "common/base/memory.h"
#include "common/base/rng.h"
#include "tests/support/testing.h"

enum { RIG_MAX_ENVS = 8, RIG_MAX_FRAME_BYTES = 40, RIG_MAX_ACTIONS = 2 };

typedef struct {
    _Alignas(float) uint8_t frames[RIG_MAX_ENVS * RIG_MAX_FRAME_BYTES];
    uint8_t status[RIG_MAX_ENVS];
    float reward[RIG_MAX_ENVS], metrics[RIG_MAX_ENVS];
} Results;

typedef struct {
    Task *task;
    void *vector;
    uint32_t count;
    size_t frame_bytes;
    uint8_t *saved; // exactly as large as the spec promises, so that sanitizers see an overrun
    size_t saved_bytes;
    Results results;
    RondoStep out;
    RondoWhy why;
} EnvRig;

static const uint8_t RIG_ALL[RIG_MAX_ENVS] = {1, 1, 1, 1, 1, 1, 1, 1};

// `settings` is the body of an [env] section.
static inline Task *open_with(const RondoEnv *env, const char *settings, Error *err) {
    Buffer text = {0};
    Config config = {0};
    buffer_print(&text, "[env]\n%s\n", settings);
    assert_ok(config_parse(&config, text.data, text.size, "test.ini", err), *err);
    Task *task = task_open(env, &config, NULL, 0, err);
    config_free(&config);
    buffer_free(&text);
    return task;
}

#define rig_call(rig, function, ...) \
    (rig)->task->env->function((rig)->vector, __VA_ARGS__, &(rig)->why)

#define rig_must(rig, function, ...)                          \
    do {                                                      \
        if (rig_call(rig, function, __VA_ARGS__) != RONDO_OK) \
            fail_msg("%s: %s", #function, (rig)->why.text);   \
    } while (0)

static inline EnvRig *rig_new(const char *name, const char *settings, uint32_t count) {
    Error err;
    const RondoEnv *env = env_find(name, &err);
    CHECK(env && count <= RIG_MAX_ENVS);
    EnvRig *rig = NEW(EnvRig);
    rig->task = open_with(env, settings, &err);
    CHECK(rig->task);
    rig->count = count;
    rig->frame_bytes = spec_frame_bytes(&rig->task->spec.fields[0]);
    CHECK(rig->frame_bytes <= RIG_MAX_FRAME_BYTES && rig->task->spec.figure_count <= 1);
    rig->saved = NEW_ARRAY(uint8_t, count * rig->task->spec.state_bytes);
    rig->out = (RondoStep){.size = sizeof(RondoStep),
                           .frames = {rig->results.frames},
                           .status = rig->results.status,
                           .reward = rig->results.reward,
                           .figures = rig->results.metrics};
    CHECK(env->create(&rig->vector, rig->task->handle, count, RONDO_TRAINING, &rig->why) ==
          RONDO_OK);
    return rig;
}

static inline void rig_free(EnvRig *rig) {
    rig->task->env->destroy(rig->vector);
    task_close(rig->task);
    free(rig->saved);
    free(rig);
}

// Environment i gets `seed` + i.
static inline void rig_reset(EnvRig *rig, const uint8_t *chosen, uint64_t seed) {
    uint64_t seeds[RIG_MAX_ENVS];
    for (uint32_t i = 0; i < RIG_MAX_ENVS; i++) seeds[i] = seed + i;
    rig_must(rig, reset, chosen, seeds, &rig->out);
}

static inline void rig_save(EnvRig *rig) {
    rig_must(rig, save, rig->saved, &rig->saved_bytes);
    assert_true(rig->saved_bytes <= rig->count * rig->task->spec.state_bytes);
}

static inline double rig_seen(const EnvRig *rig, uint32_t index, uint32_t element) {
    const uint8_t *frame = rig->results.frames + index * rig->frame_bytes;
    if (rig->task->spec.fields[0].type == RONDO_U8) return frame[element];
    float value;
    memcpy(&value, frame + element * sizeof value, sizeof value);
    return value;
}

typedef union {
    int32_t choice;
    float real;
} Action;

static inline Action rig_action(const EnvRig *rig, double value) {
    if (rig->task->spec.actions.kind == RONDO_DISCRETE) return (Action){.choice = (int32_t)value};
    return (Action){.real = (float)value};
}

// Steps a vector of one environment, with `value` for each part of the action. Returns its status.
static inline uint8_t rig_act(EnvRig *rig, double value) {
    Action action[RIG_MAX_ACTIONS] = {rig_action(rig, value), rig_action(rig, value)};
    rig_must(rig, step, RIG_ALL, action, &rig->out);
    return rig->results.status[0];
}
