// A pole on a cart with a continuous force, to keep upright or to swing up first. The constants and
// rewards follow the cartpole tasks of the DeepMind Control Suite (Tassa et al., 2018).
#pragma once

#include "actor/env/env.h"

#define BALANCE_RAIL_END 1.8 // how far the cart goes each way before it meets a spring
#define BALANCE_POLE_LENGTH 1.0

typedef struct {
    double position, velocity;
    double angle, spin; // clockwise from upright
} BalanceMotion;

typedef struct {
    BalanceMotion motion;
    uint64_t ticks;
} Balance;

extern const RondoEnv balance_env, swingup_env;

void balance_draw(const RondoImage *image, const void *state);
