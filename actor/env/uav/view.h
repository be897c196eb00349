// What a drone sees. A view is a function of the state, and changes nothing in it.
#pragma once

#include "actor/env/uav/flight.h"

typedef struct {
    const Mission *mission;
    const World *world;
    const DeviceSurvey *survey;
    uint32_t drone; // that looks
    const Coverage *coverage;
} Viewpoint;

typedef struct {
    // Sets the spec's fields, which are all f32 with a history of 1.
    void (*describe)(RondoSpec *spec, const Mission *mission);
    // Fills one frame of each field.
    void (*write)(float *const *frames, const Viewpoint *from);
} View;

// The paper's: the world centred on the drone, all of it averaged and the middle in full, and the
// drone's budget. Nothing is scaled.
extern const View maps_view;
enum { FIELD_GLOBAL, FIELD_LOCAL, FIELD_BUDGET, MAPS_FIELDS };
enum { LAYER_DRONES = MAP_LAYERS, LAYER_DATA, LAYER_BUDGET, VIEW_LAYERS };
// The coverage task has these instead. With no layer for them, other drones show as no-fly cells.
enum { LAYER_NO_FLY = 0, LAYER_TARGETS = MAP_LAYERS, COVERAGE_LAYERS };

// Not the paper's: one short vector about routes and rates, the same size on any map.
extern const View compact_view, compact_coverage_view;
