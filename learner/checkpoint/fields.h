// The structs of a checkpoint that are likely to grow, stored field by field. Their layout in
// memory is free to change; the order in fields.c is the format.
#pragma once

#include "learner/report/run_stats.h"

void exploration_encode(Buffer *out, const Exploration *exploration);
bool exploration_decode(Exploration *exploration, Reader *reader);

void run_stats_encode(Buffer *out, const RunStats *run_stats);
bool run_stats_decode(RunStats *run_stats, Reader *reader); // true only for one that is safe to use

// The evaluations' results for each side, which the two above leave out.
void match_results_encode(Buffer *out, const RunStats *run_stats);
bool match_results_decode(RunStats *run_stats, Reader *reader);
