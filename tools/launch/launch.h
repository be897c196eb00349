// The command lines with which `rondo train` starts its learner and its actors.
#pragma once

#include "actor/env/spec.h"
#include "common/base/files.h"
#include "common/config/options.h"

enum { LAUNCH_MAX_WORDS = OPTIONS_MAX_WORDS + SPEC_MAX_OPTIONS + 16 };

// Starts as {0}. It owns its words, and a NULL follows them.
typedef struct {
    char *words[LAUNCH_MAX_WORDS];
    int count;
} CommandLine;

typedef struct {
    CommandLine learner, actor;
    int actors;
    Path permitted; // the code that the actors may load, for PERMITTED_ENV_VARIABLE
} LaunchPlan;

// `arguments` are those of `rondo train`, and `directory` holds the programs. Free the result.
bool launch_plan(LaunchPlan *launch, const Arguments *arguments, const char *directory, int cores,
                 Error *err);
void launch_free(LaunchPlan *launch);
