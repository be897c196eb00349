// The drones with their flight paths.
#include "actor/env/uav/draw.h"
#include "actor/env/uav/uav.h"
#include "common/base/text.h"
#include "tools/envs/uav/uav_extras.h"

static void fit_city(Look *look, const Task *task) {
    const Mission *mission = task->handle;
    look_fit_grid(look, mission->map.width, mission->map.height);
}

static void note_drones(SceneState *state) {
    const World *world = &uav_flight(state->vector, 0)->world;
    Waypoints now = {0};
    for (uint32_t i = 0; i < world->drone_count; i++) now.at[i] = world->drones[i].at;
    buffer_add(&state->history, &now, sizeof now);
}

static void draw_drones(const RondoImage *image, const SceneState *state) {
    flight_draw_with_paths(image, uav_flight(state->vector, 0), state->task->handle,
                           (const Waypoints *)state->history.data,
                           state->history.size / sizeof(Waypoints));
}

static void score_drones(char *text, size_t size, const SceneState *state) {
    const Flight *flight = uav_flight(state->vector, 0);
    float metrics[UAV_METRICS];
    flight_report(metrics, flight, state->task->handle);
    uint32_t landed = 0;
    for (uint32_t i = 0; i < flight->world.drone_count; i++)
        landed += flight->world.drones[i].state == DRONE_LANDED;
    text_format(text, size, "%s %.0f%%  landed %u/%u",
                flight->coverage.targets ? "covered" : "data", 100 * metrics[UAV_METRIC_COLLECTED],
                landed, flight->world.drone_count);
}

const Scene uav_scene = {
    .look = {540, 540, 10},
    .fit = fit_city,
    .note = note_drones,
    .draw = draw_drones,
    .score = score_drones,
};
