// The time of a whole update in the real trainer, with its share of a round's upload and of the
// weights' way back.
#pragma once

#include "learner/settings/experiment.h"

// A filter that no workload's name contains is bad input.
bool bench_updates_match(const char *filter, Error *err);

// Prints a table for settings->device, or for each device present if that is "auto".
bool bench_updates(const RunSettings *settings, const char *filter, Error *err);
