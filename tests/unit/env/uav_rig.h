// One environment of drones on a map drawn in text, with its buffers.
#pragma once

#include <stdlib.h>

#include "actor/env/spec.h"
#include "actor/env/task.h"
#include "actor/env/uav/uav.h"
#include "common/base/memory.h"
#include "common/base/rng.h"
#include "tests/support/pictures.h"
#include "tests/support/testing.h"

typedef struct {
    Buffer png;
    RondoFile file;
    Task *task;
    void *vector;
    uint8_t status[UAV_MAX_DRONES], mask[UAV_MAX_DRONES][UAV_ACTIONS];
    float reward[UAV_MAX_DRONES], metrics[RONDO_MAX_FIGURES];
    RondoStep out;
    RondoWhy why;
} Airfield;

// Each row ends with '/'. Cells are '.' free, 'x' no-fly, 'o' low building, '#' tall, 'P' pad.
static inline void png_from_text(Buffer *png, const char *rows) {
    static const char symbols[] = ".xo#P";
    int width = (int)strcspn(rows, "/"), count = 0;
    uint8_t *cells = NEW_ARRAY(uint8_t, strlen(rows));
    for (const char *at = rows; *at; at++)
        if (*at != '/') cells[count++] = (uint8_t)(strchr(symbols, *at) - symbols);
    png_add(png, cells, width, count / MAX(width, 1), PLAIN_PNG);
    free(cells);
}

static inline void air_free(Airfield *air) {
    if (air->vector) uav_env.destroy(air->vector);
    if (air->task) task_close(air->task);
    for (int f = 0; f < RONDO_MAX_FIELDS; f++) free(air->out.frames[f]);
    buffer_free(&air->png);
    free(air);
}

// Without `rows`, on a generated city. `settings` is the body of an [env] section.
static inline Airfield *air_try(const char *rows, const char *settings, Error *err) {
    Airfield *air = NEW(Airfield);
    if (rows) png_from_text(&air->png, rows);
    air->file = (RondoFile){"map", "map.png", air->png.data, air->png.size};
    Buffer text = {0};
    Config config = {0};
    buffer_print(&text, "[env]\n%s\n", settings);
    CHECK(config_parse(&config, text.data, text.size, "test.ini", err));
    air->task = task_open(&uav_env, &config, &air->file, rows != NULL, err);
    config_free(&config);
    buffer_free(&text);
    if (!air->task) {
        air_free(air);
        return NULL;
    }
    const RondoSpec *spec = &air->task->spec;
    air->out = (RondoStep){.size = sizeof(RondoStep),
                           .status = air->status,
                           .reward = air->reward,
                           .mask = air->mask[0],
                           .figures = air->metrics};
    for (uint32_t f = 0; f < spec->field_count; f++)
        air->out.frames[f] = memory_zeroed(spec->agents, spec_frame_bytes(&spec->fields[f]));
    CHECK(uav_env.create(&air->vector, air->task->handle, 1, RONDO_TRAINING, &air->why) ==
          RONDO_OK);
    return air;
}

static inline Airfield *air_new(const char *rows, const char *settings) {
    Error err;
    Airfield *air = air_try(rows, settings, &err);
    assert_ok(air, err);
    CHECK(air);
    return air;
}

static inline const World *air_world(const Airfield *air) {
    return uav_viewpoint(air->vector, 0).world;
}

static inline const float *air_frame(const Airfield *air, int f, uint32_t drone) {
    size_t size = spec_frame_bytes(&air->task->spec.fields[f]) / sizeof(float);
    return (const float *)air->out.frames[f] + drone * size;
}

static inline void air_clear(Airfield *air) {
    memset(air->status, RONDO_IDLE, sizeof air->status);
    memset(air->reward, 0, sizeof air->reward);
}

static inline void air_reset(Airfield *air, uint64_t seed) {
    air_clear(air);
    CHECK(uav_env.reset(air->vector, &(uint8_t){1}, &seed, &air->out, &air->why) == RONDO_OK);
}

static inline int air_try_load(Airfield *air, const World *world) {
    return uav_env.load(air->vector, world, sizeof *world, &air->why);
}

// Counts the drones that have a budget and the devices that hold data, and plays on from there.
static inline void air_arrange(Airfield *air, World world) {
    while (world.drones[world.drone_count].budget) world.drone_count++;
    while (world.devices[world.device_count].held > 0) world.device_count++;
    if (air_try_load(air, &world) != RONDO_OK) fail_msg("%s", air->why.text);
}

// The other drones' rows hold an action that would be refused.
static inline int air_try_act(Airfield *air, int32_t action) {
    int32_t actions[UAV_MAX_DRONES];
    memset(actions, 0x7f, sizeof actions);
    actions[air_world(air)->turn] = action;
    air_clear(air);
    return uav_env.step(air->vector, &(uint8_t){1}, actions, &air->out, &air->why);
}

// Returns the reward of the drone that acted.
static inline float air_act(Airfield *air, int32_t action) {
    uint32_t drone = air_world(air)->turn;
    if (air_try_act(air, action) != RONDO_OK) fail_msg("%s", air->why.text);
    return air->reward[drone];
}

// A random action, or a reset after the episode's end.
static inline void air_wander(Airfield *air, uint64_t bits) {
    if (world_is_over(air_world(air)))
        air_reset(air, bits);
    else
        air_act(air, (int32_t)rng_below(bits, UAV_ACTIONS));
}
