// What the continuous control tasks have in common.
#pragma once

#include "actor/env/env.h"

enum { CONTROL_EPISODE_TICKS = 1000 }; // each earns from 0 to 1

#define CONTROL_REPEAT_OPTION                                                                   \
    {                                                                                           \
        .name = "repeat", .type = RONDO_OPTION_INT, .initial = "2",                             \
        .help = "ticks for which an action is held; an episode has 1,000", .min = 1, .max = 100 \
    }

// The moment of inertia, for a unit of mass, of a solid cylinder with a half ball on each end,
// turning end over end about its centre.
static inline double capsule_inertia(double length, double radius) {
    double ends = 4 * radius / 3; // the length of cylinder that weighs as much as both
    double of_cylinder = length * length / 12 + radius * radius / 4;
    double of_ends = 2 * radius * radius / 5 + length * length / 4 + 3 * length * radius / 8;
    return (length * of_cylinder + ends * of_ends) / (length + ends);
}
