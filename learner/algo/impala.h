// An actor and a critic that correct for stale rounds by V-trace (Espeholt et al., 2018).
#pragma once

#include "learner/algo/algorithm.h"

extern const Algorithm algorithm_impala;
