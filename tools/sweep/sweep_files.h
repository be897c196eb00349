// Writes the files that sweep.h reads.
#pragma once

#include "tools/sweep/sweep.h"

#define SWEEP_DEFINITION "sweep.json"
#define SWEEP_RESULT "result.json"

json_t *point_to_json(const SearchSpace *space, const SearchPoint *point);
json_t *run_to_json(const TrialRun *run);
// The caller frees the curve, also after a failure.
bool run_of_json(TrialRun *run, const json_t *json, const SweepDefinition *definition, Error *err);

// Takes the trial's memory, and adds its line.
bool store_trial(Sweep *sweep, const Trial *trial, const Folder *folder, Error *err);
// Writes every line anew, with the scores as they are now.
bool store_trials(const Sweep *sweep, const Folder *folder, Error *err);
