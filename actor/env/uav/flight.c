#include "actor/env/uav/flight.h"

bool flight_init(Flight *flight, const Mission *mission) {
    *flight = (Flight){0};
    return survey_init(&flight->survey, mission);
}

void flight_free(Flight *flight) { survey_free(&flight->survey); }

void flight_begin(Flight *flight, const Mission *mission, uint64_t seed, Cell *queue) {
    world_launch(&flight->world, mission, seed);
    harvest_place_devices(&flight->world, mission);
    survey_update(&flight->survey, &flight->world, mission, queue);
}

Outcome flight_play(Flight *flight, const Mission *mission, Move move) {
    World *world = &flight->world;
    const Drone *drone = &world->drones[world->turn];
    Cell from = drone->at;
    float cost = world_move(world, mission, move);
    if (drone->state != DRONE_FLYING) return (Outcome){cost, 0};
    float data = harvest_collect(world, mission, &flight->survey, from);
    return (Outcome){cost, mission->settings.data_reward * data};
}

void flight_report(float figures[UAV_FIGURES], const Flight *flight) {
    const World *world = &flight->world;
    figures[UAV_FIGURE_LANDED] = world_all_landed(world);
    figures[UAV_FIGURE_COLLECTED] = harvest_share(world);
    figures[UAV_FIGURE_SCORE] = figures[UAV_FIGURE_LANDED] * figures[UAV_FIGURE_COLLECTED];
    figures[UAV_FIGURE_BOUNDARY_EVENTS] = (float)world->boundary_events;
    figures[UAV_FIGURE_LANDING_ATTEMPTS] = (float)world->landing_attempts;
    figures[UAV_FIGURE_MOVES] = (float)world->moves;
}
