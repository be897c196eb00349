// Writes the files that sweep.h reads.
#pragma once

#include "tools/sweep/sweep.h"

#define SWEEP_DEFINITION "sweep.json"
#define SWEEP_RESULT "result.json"

// These take the value. Lines are added whole, or else the next reader leaves them out.
bool store_json(const Folder *folder, const char *name, json_t *json, Error *err);
bool store_line(const Folder *folder, const char *name, json_t *json, Error *err);

// The whole lines of a file as an array, which is empty if there is no file. NULL on failure.
json_t *store_read_lines(const Folder *folder, const char *name, Error *err);
// Replaces the file with the items of an array, which it takes.
bool store_lines(const Folder *folder, const char *name, json_t *lines, Error *err);

json_t *point_to_json(const SearchSpace *space, const SearchPoint *point);
json_t *run_to_json(const TrialRun *run);
// The caller frees the curve, also after a failure.
bool run_of_json(TrialRun *run, const json_t *json, const SweepDefinition *definition, Error *err);

// Takes the trial's memory, and adds its line.
bool store_trial(Sweep *sweep, const Trial *trial, const Folder *folder, Error *err);
// Writes every line anew, with the scores as they are now.
bool store_trials(const Sweep *sweep, const Folder *folder, Error *err);

// Removes a directory with all that it holds, as far as it can. It follows no link.
void store_remove(const Folder *folder, const char *name);
