// The parts of an episode that the settings fix. Whatever has a count of 0 is drawn at random.
#pragma once

#include "actor/env/uav/geometry.h"

enum { UAV_MAX_DRONES = 16, UAV_MAX_DEVICES = 32, UAV_MAX_BUDGET = 10000 };
enum { FIXED_MAX_ITEMS = UAV_MAX_DEVICES, FIXED_MAX_NUMBERS = 4 };

#define UAV_LEAST_DATA 0.001
#define UAV_MOST_DATA 1e6

// Written "2,1 3,1": commas within an item, and spaces between items.
typedef struct {
    int count;
    double items[FIXED_MAX_ITEMS][FIXED_MAX_NUMBERS];
} FixedList;

typedef struct {
    FixedList starts;  // x, y
    FixedList budgets; // one number
    FixedList devices; // x, y, data
    FixedList targets; // x, y of one corner of a rectangle, and of the opposite one
} Scenario;

// `values` are the four settings, in the order of the fields.
bool scenario_read(Scenario *scenario, const RondoValue *values, Error *err);

// Holds it against the map.
bool scenario_check_fit(const Scenario *scenario, const Map *map, Error *err);

// The cell at the start of an item of a scenario that fits.
static inline MapCell fixed_cell(const double *item) {
    return (MapCell){(int16_t)item[0], (int16_t)item[1]};
}

// Sets cells[height, width] to 1 in the fixed targets, but for obstacles. Returns how many it set.
int scenario_mark_targets(uint8_t *cells, const Scenario *scenario, const Map *map);
