// From curves to scores, and when a run is stopped early. All are functions of their arguments.
#pragma once

#include "tools/sweep/sweep.h"

enum { STOPPING_MIN_RUNS = 5 }; // nothing is stopped until so many have finished

double run_score(const TrialRun *run, bool whole_curve);

// Sets the score of every trial. Several variants make each depend on the others.
void sweep_update_scores(Sweep *sweep);

// What the best evaluation so far must reach, after `steps` of a run's `total`, for the run to go
// on. It comes from the first `visible` trials, and is -infinity where none is stopped.
double stopping_bar(const Sweep *sweep, int visible, int variant, int64_t steps, int64_t total);
