// A row of CSV for each episode of an evaluation.
#pragma once

#include "common/base/output.h"
#include "tools/envs/extras.h"

extern const OutputKind episode_table_kind;

// Takes the rows from report->setup.results, or from the means if only one episode was played.
bool episode_table_write(const char *path, const EvalReport *report, Error *err);
