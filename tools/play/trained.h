// Finds a trained policy, and opens it together with its environment.
#pragma once

#include "actor/env/plugin.h"
#include "actor/env/task.h"
#include "common/base/files.h"
#include "common/config/options.h"
#include "common/data/match.h"
#include "common/policy/agent.h"
#include "common/policy/policy_file.h"
#include "common/policy/provenance.h"

enum { USUAL_TIMEOUT = 300 }; // as run.env_timeout

#define TIMEOUT_OPTION \
    { "timeout", "SECONDS", "that a plug-in or Python may take for one call (default: 300)" }
#define LATEST_OPTION \
    { "latest", NULL, "take the run's latest policy, and not its best" }

typedef enum { PICK_BEST, PICK_LATEST } PolicyPick;

PolicyPick trained_pick(const Arguments *arguments); // as --latest says

// `place` is a policy file or a run directory. If it is NULL, the run is that under runs/ whose
// policy was written last; standard error says so if that run is unfinished. A run with no best
// policy yet gives its latest. A group of seeds gives its first, and standard error says so.
bool trained_find(Path *file, const char *place, PolicyPick pick, Error *err);
// The directory of that newest run, or of its whole group.
bool trained_newest_directory(Path *directory, Error *err);

#define NEVER_WRITTEN INT64_MIN

// When a file of a run was last written, in nanoseconds.
int64_t run_file_time(const char *run, const char *name);

typedef struct {
    Path path;
    PolicyFile policy;
    Task *task;
} Trained;

// `overrides` replace env.* settings of the training. One that changes the spaces is bad input.
// It loads no plug-in and no Python. Close the result whether or not this succeeds.
bool trained_open(Trained *trained, const char *path, const Config *overrides, Error *err);

// Does both for a command line: [DIR | FILE.safetensors] [env.key=value ...] [--latest]
// [--allow-env NAME] [--python PATH] [--timeout SECONDS]. Naming a plug-in with env.name allows it
// too. IDs that import no module, such as gym:CartPole-v1, need no --allow-env. Nor does the code
// with which this user trained the run.
//
// `adjust` is NULL but for an answer that will be acted on. It may first change the env.* settings
// of the policy's training, and with it a finished run goes before a newer, unfinished one.
typedef void (*AdjustSettings)(Config *env);
bool trained_from_arguments(Trained *trained, const Arguments *arguments, AdjustSettings adjust,
                            Error *err);

// The two halves of that, for a caller that finds the file itself. *place is NULL if none is named.
bool trained_place(const char **place, const Arguments *arguments, Error *err);
bool trained_from_file(Trained *trained, const char *file, const Arguments *arguments,
                       AdjustSettings adjust, Error *err);

bool trained_is_given(const Arguments *arguments, const char *key); // as env.key=value

// The greedy policy, for one thread. Free behavior->policy, which is NULL after a failure.
bool trained_behavior(Behavior *behavior, const Trained *trained, Error *err);

// Whom it is scored against unless the user says: as its run's config.ini has it, or else the
// scripted opponents if the game is zero-sum.
bool trained_opponent(OpponentKind *kind, const Trained *trained, Error *err);

void trained_close(Trained *trained);
