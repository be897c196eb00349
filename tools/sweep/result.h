// What a finished sweep found: as result.json, and in words.
#pragma once

#include "tools/sweep/sweep.h"

// Fills in the comparisons from the fresh seeds' scores, and marks the sweep as finished.
void result_settle(Sweep *sweep);

json_t *result_to_json(const Sweep *sweep);
// One that is of another number of trials is left out.
bool result_of_json(Sweep *sweep, const json_t *json, Error *err);

const char *result_score_words(const SweepDefinition *definition);
void result_print(Buffer *out, const Sweep *sweep);
