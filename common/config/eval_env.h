// eval.env.KEY: a value of env.KEY that holds only in a run's evaluations.
#pragma once

#include "common/config/config.h"

#define EVAL_ENV_PREFIX "eval.env."

// "env.KEY" for "eval.env.KEY". Any other key is returned as it is.
const char *eval_env_plain_key(const char *key);

// Sets env.KEY in `into` for each eval.env.KEY of `from`, and returns how many there are.
int eval_env_apply(Config *into, const Config *from);
