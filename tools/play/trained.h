// Finds a trained policy, and opens it together with its environment.
#pragma once

#include "actor/env/plugin.h"
#include "actor/env/task.h"
#include "common/base/files.h"
#include "common/base/options.h"
#include "common/policy/policy_file.h"

#define TIMEOUT_OPTION \
    { "timeout", "SECONDS", "that a Python environment may take for one call (default: 300)" }

typedef enum { PICK_BEST, PICK_LATEST } PolicyPick;

// `place` is a policy file or a run directory. If it is NULL, the run is that under `runs` whose
// policy was written last. A run with no best policy yet gives its latest.
bool trained_find(Path *file, const char *place, const char *runs, PolicyPick pick, Error *err);

#define NEVER_WRITTEN INT64_MIN

// When a file of a run was last written, in nanoseconds.
int64_t run_file_time(const char *run, const char *name);

typedef struct {
    Path path;
    PolicyFile policy;
    Task *task;
} Trained;

// `overrides` replace env.* settings of the training. One that changes the spaces is bad input.
// A plug-in is loaded only if it is among `allowed`, which may be NULL.
// Close the result whether or not this succeeds.
bool trained_open(Trained *trained, const char *path, const Config *overrides,
                  const AllowedEnvs *allowed, Error *err);

// Does both for a command line: [DIR | FILE.safetensors] [env.key=value ...] [--latest]
// [--allow-env NAME] [--python PATH] [--timeout SECONDS]. Naming a plug-in with env.name allows it
// too, and gym:CartPole-v1 and the like, which name no module, need no leave.
bool trained_from_arguments(Trained *trained, const Arguments *arguments, Error *err);

// The same, but `adjust` may first change the env.* settings of the policy's training.
typedef void (*AdjustSettings)(Config *env);
bool trained_from_arguments_with(Trained *trained, const Arguments *arguments,
                                 AdjustSettings adjust, Error *err);

// The two halves of that, for a caller that finds the file itself. *place is NULL if none is named.
bool trained_place(const char **place, const Arguments *arguments, Error *err);
bool trained_from_file(Trained *trained, const char *file, const Arguments *arguments, Error *err);

void trained_close(Trained *trained);
