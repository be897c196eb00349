// What a sweep is: all that decides its trials, from the command line or from sweep.json.
#pragma once

#include "common/config/options.h"
#include "tools/sweep/sweep.h"

// Free the definition whether or not these succeed. The second takes `json`.
bool definition_of_arguments(SweepDefinition *definition, const Arguments *arguments, Error *err);
bool definition_of_json(SweepDefinition *definition, json_t *json, Error *err);
void definition_free(SweepDefinition *definition);

// Names the first difference.
bool definition_check_same(const SweepDefinition *now, const SweepDefinition *stored, Error *err);
// Each training reads the settings file anew, so that must stay as it was.
bool definition_check_source(const SweepDefinition *definition, const Arguments *arguments,
                             Error *err);

// No trial trains with a fresh seed, and neither kind is a small number that a user would choose.
int64_t definition_trial_seed(const SweepDefinition *definition, int trial, int repeat);
int64_t definition_fresh_seed(const SweepDefinition *definition, int index);
