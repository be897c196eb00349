// All that the user asked for: a preset or a file, then the command line's overrides.
#pragma once

#include "common/config/options.h"
#include "common/policy/handshake.h"
#include "learner/algo/algorithm.h"

enum { PRECISION_FP32, PRECISION_BF16 };

typedef struct {
    int64_t seed, steps;
    int64_t horizon; // what a percentage is a share of
    char device[CONFIG_VALUE_SIZE];
    int precision;     // on the CPU
    bool tf32, graphs; // on a GPU
    // Not a setting: the Device.arithmetic that a resumed run had, or "" for a new run.
    char arithmetic[DEVICE_ARITHMETIC_SIZE];
    // Nor this: a run checks a card's fast path and may leave it, where a test must not.
    bool may_fall_back;
    int64_t threads; // 0 for one on each core
    int64_t shards, envs, rollout, lag;
    double actor_timeout, env_timeout;
    double checkpoint_seconds;
    Span snapshot_every; // of the policy; 0 for none
    char init[CONFIG_VALUE_SIZE];
    char init_checkpoint[CONFIG_VALUE_SIZE], init_replay[CONFIG_VALUE_SIZE];
    int64_t steps_before;
    int64_t log_rounds; // between lines of metrics
} RunSettings;

typedef struct {
    Span every;
    int64_t episodes; // 0 for no evaluation
    int64_t envs, max_steps;
    bool sample;
    double epsilon, noise; // see head_sampling
    int opponent;          // 0 for auto, or 1 + an OpponentKind
} EvalSettings;

enum { SELFPLAY_MAX_POOL = 64 };

typedef struct {
    int64_t pool; // 0 for no self-play
    Span every;
    double share, epsilon;
} SelfPlaySettings;

enum { NORMALIZE_OBSERVATIONS, NORMALIZE_REWARDS, NORMALIZE_KINDS };

typedef struct {
    char name[64]; // of the preset or the file, fit to be part of a directory's name
    RunSettings run;
    EvalSettings eval;
    SelfPlaySettings selfplay;
    const Algorithm *algorithm;
    void *algorithm_config;
    Config env;      // as given: only an actor can check these
    Config eval_env; // the eval.env.* settings, likewise
    Config given;    // the user's own settings, which must each have an effect
    Config listed;   // those of a run's config.ini, which need not
    Buffer notes;    // lines for the user about the file
    Buffer caveat;   // one to say before the environment is opened, since it may explain a refusal
    bool normalization_chosen[NORMALIZE_KINDS]; // and not left to its default

    RunShape shape;
    int64_t rounds;             // run.steps, rounded up
    int64_t eval_rounds;        // between evaluations; 0 if there are none
    int64_t pool_rounds;        // between the versions that join self-play's pool
    OpponentKind eval_opponent; // from experiment_choose_opponent
} Experiment;

// Reads the plain words of the command line. Free it whether or not this succeeds.
bool experiment_load(Experiment *experiment, const Arguments *arguments, Error *err);
// The same for a run that was `saved` after `rounds_done`. Without a preset or a file, the saved
// settings stand in for one. A change that would make it another run is refused by name. A
// run that has `diverged` since may also have a lower algo.lr.
bool experiment_resume(Experiment *experiment, const Arguments *arguments, const Config *saved,
                       int64_t rounds_done, bool diverged, Error *err);
// As experiment_load, without the algorithm's defaults: only what is asked for is switched on.
bool experiment_load_plain(Experiment *experiment, const Arguments *arguments, Error *err);

enum { EVAL_USUAL_MAX_STEPS = 100000 };
int64_t experiment_eval_max_steps(const Experiment *experiment);

void experiment_free(Experiment *experiment);
// The field that holds one of the algorithm's settings, or NULL if it has no such key.
void *experiment_field(const Experiment *experiment, const char *key);

// Regroups the same environments into the fewest equal shards that are at least `wanted`, or into
// one each if there are too few. That changes no result.
void experiment_regroup(RunSettings *run, int64_t wanted);

// Replaces net.encoder=auto and replay.capacity=auto by what the plan has made of them.
void experiment_settle(Experiment *experiment, const Plan *plan);

// Settles eval.opponent, and refuses opponents where the environment has no place for one.
bool experiment_choose_opponent(Experiment *experiment, const Description *description, Error *err);

// Refuses a given setting that the others leave without effect. `env` is the description's.
bool experiment_check_idle(Experiment *experiment, const Config *env, const Spaces *spaces,
                           Error *err);

// Every setting, resolved: what config.ini holds. `env` is the description's.
void experiment_resolve(Config *out, const Experiment *experiment, const Config *env);
