// What a run has left in its directory, which is named from the scratch directory.
#pragma once

#include <jansson.h>

#include "common/base/files.h"

Path run_file(const char *run, const char *name);

// Of the tensors alone.
uint64_t tensors_hash(const char *run, const char *name);
// Both the latest policy and the best.
void assert_same_tensors(const char *run, const char *other);

// The whole lines of a .jsonl file, as an array; empty if there is no file yet.
json_t *json_lines(const char *run, const char *name);
double latest_steps(const char *run); // in metrics.jsonl, or 0

// These fail unless the key holds a number.
double number_in(const json_t *object, const char *key);
double summary_number(const char *run, const char *key);
double eval_number(const char *arguments, const char *key); // from `rondo eval ARGUMENTS --json`

// The same tensors, and the same lines of metrics and evaluations but for times and memory.
void assert_same_run(const char *run, const char *other);
