// Environments that are code from outside. A run or a policy file can only name one: what gets
// loaded is always a path from this process's own command line.
#pragma once

#include "actor/env/env.h"
#include "common/base/options.h"

// Starts as {0}, and borrows the names.
typedef struct {
    const char *names[OPTIONS_MAX_WORDS];
    int count;
} AllowedEnvs;

#define ALLOW_ENV_OPTION \
    { "allow-env", "NAME", "a plug-in that may be loaded, such as ./my_env.so; repeatable" }

void allowed_envs_read(AllowedEnvs *allowed, const Arguments *arguments);

// What to load for the environment `name`: a built-in's own name, or the allowed path of a plug-in
// with that file name. If there is none, says what to add to the command line. NULL allows none.
const char *env_permit(const char *name, const AllowedEnvs *allowed, Error *err);

// Takes only what env_permit has returned. A plug-in stays loaded until the process ends.
const RondoEnv *env_load(const char *permitted, Error *err);
