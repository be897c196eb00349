// A picture of an episode, the way up that the map's own picture is.
#pragma once

#include "actor/env/uav/flight.h"

void flight_draw(const RondoImage *image, const Flight *flight, const Mission *mission);

// Where the drones are after one step.
typedef struct {
    MapCell at[UAV_MAX_DRONES];
} Waypoints;

// For people: each drone has a colour, and its path so far. The caller keeps the paths, so they are
// no part of a saved state, nor of what a policy sees with env.pixels.
void flight_draw_with_paths(const RondoImage *image, const Flight *flight, const Mission *mission,
                            const Waypoints *steps, size_t count);
