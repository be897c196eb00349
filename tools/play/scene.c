#include "tools/play/scene.h"

#include <stdlib.h>

#include "actor/env/registry.h"
#include "actor/env/uav/draw.h"
#include "actor/env/uav/uav.h"
#include "common/base/text.h"

static int setting_of(const Task *task, const char *key) {
    return (int)strtol(config_get(&task->resolved, key), NULL, 10);
}

// A whole number of pixels for each cell, and half a cell of margin all round.
static void fit_grid(Look *look, int columns, int rows) {
    int pixels = MAX((int)look->width / (MAX(columns, rows) + 1) / 2 * 2, 2);
    look->width = (uint32_t)(pixels * (columns + 1));
    look->height = (uint32_t)(pixels * (rows + 1));
}

static void fit_snake(Look *look, const Task *task) {
    fit_grid(look, setting_of(task, "env.width"), setting_of(task, "env.height"));
}

static void fit_repeat(Look *look, const Task *task) {
    look->steps_per_second /= setting_of(task, "env.repeat");
}

// Drones ------------------------------------------------------------------------------------------

static void fit_city(Look *look, const Task *task) {
    const Mission *mission = task->handle;
    fit_grid(look, mission->map.width, mission->map.height);
}

static void note_drones(Stage *stage) {
    const World *world = &uav_flight(stage->vector, 0)->world;
    Waypoints now = {0};
    for (uint32_t i = 0; i < world->drone_count; i++) now.at[i] = world->drones[i].at;
    buffer_add(&stage->history, &now, sizeof now);
}

static void draw_drones(const RondoImage *image, const Stage *stage) {
    flight_draw_with_paths(image, uav_flight(stage->vector, 0), stage->task->handle,
                           (const Waypoints *)stage->history.data,
                           stage->history.size / sizeof(Waypoints));
}

static void score_drones(char *text, size_t size, const Stage *stage) {
    const Flight *flight = uav_flight(stage->vector, 0);
    float figures[UAV_FIGURES];
    flight_report(figures, flight, stage->task->handle);
    uint32_t landed = 0;
    for (uint32_t i = 0; i < flight->world.drone_count; i++)
        landed += flight->world.drones[i].state == DRONE_LANDED;
    text_format(text, size, "%s %.0f%%  landed %u/%u",
                flight->coverage.targets ? "covered" : "data", 100 * figures[UAV_FIGURE_COLLECTED],
                landed, flight->world.drone_count);
}

// The table ---------------------------------------------------------------------------------------

// Those with physics play in real time, except for the acrobot, whose step is a fifth of a second.
static const Scene scenes[] = {
    {.env = "snake", .look = {480, 480, 25}, .fit = fit_snake},
    {.env = "cartpole", .look = {600, 208, 50}},
    {.env = "acrobot", .look = {320, 320, 10}},
    {.env = "pendulum", .look = {320, 320, 20}},
    {.env = "cartpole-balance", .look = {500, 300, 100}, .fit = fit_repeat},
    {.env = "cartpole-swingup", .look = {500, 300, 100}, .fit = fit_repeat},
    {.env = "reacher", .look = {320, 320, 50}, .fit = fit_repeat},
    {.env = "trading",
     .look = {720, 420, 20},
     .note = trading_scene_note,
     .draw = trading_scene_draw,
     .score = trading_scene_score},
    {.env = "uav",
     .look = {540, 540, 10},
     .fit = fit_city,
     .note = note_drones,
     .draw = draw_drones,
     .score = score_drones},
};

const Scene *scene_find(const RondoEnv *env) {
    static const Scene plain = {.env = "", .look = {400, 400, 20}};
    // A plug-in may have a built-in's name.
    for (const RondoEnv *const *builtin = builtin_envs; *builtin; builtin++)
        for (int i = 0; i < COUNT_OF(scenes); i++)
            if (env == *builtin && text_equal(env->name, scenes[i].env)) return &scenes[i];
    return &plain;
}
