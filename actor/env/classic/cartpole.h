// CartPole: push a cart left or right to keep its pole upright (Barto, Sutton and Anderson, 1983).
// The constants are those of Gymnasium's CartPole-v1.
#pragma once

#include "actor/env/env.h"

#define CARTPOLE_TRACK_LIMIT 2.4 // metres to either side
#define CARTPOLE_HALF_POLE 0.5

typedef struct {
    double position, velocity;
    double angle, spin; // of the pole, clockwise from upright
    uint64_t steps;
} CartPole;

extern const RondoEnv cartpole_env;

void cartpole_draw(const RondoImage *image, const void *state);
