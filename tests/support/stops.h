// Runs that are stopped from outside, as `timeout`, systemd, Slurm and a closed terminal do it.
#pragma once

#include "tests/support/process.h"

// Sends the signal to a `rondo train`, its learner, its actors and their Pythons.
void signal_every_process(const Process *train, int signal, bool children_first);

// Stops that many runs of `rondo train WORDS` (or $STOPS, if it is set), each way in turn and at
// varied moments. Each must keep all that it had logged, and resume to the bits of an unbroken run.
void assert_stopped_runs_resume(const char *words, int count);
