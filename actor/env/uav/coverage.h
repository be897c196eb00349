// The coverage task of Theile, Bayerlein, Nai, Gesbert and Caccamo, "UAV Path Planning using Global
// and Local Map Information with Deep Reinforcement Learning" (2021): a camera under each drone is
// to see every target cell.
#pragma once

#include "actor/env/uav/world.h"

enum { TARGET_NONE, TARGET_OPEN, TARGET_COVERED };

// All zero in the harvesting task.
typedef struct {
    uint8_t *targets;  // [height, width]  TARGET_*; all that is saved
    uint8_t *visible;  // [height, width]  scratch for the camera
    uint32_t *reaches; // [height, width]  scratch for the shapes

    // For the compact view.
    uint8_t *yields; // [height, width]  the open targets that the camera would see from there
    uint8_t *firsts; // [height, width]  scratch
    MapCell *queue;  // likewise
} Coverage;

// False if there is not enough memory. Free it even then.
bool coverage_init(Coverage *coverage, const Map *map);
void coverage_free(Coverage *coverage);

void coverage_place_targets(Coverage *coverage, const World *world, const Mission *mission);

// Works out the yields, after the targets have been set.
void coverage_survey(Coverage *coverage, const Mission *mission);

// Takes a picture from a cell, and returns the number of targets that it newly covers.
int coverage_photograph(Coverage *coverage, const Mission *mission, MapCell from);

// The share of all targets that has been covered.
float coverage_share(const Coverage *coverage, const Map *map);

// Whether `targets` from elsewhere could be this map's.
bool coverage_is_plausible(const uint8_t *targets, const Map *map);
