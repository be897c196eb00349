// The environment's task: the settings, the map, and what follows from them. It never changes.
#pragma once

#include "actor/env/uav/geometry.h"
#include "actor/env/uav/radio.h"

enum { MAP_LAYERS = 3 }; // one for each MAP_* flag, lowest bit first

// The cells that the camera sees from one cell: a bit for each column of each row of its square.
typedef uint16_t CameraShot[2 * COMPACT_CAMERA_REACH + 1];

// In row-major order.
typedef struct {
    int count;
    MapCell *cells;
} CellList;

typedef struct {
    UavSettings settings;
    Map map;
    Radio radio;
    CellList pads;  // where drones may start
    CellList sites; // where devices may stand: neither obstacle nor landing

    // Tables for the views.
    uint16_t *moves_home;        // [height, width]  to the nearest pad
    int32_t (*sums)[MAP_LAYERS]; // [height + 1, width + 1]  flags in the cells before a corner
    float (*rates)[2];           // [height, width, in sight]  at |dy|, |dx|, without shadowing
    CameraShot *shots;           // [height, width]  only for the compact view of the coverage task

    char notes[256];
} Mission;

// `mission` starts zeroed, and is to be freed even after a failure.
bool mission_open(Mission *mission, const RondoSetup *setup, Error *err);
void mission_free(Mission *mission);
