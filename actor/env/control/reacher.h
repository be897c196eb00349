// Reacher: bring the tip of a two-link arm to a target on a table. The constants and rewards follow
// the task of that name in the DeepMind Control Suite (Tassa et al., 2018).
#pragma once

#include "actor/env/env.h"

#define REACHER_LINK_LENGTH 0.12
#define REACHER_LINK_RADIUS 0.01

// Angles are anticlockwise: the shoulder's from the x axis, the wrist's from the inner link.
enum { REACHER_SHOULDER, REACHER_WRIST, REACHER_JOINTS };

typedef struct {
    double angle[REACHER_JOINTS], spin[REACHER_JOINTS];
    double target_x, target_y, target_radius;
    uint64_t ticks;
} Reacher;

extern const RondoEnv reacher_env;

void reacher_draw(const RondoImage *image, const void *state);
