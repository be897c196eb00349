// What code a user has allowed for the runs that they trained here. A run's directory holds only a
// random name, in trust-id. What that name allows is kept in the user's own state directory, so no
// file that comes with a run can allow code, or change which code is allowed.
#pragma once

#include "common/base/folder.h"
#include "common/config/config.h"

// `env` is the run's env.* settings, and `permitted` the plug-in's absolute path or the Python
// name that was allowed for them.
bool trust_record(const Folder *run, const Config *env, const char *permitted, Error *err);

// If this user trained `run` with the environment `name`, adds what they allowed: env.name, as it
// is to be loaded, and the settings that need permission.
void trust_recall(Config *allowed, const char *run, const char *name);

// Whether a setting was read from a file in a run's directory, which its user may never have seen.
// `run` is then that directory.
bool trust_is_from_run(Path *run, const ConfigEntry *setting);
