// Passes on what a policy has seen (seen.h) to a run that starts from it, or to its evaluation.
#pragma once

#include "common/config/config.h"

// Whether an environment with these resolved settings replays a recorded series.
bool lineage_is_recorded(const Config *env);

// Adds what a policy has seen to env.seen_before in `env`, if that is the same environment, and
// the policy's scaling, features and positions unless `env` has its own. `trained` is the policy's
// env.* settings, and `path` its file.
bool lineage_inherit(Config *env, const Config *trained, const char *path, Error *err);

// Readies the settings of a new run, whose run.init may be "".
bool lineage_begin(Config *env, const char *init, Error *err);
// Readies those of a run in `directory` that is resumed from the settings `saved`.
bool lineage_resume(Config *env, const Config *saved, const char *directory, Error *err);
