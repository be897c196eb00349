// The checks of whole updates: a short training run, of which all state is kept.
#pragma once

#include "tools/selftest/outputs.h"
#include "tools/workload/workload.h"

enum { SELFTEST_MIN_UPDATES = 20 };

extern const Workload update_checks[]; // in update_checks.c

// `replay` is the kind of memory that a GPU is left with for the replay.
bool updates_run(CheckOutputs *outputs, const Workload *check, Device *device, MemoryKind replay,
                 Error *err);

// The check of an algorithm that has no row in update_checks.c: its default settings, made small.
// It must not move, since the workload points into it.
typedef struct {
    Workload workload;
    char settings[512];
} PlainCheck;

bool algorithm_has_own_check(const Algorithm *algorithm);

// Takes the first of a few plain spaces that the algorithm's plan accepts.
bool plain_check_make(PlainCheck *check, const Algorithm *algorithm, Error *err);
