// A group of seeds: a directory with a run in seed-N/ for each, and group.json, which lists them.
#pragma once

#include "common/base/folder.h"

enum { GROUP_MAX_SEEDS = 1000 };

typedef struct {
    int64_t seeds[GROUP_MAX_SEEDS]; // one that has not started has no directory
    int count;
} SeedGroup;

bool group_is(const char *directory);
bool group_read(SeedGroup *group, const char *directory, Error *err);
bool group_write(const SeedGroup *group, const Folder *folder, Error *err);

Path group_seed_directory(const char *directory, int64_t seed);

// The run that stands for a directory where only one can be used: a group's first seed that has
// started, and otherwise the directory itself. Not the best seed, whose score would flatter.
Path group_first_run(const char *directory);

// Says on standard error which seed is taken, if `directory` is a group.
void group_say_taken(const char *directory);
