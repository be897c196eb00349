// The table with which `rondo train --seeds` ends.
#pragma once

#include "learner/run/group.h"
#include "tools/jobs/jobs.h"

// On standard output. `results` has one for each seed.
void seed_scores_print(const SeedGroup *group, const char *directory, const JobResult *results);
