// The compact view's frame. Every field is a float from -1 to 1.
#pragma once

#include "actor/env/uav/view.h"
#include "common/base/fmath.h"

enum { SEEN_DEVICES = 3 };

// A slack is the budget that would be left after flying somewhere, then home, and landing. It is
// given on two scales, since its last few units matter most.
typedef struct {
    float fine, coarse;
} SeenSlack;

typedef struct {
    float blocked;
    float homeward; // 1 if the move shortens the way to a pad, -1 if it lengthens it
    float strands;  // after the move, the budget no longer reaches a pad
    float gain;     // how much better the best rate is there than here
} SeenMove;

// All zero if there is no such device.
typedef struct {
    float toward[DIRECTIONS]; // as `homeward`, for the way to the device
    float near, far;          // the length of that way, on two scales
    float data, rate;
    SeenSlack slack;
    float lead; // how much nearer this drone is than any other that could go there and get home
} SeenDevice;

typedef struct {
    SeenSlack slack;
    float budget, home, on_pad, rate;
    float data, devices;    // left in all
    float crowd, teammates; // how near the nearest flying drone is, and how many others fly
    SeenMove moves[DIRECTIONS];
    SeenDevice nearest[SEEN_DEVICES]; // that still have data; see `priority`
} CompactFrame;

// For the compact views of both tasks -------------------------------------------------------------

static inline float squash(float value, float unit) { return value / (fabsf(value) + unit); }
static inline float ramp(int value, int unit) {
    return fmath_clamp((float)value / (float)unit, -1, 1);
}

static inline SeenSlack seen_slack(int slack) {
    return (SeenSlack){ramp(slack, 4), ramp(slack, 50)};
}

static inline int slack_at(const Mission *mission, MapCell cell, int budget) {
    return budget - 1 - mission->moves_home[cell_index(&mission->map, cell)];
}

static inline bool is_teammate(const Viewpoint *from, uint32_t drone) {
    return drone != from->drone && from->world->drones[drone].state == DRONE_FLYING;
}

SeenMove see_way(const Viewpoint *from, int direction);               // all but the gain
void see_team(float *crowd, float *teammates, const Viewpoint *from); // which start at 0
void describe_features(RondoSpec *spec, size_t frame_bytes);
