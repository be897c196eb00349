// Proximal policy optimization (Schulman et al., 2017), with generalized advantage estimation
// (Schulman et al., 2016).
#pragma once

#include "learner/algo/algorithm.h"

extern const Algorithm algorithm_ppo;
