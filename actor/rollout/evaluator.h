// An evaluator plays numbered episodes to their ends. An episode's results depend only on the
// policy, the seed, the purpose and its number, so an evaluation can be split in any way.
#pragma once

#include "actor/rollout/env_runner.h"

typedef struct {
    uint64_t seed;
    uint32_t purpose;         // RONDO_VALIDATION or RONDO_TEST
    int first, count;         // episode numbers
    int width;                // the most environments to run at once
    int64_t max_steps;        // an episode that lasts this long is cut
    int state_width;          // policy_state_width
    OpponentKind opponent;    // that of Acting; with one, the evaluation is a match (match.h)
    int opponent_state_width; // of an opponent that is a policy
} EvaluatorSetup;

uint64_t evaluator_episode_seed(const EvaluatorSetup *setup, uint32_t number);

typedef struct Evaluator Evaluator;

Evaluator *evaluator_open(const Task *task, const EvaluatorSetup *setup,
                          WatchdogCounter *watchdog_counter, Error *err);
void evaluator_close(Evaluator *evaluator);

// Takes one step in each open episode, so that the caller can put other work between steps.
bool evaluator_advance(Evaluator *evaluator, const Acting *acting, Error *err);
bool evaluator_finished(const Evaluator *evaluator);
uint32_t evaluator_longest_open(const Evaluator *evaluator); // in steps

// A cut episode has its metrics so far, or NaN; see env_runner_finish.
const float *evaluator_results(const Evaluator *evaluator); // [count, evaluation_width]
