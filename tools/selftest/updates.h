// The checks of whole updates: a short training run, of which all state is kept.
#pragma once

#include "tools/selftest/outcome.h"
#include "tools/workload/workload.h"

enum { SELFTEST_MIN_UPDATES = 20 };

extern const Workload update_checks[]; // in update_checks.c

// `replay` is the kind of memory that a GPU is left with for the replay.
bool updates_run(Outcome *outcome, const Workload *check, Device *device, MemoryKind replay,
                 Error *err);
