// Turns on algo.normalize_observations and algo.normalize_rewards where the environment needs them.
#pragma once

#include "common/config/normalization_needs.h"
#include "learner/settings/experiment.h"

extern const char *const normalization_keys[NORMALIZE_KINDS];

// Adds to the experiment's notes. It fails if a wrapper's normalization would be lost.
bool normalization_provide(Experiment *experiment, const NormalizationNeeds *needs, Error *err);

// Switches what the user has not chosen, if it differs from the policy that the run starts from.
void normalization_follow(Experiment *experiment, bool normalized);
