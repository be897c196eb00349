// What extending a run adds to its schedules. It is recorded in their settings, so the past stays
// as it was, and config.ini repeats the whole run.
#pragma once

#include "learner/settings/experiment.h"

// Gives each schedule that has decayed to nothing before run.steps a new interval up to there.
// `settled` steps were trained without one.
bool extension_restart_schedules(Experiment *experiment, int64_t settled, Error *err);

// Records that algo.lr was `earlier` for the `steps` that are done.
bool extension_lower_rate(Experiment *experiment, double earlier, int64_t steps, Error *err);

// Completes a resumed run's `config` with the records that `saved` has gained since.
void extension_inherit(Config *config, const Config *saved);
