// `rondo train --seeds N`: trains a group (group.h), or resumes, extends or enlarges one.
#pragma once

#include "common/config/options.h"

#define SEEDS_OPTION \
    { "seeds", "N", "train a group of N runs, with run.seed, run.seed + 1, and so on" }

// Whether these arguments of `rondo train` ask for a group, or name one with --run-dir.
bool seeds_wanted(const Arguments *arguments);

bool seeds_train(const Arguments *arguments, Error *err);
