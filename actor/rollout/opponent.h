// The other player in a game of two agents: a script, or another policy.
#pragma once

#include "actor/rollout/env_runner.h"

// Takes one step, in which `opponent` acts for the agents that were given to it. Every row needs
// its draws. `hidden` is [rows, the opponent's state width], or NULL if the opponent's network is
// the policy's, whose states the runner keeps.
bool opponent_step(EnvRunner *runner, Chooser policy, const Opponent *opponent, float *hidden,
                   Error *err);

// Whether random play shows a game in which one agent's gain is the other's loss. The mean of their
// returns is then the same for every policy.
bool task_is_zero_sum(const Task *task, bool *zero_sum, WatchdogCounter *watchdog_counter,
                      Error *err);
