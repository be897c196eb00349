// `rondo walk-forward`: trains a policy for each fold and seed, and plays them in turn. Its
// directory holds walk-forward.json, fold-N/seed-S.safetensors, and the results.
#pragma once

#include <jansson.h>

#include "actor/env/task.h"
#include "common/config/options.h"
#include "learner/run/run_dir.h"
#include "learner/settings/request.h"
#include "tools/envs/trading/trading_backtest.h"
#include "tools/envs/trading/walk/schedule.h"

#define WALK_DEFINITION "walk-forward.json"
#define WALK_TRAININGS "unfinished-runs"

enum { WALK_MAX_SEEDS = 100 };

typedef struct {
    const Arguments *arguments;
    Request request; // with its paths resolved
    DataFiles data;
    RunDir dir;
    json_t *stored; // the definition that the directory had, or NULL

    int64_t first_seed;
    int seeds;
    uint32_t symbols;
    json_t *symbol_names;
    WalkTimeline timeline; // of all the symbols
    FoldSchedule schedule;
    Fold folds[WALK_MAX_FOLDS];
    int fold_count;
    uint64_t present[WALK_MAX_FOLDS]; // a bit for each symbol that has candles in the fold
    json_t *hashes; // for each fold, of the candles that it trains and validates on
} WalkForward;

// walk_plan.c: reads the command line and the data, and checks them against the directory's folds.
bool walk_plan(WalkForward *walk, Error *err);
// What makes a training that fold's.
void walk_fold_settings(Config *settings, const WalkForward *walk, int fold);
Task *walk_open_fold(const WalkForward *walk, int fold, Error *err);

// walk_definition.c. Reading locks a directory that exists, and takes from its definition what the
// command line leaves out. The checks pass if it has none.
bool walk_read_directory(WalkForward *walk, Error *err);
bool walk_check_same_settings(const WalkForward *walk, Error *err);
bool walk_check_same_past(const WalkForward *walk, Error *err);
bool walk_write_definition(const WalkForward *walk, Error *err);

// walk_train.c: trains the policies that are missing. Seeds count from 0 here.
bool walk_train(const WalkForward *walk, Error *err);
Path walk_policy(const WalkForward *walk, int fold, int seed); // within the directory
bool walk_has_policy(const WalkForward *walk, int fold, int seed);
bool walk_diverged(const WalkForward *walk, int fold, int seed); // it may still have a policy

// walk_play.c. An account is a seed's, or after the last seed that of buying and holding.
typedef struct {
    Backtest *each;   // [seeds + 1, symbols]
    Backtest *wholes; // [seeds + 1]  with equal money in each symbol
    double *trades;   // [folds]  the seeds' mean
} WalkAccounts;

// Free the accounts whether or not this succeeds.
bool walk_play(WalkAccounts *accounts, const WalkForward *walk, Error *err);
void walk_accounts_free(WalkAccounts *accounts, const WalkForward *walk);
// The mean of the log returns of `count` accounts, `stride` apart, after a number of steps.
double mean_log_return(const Backtest *tests, int count, size_t stride, size_t steps);

// walk_result.c: what result.json holds.
json_t *walk_result(const WalkForward *walk, const WalkAccounts *accounts);

// walk_report.c
void walk_print(Buffer *out, const json_t *result);
bool walk_write_results(const WalkForward *walk, const WalkAccounts *accounts, json_t *result,
                        Error *err);
