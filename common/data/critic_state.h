// A last field of this name is the environment's global state. It reaches the learner in the
// records like any other, but only a critic reads it: a policy's spaces leave it out.
#pragma once

#include "common/data/spaces.h"

#define CRITIC_STATE_FIELD "rondo_state"

// Its numbers, with its history; 0 if there is no such field.
int critic_state_size(const Spaces *spaces);

Spaces spaces_of_policy(const Spaces *spaces);
