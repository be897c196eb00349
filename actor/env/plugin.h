// Environments that are code from outside. A run or a policy file can only name one: the path or
// module that gets loaded is from this process's own command line, or from what its user allowed
// when they trained the run (trust.h). So is any text that goes to Python as a keyword argument,
// since it could name a file or a module to run.
#pragma once

#include "actor/env/env.h"
#include "common/config/config.h"
#include "common/config/options.h"

// Starts as {0}, and borrows the names.
typedef struct {
    const char *names[OPTIONS_MAX_WORDS];
    int count;
    const Config
        *own; // settings that the user trusts, env.name too, which need no --allow-env; or NULL
    const char *python; // NULL for the active one
    const char *pickle; // the file that rondo_rl wrote for this machine's programs, or NULL
    int timeout;        // seconds that a call may take; 0 if the caller has its own watchdog
    bool installed; // a Python name needs no --allow-env if it only picks from installed packages
} AllowedEnvs;

#define ALLOW_ENV_OPTION \
    { "allow-env", "NAME", "code that may run, such as ./my_env.so or gym:maze:make; repeatable" }
#define PYTHON_OPTION \
    { "python", "PATH", "the Python for gym: environments (default: the active one)" }
#define PICKLE_OPTION \
    { "env-pickle", "FILE", "an environment from the Python package, which gives this itself" }

// Reads those options.
void allowed_envs_read(AllowedEnvs *allowed, const Arguments *arguments);

// What to load for the environment `name`: a built-in's own name, an allowed Python name, or the
// allowed path of a plug-in with that file name. If there is none, says all that the command line
// lacks, for the settings in `config` too. NULL allows none.
const char *env_permit(const char *name, const Config *config, const AllowedEnvs *allowed,
                       Error *err);

// Whether the text in keyword arguments is allowed. env_load asks this itself.
bool env_permit_settings(const char *name, const Config *config, const AllowedEnvs *allowed,
                         Error *err);

// Takes only what env_permit has returned, and the settings that it will be opened with. The result
// lasts until the process ends.
const RondoEnv *env_load(const char *permitted, const Config *config, const AllowedEnvs *allowed,
                         Error *err);
