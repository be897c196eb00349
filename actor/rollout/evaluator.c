#include "actor/rollout/evaluator.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "actor/env/python/python.h"
#include "actor/rollout/opponent.h"
#include "common/base/arena.h"
#include "common/base/host.h"
#include "common/base/memory.h"
#include "common/base/rng.h"
#include "common/data/segment.h"

struct Evaluator {
    EvaluatorSetup setup;
    EnvRunner *runner;
    Arena *arena;
    float *results; // [count, result_width]
    size_t result_width;
    int *open; // [open_count]  the environments with an episode under way
    int open_count, begun;
    int64_t steps;
    float *opponent_hidden; // [environments, SIDES, opponent_state_width], or NULL
};

uint64_t evaluator_episode_seed(const EvaluatorSetup *setup, uint32_t number) {
    RngPurpose purpose = setup->purpose == RONDO_TEST ? RNG_TEST_EPISODE : RNG_VALIDATION_EPISODE;
    return rng_bits(setup->seed, purpose, number, 0);
}

static void plan_next_episode(Evaluator *evaluator, int env) {
    uint32_t number = (uint32_t)evaluator->setup.first + (uint32_t)evaluator->begun++;
    env_runner_plan(evaluator->runner, env, number,
                    evaluator_episode_seed(&evaluator->setup, number));
    if (evaluator->setup.opponent == OPPONENT_SELF) return;
    env_runner_give_opponent(evaluator->runner, env, 1 - side_in_episode(number));
    size_t floats = SIDES * (size_t)evaluator->setup.opponent_state_width;
    if (floats)
        memset(evaluator->opponent_hidden + (size_t)env * floats, 0, floats * sizeof(float));
}

static bool check_setup(const EvaluatorSetup *setup, Error *err) {
    if (setup->purpose != RONDO_VALIDATION && setup->purpose != RONDO_TEST)
        return bad_input(err, "%u is not the purpose of an evaluation", setup->purpose);
    if (setup->first < 0 || setup->count < 0 || setup->width < 1 || setup->max_steps < 1)
        return bad_input(
            err,
            "no evaluation plays %d episodes from number %d, %d at once, for up to %" PRId64
            " steps",
            setup->count, setup->first, setup->width, setup->max_steps);
    return true;
}

static bool begin(Evaluator *evaluator, const Task *task, WatchdogCounter *watchdog_counter,
                  Error *err) {
    const EvaluatorSetup *setup = &evaluator->setup;
    int widest = MIN(setup->width, RECORD_MAX_STREAMS / (int)task->spec.agents);
    PythonTraits python = python_traits(task);
    if (python.one_copy || python.isolated || python.serial || python.vector_width) widest = 1;
    evaluator->open_count = MIN(widest, setup->count);
    EnvRunnerSetup vector = {.purpose = setup->purpose,
                             .envs = MAX(evaluator->open_count, 1),
                             .state_width = setup->state_width};
    evaluator->runner = env_runner_open(task, &vector, watchdog_counter, err);
    if (!evaluator->runner) return false;

    evaluator->result_width =
        (size_t)evaluation_width(env_runner_spaces(evaluator->runner), setup->opponent);
    Arena *arena = evaluator->arena = arena_new(host_allocator, host_memory_available());
    evaluator->results =
        arena_take(arena, (size_t)setup->count, evaluator->result_width * sizeof(float));
    evaluator->open = ARENA_ARRAY(arena, int, evaluator->open_count);
    if (setup->opponent_state_width)
        evaluator->opponent_hidden =
            arena_take(arena, SIDES * (size_t)vector.envs,
                       (size_t)setup->opponent_state_width * sizeof(float));
    if (!arena_ok(arena))
        return failure(err, "the results of %d episodes need more memory than is free",
                       setup->count);

    for (int env = 0; env < evaluator->open_count; env++) {
        evaluator->open[env] = env;
        plan_next_episode(evaluator, env);
    }
    return env_runner_reset(evaluator->runner, err);
}

Evaluator *evaluator_open(const Task *task, const EvaluatorSetup *setup,
                          WatchdogCounter *watchdog_counter, Error *err) {
    if (!check_setup(setup, err)) return NULL;
    Evaluator *evaluator = NEW(Evaluator);
    evaluator->setup = *setup;
    evaluator->setup.max_steps = MIN(setup->max_steps, UINT32_MAX); // where lengths saturate
    if (begin(evaluator, task, watchdog_counter, err)) return evaluator;
    evaluator_close(evaluator);
    return NULL;
}

void evaluator_close(Evaluator *evaluator) {
    if (!evaluator) return;
    env_runner_close(evaluator->runner);
    arena_free(evaluator->arena);
    free(evaluator);
}

// Exploration noise is keyed by the episode, and not by the environment that plays it.
static void set_draws(Evaluator *evaluator) {
    const Episode *episodes = env_runner_episodes(evaluator->runner);
    for (int i = 0; i < evaluator->open_count; i++) {
        const Episode *episode = &episodes[evaluator->open[i]];
        uint64_t seed = evaluator_episode_seed(&evaluator->setup, episode->number);
        env_runner_set_draws(evaluator->runner, evaluator->open[i],
                             rng_bits(seed, RNG_EXPLORE, 0, episode->length));
    }
}

static float outcome_of(const EnvRunner *runner, int env) {
    int side = side_in_episode(env_runner_episodes(runner)[env].number);
    double own = env_runner_agent_return(runner, env, side);
    double other = env_runner_agent_return(runner, env, 1 - side);
    return (float)((own > other) - (own < other));
}

static bool replace_finished_episodes(Evaluator *evaluator, Error *err) {
    const Episode *episodes = env_runner_episodes(evaluator->runner);
    int still_open = 0;
    for (int i = 0; i < evaluator->open_count; i++) {
        int env = evaluator->open[i];
        if (!episodes[env].due || episodes[env].length >= evaluator->setup.max_steps) {
            size_t index = episodes[env].number - (uint32_t)evaluator->setup.first;
            float *results = evaluator->results + index * evaluator->result_width;
            if (!env_runner_finish(evaluator->runner, results, env, err)) return false;
            if (episodes[env].opposing)
                results[evaluator->result_width - 1] = outcome_of(evaluator->runner, env);
            if (evaluator->begun == evaluator->setup.count) continue;
            plan_next_episode(evaluator, env);
        }
        evaluator->open[still_open++] = env;
    }
    evaluator->open_count = still_open;
    return env_runner_reset(evaluator->runner, err);
}

bool evaluator_advance(Evaluator *evaluator, const Acting *acting, Error *err) {
    env_runner_attach(evaluator->runner, acting->watchdog_counter, NULL);
    CHECK(acting->opponent.kind == evaluator->setup.opponent);
    if (acting->behavior.exploration || acting->opponent.kind != OPPONENT_SELF)
        set_draws(evaluator);
    evaluator->steps++;
    return (opponent_step(evaluator->runner, chooser_of(&acting->behavior), &acting->opponent,
                          evaluator->opponent_hidden, err) &&
            replace_finished_episodes(evaluator, err)) ||
           failure_in(err, "the evaluation's step %" PRId64, evaluator->steps);
}

bool evaluator_finished(const Evaluator *evaluator) { return evaluator->open_count == 0; }

uint32_t evaluator_longest_open(const Evaluator *evaluator) {
    const Episode *episodes = env_runner_episodes(evaluator->runner);
    uint32_t longest = 0;
    for (int i = 0; i < evaluator->open_count; i++)
        longest = MAX(longest, episodes[evaluator->open[i]].length);
    return longest;
}

const float *evaluator_results(const Evaluator *evaluator) { return evaluator->results; }
