// Pendulum: swing a rod upright and hold it there, with a motor too weak to lift it directly. The
// constants are those of Gymnasium's Pendulum-v1.
#pragma once

#include "actor/env/env.h"

typedef struct {
    double angle, spin; // anticlockwise from upright
    uint64_t steps;
} Pendulum;

extern const RondoEnv pendulum_env;

void pendulum_draw(const RondoImage *image, const void *state);
