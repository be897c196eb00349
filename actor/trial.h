// A trial plays numbered episodes to their ends. An episode's results depend only on the policy,
// the seed, the purpose and its number, so an evaluation can be split in any way.
#pragma once

#include "actor/stepper.h"

typedef struct {
    uint64_t seed;
    uint32_t purpose;  // RONDO_VALIDATION or RONDO_TEST
    int first, count;  // episode numbers
    int width;         // the most environments to run at once
    int64_t max_steps; // an episode that lasts this long is cut
} TrialSetup;

uint64_t trial_episode_seed(const TrialSetup *setup, uint32_t number);

typedef struct Trial Trial;

Trial *trial_open(const Task *task, const TrialSetup *setup, Pulse *pulse, Error *err);
void trial_close(Trial *trial);

// Takes one step in each open episode, so that the caller can put other work between steps.
bool trial_advance(Trial *trial, const Acting *acting, Error *err);
bool trial_finished(const Trial *trial);
uint32_t trial_longest_open(const Trial *trial); // in steps

// An episode that was cut has 0 for each figure that its environment writes only at the end.
const float *trial_results(const Trial *trial); // [count, episode_width]
