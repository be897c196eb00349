// Acrobot: swing the tip of two hanging links above a line, with torque only at the joint between
// them (Sutton, 1996). The constants are those of Gymnasium's Acrobot-v1.
#pragma once

#include "actor/env/env.h"

#define ACROBOT_LINK_LENGTH 1.0
#define ACROBOT_GOAL_HEIGHT 1.0 // above the pivot

// Angles are anticlockwise: the shoulder's from hanging down, the elbow's from the upper link.
enum { ACROBOT_SHOULDER, ACROBOT_ELBOW, ACROBOT_JOINTS };

typedef struct {
    double angle[ACROBOT_JOINTS], spin[ACROBOT_JOINTS];
} AcrobotMotion;

typedef struct {
    AcrobotMotion motion;
    uint64_t steps;
} Acrobot;

extern const RondoEnv acrobot_env;

void acrobot_draw(const RondoImage *image, const void *state);
