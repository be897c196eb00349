#include "actor/env/uav/flight.h"

#include <string.h>

static bool covers(const Mission *mission) { return mission->settings.task == TASK_COVERAGE; }

bool flight_init(Flight *flight, const Mission *mission) {
    *flight = (Flight){0};
    return covers(mission) ? coverage_init(&flight->coverage, &mission->map)
                           : survey_init(&flight->survey, mission);
}

void flight_free(Flight *flight) {
    survey_free(&flight->survey);
    coverage_free(&flight->coverage);
}

void flight_begin(Flight *flight, const Mission *mission, uint64_t seed, MapCell *queue) {
    world_launch(&flight->world, mission, seed);
    if (covers(mission)) {
        coverage_place_targets(&flight->coverage, &flight->world, mission);
        return;
    }
    harvest_place_devices(&flight->world, mission);
    survey_update(&flight->survey, &flight->world, mission, queue);
}

FlightOutcome flight_play(Flight *flight, const Mission *mission, Move move) {
    World *world = &flight->world;
    const Drone *drone = &world->drones[world->turn];
    MapCell from = drone->at;
    float cost = world_move(world, mission, move);
    if (drone->state != DRONE_FLYING) return (FlightOutcome){cost, 0};
    if (covers(mission)) {
        int cells = coverage_photograph(&flight->coverage, mission, drone->at);
        return (FlightOutcome){cost, mission->settings.cell_reward * (float)cells};
    }
    float data = harvest_collect(world, mission, &flight->survey, from);
    return (FlightOutcome){cost, mission->settings.data_reward * data};
}

void flight_report(float metrics[UAV_METRICS], const Flight *flight, const Mission *mission) {
    const World *world = &flight->world;
    metrics[UAV_METRIC_LANDED] = world_all_landed(world);
    metrics[UAV_METRIC_COLLECTED] =
        covers(mission) ? coverage_share(&flight->coverage, &mission->map) : harvest_share(world);
    metrics[UAV_METRIC_SCORE] = metrics[UAV_METRIC_LANDED] * metrics[UAV_METRIC_COLLECTED];
    metrics[UAV_METRIC_BOUNDARY_EVENTS] = (float)world->boundary_events;
    metrics[UAV_METRIC_LANDING_ATTEMPTS] = (float)world->landing_attempts;
    metrics[UAV_METRIC_MOVES] = (float)world->moves;
}

size_t flight_state_bytes(const Mission *mission) {
    return sizeof(World) + (covers(mission) ? cell_count(&mission->map) : 0);
}

void flight_save(uint8_t *state, const Flight *flight, const Mission *mission) {
    memcpy(state, &flight->world, sizeof(World));
    if (covers(mission))
        memcpy(state + sizeof(World), flight->coverage.targets, cell_count(&mission->map));
}

bool flight_load(Flight *flight, const uint8_t *state, const Mission *mission, MapCell *queue) {
    World world;
    memcpy(&world, state, sizeof world);
    if (!world_is_plausible(&world, mission) || !harvest_is_plausible(&world, mission))
        return false;
    if (covers(mission)) {
        if (!coverage_is_plausible(state + sizeof world, &mission->map)) return false;
        memcpy(flight->coverage.targets, state + sizeof world, cell_count(&mission->map));
        coverage_survey(&flight->coverage, mission);
    }
    flight->world = world;
    survey_update(&flight->survey, &world, mission, queue);
    return true;
}
