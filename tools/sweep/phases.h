// What a sweep does, in order. After a failure no job is left.
#pragma once

#include "tools/sweep/training.h"

#define CHECKS_FOLDER "checks"

// Starts a training with the untuned settings of each variant and, if `thorough`, with each choice
// and each end of a range. Refuses what those refuse, and any that moves the validation span.
bool sweep_check(Runner *runner, bool thorough, Error *err);

// Runs trials until there are `total`, and keeps the directories of the best `keep`.
bool sweep_search(Runner *runner, int total, int keep, Error *err);

bool sweep_write_best(Runner *runner, Error *err);

// Trains the best trial and the untuned settings on the sweep's fresh seeds.
bool sweep_rescore(Runner *runner, Error *err);
