// A policy file that follows a changing version. Writing waits for the disk, so the file is brought
// up to date only as often as costs next to nothing, and at the end.
#pragma once

#include "common/base/files.h"
#include "common/policy/policy_file.h"
#include "learner/rounds/rounds.h"

typedef struct {
    Path path;
    const PolicySpec *spec;
    const Config *env;
    int64_t round_steps;
    int64_t written; // the version in the file, or -1
    double due;
} Shelf;

// What it is given must outlive it.
Shelf shelf_at(Path path, const PolicySpec *spec, const Config *env, const RunShape *shape);

// The version that the file holds from an earlier start, or 0.
int64_t shelf_find_version(const Shelf *shelf);

// Neither writes a version that has no weights, or that the file holds already.
bool shelf_offer(Shelf *shelf, const Version *version, Error *err);
bool shelf_put(Shelf *shelf, const Version *version, Error *err);
