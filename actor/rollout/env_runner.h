// A vector of environments and the Agent that plays them. Shards and evaluators are built on it.
#pragma once

#include <stdatomic.h>

#include "actor/env/task.h"
#include "common/data/match.h"
#include "common/policy/agent.h"

// Counts up on entering and on leaving each call of an environment, so that another thread can see
// one that hangs: the count stays odd. May be NULL wherever it is asked for.
typedef atomic_uint WatchdogCounter;

// Who plays against the policy; see opponent.h. Zeroed, it is nobody.
typedef struct {
    OpponentKind kind;
    Behavior behavior; // of OPPONENT_POLICY
    float epsilon;     // the chance that such a one moves at random instead
} Opponent;

// What a thread needs to step a shard or an evaluator.
typedef struct {
    Behavior behavior;
    WatchdogCounter *watchdog_counter;
    const atomic_bool *stopping; // once set, a segment fails at its next step; may be NULL
    Opponent opponent;
} Acting;

void task_spaces(const Task *task, Spaces *spaces);

// A hash of a short rollout with seeded random actions. Two builds of an environment that differ in
// their arithmetic or their rules give different ones. It is 0 for an unrepeatable environment.
bool task_fingerprint(const Task *task, uint64_t *hash, WatchdogCounter *watchdog_counter,
                      Error *err);

typedef struct {
    uint32_t purpose; // RONDO_TRAINING, RONDO_VALIDATION or RONDO_TEST
    int envs;
    int64_t first_env; // the number by which messages know environment 0
    int state_width;   // policy_state_width of the policy that will play
} EnvRunnerSetup;

typedef struct EnvRunner EnvRunner;

// No episode is open at first. After any failure below, close the env runner.
EnvRunner *env_runner_open(const Task *task, const EnvRunnerSetup *setup,
                           WatchdogCounter *watchdog_counter, Error *err);
void env_runner_close(EnvRunner *runner);

const Spaces *env_runner_spaces(const EnvRunner *runner);

// Names the watchdog counter of the thread that makes the next calls, and the buffer that their
// records are appended to. Either may be NULL.
void env_runner_attach(EnvRunner *runner, WatchdogCounter *watchdog_counter, Buffer *records);

// Marks an environment for reset, with its next episode's number and seed. env_runner_reset then
// resets all that are marked, in one call.
void env_runner_plan(EnvRunner *runner, int env, uint32_t number, uint64_t seed);
bool env_runner_reset(EnvRunner *runner, Error *err);

// Names the seed with which the environment will be planned when its episode next ends, which saves
// Python an exchange. The ended episode cannot be drawn or saved then.
void env_runner_announce_seed(EnvRunner *runner, int env, uint64_t seed);

// Derives from `key` the random bits with which each of the environment's agents samples its next
// action.
void env_runner_set_draws(EnvRunner *runner, int env, uint64_t key);

// Chooses actions, steps the environments and appends the records. With one agent, that is one
// envs.step(). Several act in the order that the environment asks for, until the episode ends or
// one of them would act a second time.
bool env_runner_step(EnvRunner *runner, Chooser chooser, Error *err);

// Gives one agent of a planned or loaded episode to an opponent. That agent makes no records, and
// its return is no part of the episode's. This is not saved with the state.
void env_runner_give_opponent(EnvRunner *runner, int env, int agent);
// As env_runner_step, with `opponent` choosing for those agents. Where both act at once, it is
// first.
bool env_runner_step_against(EnvRunner *runner, Chooser chooser, Chooser opponent, Error *err);

// An environment's present or last episode. Sets of agents have a bit for each.
typedef struct {
    uint64_t due;      // to act next; none if the episode is over
    uint64_t acted;    // have acted in this episode
    uint64_t ended;    // have been terminated or truncated
    uint64_t moved;    // have acted in this step
    uint64_t opposing; // belong to the opponent
    uint32_t number;   // as planned
    uint32_t length;   // in steps, saturating
} Episode;

const Episode *env_runner_episodes(const EnvRunner *runner); // [envs]

uint64_t env_runner_seed(const EnvRunner *runner, int env); // as planned; unknown after loading

// So far: the mean over the agents that have acted, or 0 if none has. Against an opponent, it is
// the mean over the other agents.
double env_runner_return(const EnvRunner *runner, int env);
double env_runner_agent_return(const EnvRunner *runner, int env, int agent);

void *env_runner_vector(const EnvRunner *runner); // of task_player, for drawing

// Closes an episode, whether or not it is over, and fills `results` [episode_width]. Its return is
// the mean over the agents that acted. One that is cut has its metrics so far, or NaN where the
// environment cannot say. At an ending, metrics that it has not written are 0.
bool env_runner_finish(EnvRunner *runner, float *results, int env, Error *err);

// Between two steps of a training vector with a recurrent policy: sets hidden[rows, state_width] to
// the states that each agent's next transition starts from, as a segment holds them.
void env_runner_copy_hidden(const EnvRunner *runner, float *hidden);

// The state between two steps of a training vector whose episodes are all open.
bool env_runner_save(EnvRunner *runner, Buffer *out, Error *err);
int64_t env_runner_state_bytes(const Task *task, int envs); // at most, without policy_state_bytes

// Loads into a new env runner. If it sets *lost, no episode is open, and only their numbers are
// known.
bool env_runner_load(EnvRunner *runner, bool *lost, const void *state, size_t bytes, Error *err);
