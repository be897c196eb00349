// Recall: the first observation shows a cue, and `delay` steps later the action must name it. The
// observations between are blank, so a policy without memory can only guess, which earns 0.
#pragma once

#include "actor/env/env.h"

typedef struct {
    int32_t delay, cues; // the settings
    uint64_t seed;
    int32_t cue, steps;
    int32_t answer; // the latest action
} Recall;

extern const RondoEnv recall_env;

void recall_draw(const RondoImage *image, const void *state);
