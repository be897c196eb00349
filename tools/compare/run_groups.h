// The runs that a command line names, sorted into groups of seeds.
#pragma once

#include <jansson.h>

#include "common/base/files.h"
#include "common/config/config.h"

typedef enum { SEED_FINISHED, SEED_UNFINISHED, SEED_DIVERGED } SeedState;
extern const char *const seed_state_names[3];

typedef struct {
    char *directory;
    struct stat place;
    Config settings;
    char data[64];   // stands for the contents of the environment's files
    json_t *summary; // or NULL
    SeedState state;
} SeedRun;

typedef struct {
    char *name;
    char *folder; // that holds the runs, or NULL if each was named
    SeedRun *runs;
    int count;
} RunGroup;

// Starts as {0}.
typedef struct {
    RunGroup *groups;
    int count, runs;
    json_t *notes; // sentences on what the groups do not hold as it was given; may be NULL
} RunGroups;

// Adds a run, or a folder of runs and of groups from --seeds. Runs join one group if they come from
// one folder or were each named, have different seeds, and differ in no other setting but those
// that a resumed run may change. A directory counts once, however often it is named.
bool run_groups_add(RunGroups *all, const char *directory, int max_runs, Error *err);
void run_groups_free(RunGroups *all);

void run_groups_note(RunGroups *all, const char *format, ...) PRINTF_LIKE(2, 3);

// For each setting but the seed in which the groups differ, an array of their values or nulls.
json_t *run_groups_differences(const RunGroups *all);
