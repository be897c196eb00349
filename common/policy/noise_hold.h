// Exploration noise that is kept for several steps (Kim et al., 2026). An environment's steps are
// cut into holds, and a hold has the length k with a chance proportional to 1 / k^2. The cuts are a
// function of the counters, so there is no state to save.
#pragma once

#include <stdint.h>

enum { MAX_NOISE_HOLD = 64 };

// The first step of the hold that `step` lies in. Holds last 1 to `longest` steps.
uint64_t noise_hold_start(uint64_t seed, uint64_t env, uint64_t step, int longest);
