// Holds a fixed scenario against the map.
#pragma once

#include "actor/env/uav/geometry.h"
#include "actor/env/uav/scenario.h"

bool scenario_check_fit(const Scenario *scenario, const Map *map, Error *err);

// The cell at the start of an item of a scenario that fits.
static inline Cell fixed_cell(const double *item) {
    return (Cell){(int16_t)item[0], (int16_t)item[1]};
}

// Sets cells[height, width] to 1 in the fixed targets, but for obstacles. Returns how many it set.
int scenario_mark_targets(uint8_t *cells, const Scenario *scenario, const Map *map);
