// What DQN and PQN have in common.
#pragma once

#include "common/data/spaces.h"
#include "learner/parts/schedule.h"

// The rows of a Struct's Schedule `epsilon`.
#define EPSILON_SETTINGS(Struct)                                                     \
    SETTING_NAMED(Struct, REAL, "epsilon", epsilon.start, "1",                       \
                  "the chance of a random action at the start", .min = 0, .max = 1), \
        SETTING_NAMED(Struct, REAL, "epsilon_end", epsilon.end, "0.05",              \
                      "the chance that its schedule ends at", .min = 0, .max = 1),   \
        SETTING_NAMED(Struct, CHOICE, "epsilon_schedule", epsilon.kind, "linear",    \
                      "how that chance moves", .choices = SCHEDULE_CHOICES),         \
        SETTING_NAMED(Struct, SPAN, "epsilon_steps", epsilon.length, "20%",          \
                      "steps over which that chance moves", .min = 1, .max = 1e15)

// A Q-network has an output for each action, so anything but one discrete choice is bad input.
bool q_learning_check_actions(const char *algorithm, const ActionSpace *actions, Error *err);
