// The built-in environments.
#pragma once

#include "actor/env/env.h"
#include "common/base/error.h"

extern const RondoEnv *const builtin_envs[]; // ends with NULL

// An unknown name is bad input, and the message lists the known ones.
const RondoEnv *env_find(const char *name, Error *err);
