// The check of an algorithm that has no row in update_checks.c: its default settings, made small.
#pragma once

#include "tools/workload/workload.h"

// It must not move, since the workload points into it.
typedef struct {
    Workload workload;
    char settings[512];
} PlainCheck;

bool algorithm_has_own_check(const Algorithm *algorithm);

// Takes the first of a few plain spaces that the algorithm's plan accepts.
bool plain_check_make(PlainCheck *check, const Algorithm *algorithm, Error *err);
