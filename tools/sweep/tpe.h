// The tree-structured Parzen estimator (Bergstra et al., 2011), over all settings jointly.
#pragma once

#include "tools/sweep/space.h"

enum {
    TPE_RANDOM_TRIALS = 10, // proposals are random until this many trials have a score
    TPE_MAX_TRIALS = 10000, // a proposal's cost grows with the number of trials before it
};

// A function of its arguments alone. `earlier` starts with the `scored` trials, best first, and
// those that were stopped early count among them. The rest diverged, failed, or were proposed but
// have no result that this trial may see: the search keeps away from these.
SearchPoint tpe_propose(const SearchSpace *space, uint64_t seed, int trial,
                        const SearchPoint *earlier, int count, int scored);
