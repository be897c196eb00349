// Twin delayed DDPG (Fujimoto et al., 2018), with any number of critics.
#pragma once

#include "learner/algo/algorithm.h"

extern const Algorithm algorithm_td3;
