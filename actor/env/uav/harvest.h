// The harvesting task: devices on the ground send their data to the drones that pass.
#pragma once

#include "actor/env/uav/world.h"

// What follows from where an episode's devices stand. It is worked out again after a load.
typedef struct {
    uint8_t *visible; // [devices, height, width]  a drone there is in the device's sight
    uint16_t *moves;  // [devices, height, width]  to the device; only for the compact view
    uint16_t moves_home[UAV_MAX_DEVICES]; // from each device to the nearest pad; likewise
} DeviceSurvey;

// False if there is not enough memory. Free it even then.
bool survey_init(DeviceSurvey *survey, const Mission *mission);
void survey_free(DeviceSurvey *survey);
// `queue` is scratch, with room for every cell.
void survey_update(DeviceSurvey *survey, const World *world, const Mission *mission,
                   MapCell *queue);

void harvest_place_devices(World *world, const Mission *mission);

// Plays the radio slots of the move that the drone whose turn it is has just made from `from`.
// Returns the data collected.
float harvest_collect(World *world, const Mission *mission, const DeviceSurvey *survey,
                      MapCell from);

// The share of all data that has been collected.
float harvest_share(const World *world);

// Whether the devices of a world from elsewhere are safe to play on.
bool harvest_is_plausible(const World *world, const Mission *mission);
