// Soft actor-critic with a learned temperature (Haarnoja et al., 2018). With many critics, a target
// from a few of them and an actor that learns seldom, it is REDQ (Chen et al., 2021).
#pragma once

#include "learner/algo/algorithm.h"

extern const Algorithm algorithm_sac;
