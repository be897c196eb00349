// All that the user asked for: a preset or a file, then the command line's overrides.
#pragma once

#include "common/base/options.h"
#include "learner/algo/algorithm.h"

typedef struct {
    int64_t seed, steps;
    int64_t horizon; // what a percentage is a share of
    char device[CONFIG_VALUE_SIZE];
    bool tf32, graphs; // on a GPU
    int64_t threads;   // 0 for one on each core
    int64_t shards, envs, rollout, lag;
    double actor_timeout, env_timeout;
    double checkpoint_seconds;
    char init[CONFIG_VALUE_SIZE];
    int64_t log_rounds; // between lines of metrics
} RunSettings;

typedef struct {
    Span every;
    int64_t episodes; // 0 for no evaluation
    int64_t envs, max_steps;
} EvalSettings;

typedef struct {
    char name[64]; // of the preset or the file, fit to be part of a directory's name
    RunSettings run;
    EvalSettings eval;
    const Algorithm *algorithm;
    void *algorithm_config;
    Config env;    // as given: only an actor can check these
    Buffer notes;  // lines for the user about the file
    Buffer caveat; // one to say before the environment is opened, since it may explain a refusal

    RunShape shape;
    int64_t rounds;      // run.steps, rounded up
    int64_t eval_rounds; // between evaluations; 0 if there are none
} Experiment;

// Reads the plain words of the command line. Free it whether or not this succeeds.
bool experiment_load(Experiment *experiment, const Arguments *arguments, Error *err);
// The same for a run that was `saved` after `rounds_done`. Without a preset or a file, the saved
// settings stand in for one. A change that would make it another run is refused by name.
bool experiment_resume(Experiment *experiment, const Arguments *arguments, const Config *saved,
                       int64_t rounds_done, Error *err);
void experiment_free(Experiment *experiment);

// Replaces net.encoder=auto and replay.capacity=auto by what the plan has made of them.
void experiment_settle(Experiment *experiment, const Plan *plan);

// Every setting, resolved: what config.ini holds. `env` is the description's.
void experiment_resolve(Config *out, const Experiment *experiment, const Config *env);
