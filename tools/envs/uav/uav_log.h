// What each drone did in one episode, move by move.
#pragma once

#include "actor/env/uav/flight.h"
#include "tools/play/playback.h"

// A drone after one of its actions, or at its start.
typedef struct {
    uint32_t drone, step;
    Drone after;
    float collected; // data, or targets
    int device;      // that sent the most of it, or -1
} LoggedMove;

typedef struct {
    const Mission *mission;
    Flight flight;     // at the end
    LoggedMove *moves; // the starts, by drone, and then the actions in their order
    size_t count;
    float taken[UAV_MAX_DEVICES][UAV_MAX_DRONES]; // from each device; targets are in the first row
} FlightLog;

// Plays a fresh playback for up to `steps`. Free the log even after a failure.
bool flight_log_record(FlightLog *log, Playback *playback, int64_t steps, Error *err);
void flight_log_free(FlightLog *log);

// Sets up the episode of a seed. Free the flight even after a failure.
bool flight_open(Flight *flight, const Mission *mission, uint64_t seed, Error *err);

int count_targets(const Flight *flight, const Mission *mission, uint8_t kind); // TARGET_*
