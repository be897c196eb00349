// The simple policies that a trained drone policy is held against.
#pragma once

#include "actor/env/uav/flight.h"

typedef enum {
    PILOT_RANDOM, // takes each action that the policy may choose with the same chance
    // Flies a shortest route to the nearest work that is left, stays until it is done, and turns
    // home when the budget only just allows it. Drones do not share out the work.
    PILOT_SCRIPTED,
} PilotKind;

typedef struct Pilot Pilot;

// NULL if there is not enough memory.
Pilot *pilot_new(const Mission *mission, PilotKind kind);
void pilot_free(Pilot *pilot);

// Flies every drone through the episode of this seed, for up to `steps`. In a step, each drone that
// still flies moves once.
void pilot_fly(Pilot *pilot, float metrics[UAV_METRICS], uint64_t seed, int64_t steps);
