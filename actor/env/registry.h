// The built-in environments.
#pragma once

#include "actor/env/env.h"
#include "common/base/error.h"

extern const RondoEnv *const builtin_envs[]; // ends with NULL

// An unknown name is bad input, and the message lists the known ones.
const RondoEnv *env_find(const char *name, Error *err);

// Writes the metrics of an episode that is still open. RondoEnv gives them only at an ending.
typedef void (*MetricsSoFar)(float *metrics, const void *vector, uint32_t index);
MetricsSoFar env_metrics_so_far(const RondoEnv *env); // NULL if it cannot say
