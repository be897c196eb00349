// One environment: a world, and what its task keeps beside it.
#pragma once

#include "actor/env/uav/coverage.h"
#include "actor/env/uav/harvest.h"

enum {
    UAV_METRIC_LANDED,    // 1 if every drone did
    UAV_METRIC_COLLECTED, // the share of the data, or of the targets that were covered
    UAV_METRIC_SCORE,     // their product
    UAV_METRIC_BOUNDARY_EVENTS,
    UAV_METRIC_LANDING_ATTEMPTS,
    UAV_METRIC_MOVES,
    UAV_METRICS,
};

typedef struct {
    World world;
    DeviceSurvey survey;
    Coverage coverage;
} Flight;

// False if there is not enough memory. Free it even then.
bool flight_init(Flight *flight, const Mission *mission);
void flight_free(Flight *flight);

// `queue` is scratch, with room for every cell.
void flight_begin(Flight *flight, const Mission *mission, uint64_t seed, MapCell *queue);

typedef struct {
    float cost;   // to the drone that acted
    float earned; // by the team
} FlightOutcome;

// Plays the action of the drone whose turn it is, and leaves the turn with it.
FlightOutcome flight_play(Flight *flight, const Mission *mission, Move move);

void flight_report(float metrics[UAV_METRICS], const Flight *flight, const Mission *mission);

// A saved flight is its world, followed by any targets.
size_t flight_state_bytes(const Mission *mission);
void flight_save(uint8_t *state, const Flight *flight, const Mission *mission);
// False, with nothing changed, if the state is damaged.
bool flight_load(Flight *flight, const uint8_t *state, const Mission *mission, MapCell *queue);
