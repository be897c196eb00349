#include "tools/eval/scores.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "actor/env/python/python.h"
#include "actor/rollout/evaluator.h"
#include "common/base/memory.h"
#include "common/config/env_paths.h"
#include "learner/settings/experiment.h"

enum { EVAL_ENVS = 64 };
enum { LONG_EPISODE = 30000 }; // past the end of any Atari game

// One thread's share of the episodes.
typedef struct {
    const Trained *trained;
    EvaluatorSetup setup;
    const ScoreSetup *whole;
    float *results; // [setup.count, width]
    size_t width;
    atomic_bool *warned; // NULL if long episodes need no warning
    bool refuses_long;
    pthread_t thread;
    bool started, ok;
    Error err;
} Share;

static void warn_of_long_episode(const Share *share, const Evaluator *evaluator) {
    if (!share->warned || evaluator_longest_open(evaluator) != LONG_EPISODE ||
        atomic_exchange(share->warned, true))
        return;
    fprintf(stderr,
            "rondo: an episode has lasted %d steps, and may go on to %" PRId64
            "; if the environment has no time limit, give it one, or lower --max-steps\n",
            LONG_EPISODE, share->setup.max_steps);
}

static bool play(Share *share, Evaluator *evaluator, const Acting *acting) {
    while (!evaluator_finished(evaluator)) {
        if (!evaluator_advance(evaluator, acting, &share->err)) return false;
        if (share->refuses_long && evaluator_longest_open(evaluator) == EVAL_USUAL_MAX_STEPS)
            return bad_input(&share->err,
                             "an episode has lasted %d steps, and the environment has no time "
                             "limit; say where to cut one with --max-steps",
                             EVAL_USUAL_MAX_STEPS);
        warn_of_long_episode(share, evaluator);
    }
    memcpy(share->results, evaluator_results(evaluator),
           (size_t)share->setup.count * share->width * sizeof(float));
    return true;
}

static bool prepare_opponent(Opponent *opponent, Share *share) {
    const ScoreSetup *whole = share->whole;
    opponent->kind = share->setup.opponent = whole->opponent;
    if (opponent->kind != OPPONENT_POLICY) return true;
    if (!trained_behavior(&opponent->behavior, whole->rival, &share->err)) return false;
    opponent->behavior.exploration = whole->rival_sampling;
    share->setup.opponent_state_width = policy_state_width(&whole->rival->policy.spec);
    return true;
}

static void *play_share(void *argument) {
    Share *share = argument;
    Acting acting = {0};
    if (!trained_behavior(&acting.behavior, share->trained, &share->err)) return NULL;
    acting.behavior.exploration = share->whole->sampling;
    Evaluator *evaluator =
        prepare_opponent(&acting.opponent, share)
            ? evaluator_open(share->trained->task, &share->setup, NULL, &share->err)
            : NULL;
    share->ok = evaluator && play(share, evaluator, &acting);
    evaluator_close(evaluator);
    policy_free(acting.behavior.policy);
    policy_free(acting.opponent.behavior.policy);
    return NULL;
}

// The caller plays the first share, and any that no thread could be started for.
static bool play_shares(Share *shares, int count, Error *err) {
    for (int i = 1; i < count; i++)
        shares[i].started = pthread_create(&shares[i].thread, NULL, play_share, &shares[i]) == 0;
    bool ok = true;
    for (int i = 0; i < count; i++) {
        if (shares[i].started)
            CHECK(pthread_join(shares[i].thread, NULL) == 0);
        else
            play_share(&shares[i]);
        if (ok && !shares[i].ok) *err = shares[i].err;
        ok = ok && shares[i].ok;
    }
    return ok;
}

// Two greedy policies repeat one game on each side, unless the game has chance of its own.
static bool games_repeat(const float *results, const ScoreSetup *setup, int width) {
    size_t rest = (size_t)(setup->episodes - SIDES) * (size_t)width * sizeof(float);
    return setup->opponent == OPPONENT_POLICY && !setup->sampling && setup->episodes > SIDES &&
           memcmp(results, results + (ptrdiff_t)SIDES * width, rest) == 0;
}

static void add_sides(Scores *scores, const float *results, const ScoreSetup *setup, int width) {
    for (int side = 0; side < SIDES; side++)
        scores->sides[side] = side_results(side, results, setup->episodes, width);
    if (!games_repeat(results, setup, width)) return;
    scores->std = scores->standard_error = NAN;
    fputs("rondo: both policies are greedy, and all games of a side ended alike; --sample varies "
          "them\n",
          stderr);
}

bool scores_measure(Scores *scores, const Trained *trained, const ScoreSetup *setup, Error *err) {
    Spaces spaces;
    task_spaces(trained->task, &spaces);
    int width = evaluation_width(&spaces, setup->opponent);
    bool is_match = setup->opponent != OPPONENT_SELF;
    PythonTraits python = python_traits(trained->task);
    int count = python.one_copy || python.serial ? 1 : MIN(setup->threads, setup->episodes);
    float *results = NEW_ARRAY(float, (size_t)setup->episodes *(size_t)width);
    Share *shares = NEW_ARRAY(Share, count);
    bool refuses_long =
        python.endless && !setup->cut_is_chosen; // noticed soonest with one environment
    atomic_bool warned = false;
    bool slow = env_name_is_python(trained->task->env->name); // the cut could be hours away
    for (int i = 0; i < count; i++) {
        int first = (int)((int64_t)setup->episodes * i / count);
        int end = (int)((int64_t)setup->episodes * (i + 1) / count);
        shares[i] = (Share){
            .trained = trained,
            .setup = {setup->seed, RONDO_TEST, first, end - first, refuses_long ? 1 : EVAL_ENVS,
                      setup->max_steps, .state_width = policy_state_width(&trained->policy.spec)},
            .whole = setup,
            .results = results + (size_t)first * (size_t)width,
            .width = (size_t)width,
            .warned = slow ? &warned : NULL,
            .refuses_long = refuses_long,
        };
    }
    bool ok = play_shares(shares, count, err);
    if (ok) *scores = scores_of(results, setup->episodes, width, setup->max_steps);
    if (ok && setup->results)
        buffer_add(setup->results, results,
                   (size_t)setup->episodes * (size_t)width * sizeof(float));
    if (ok && is_match) add_sides(scores, results, setup, width);
    if (ok && !is_match && python.seedless && !setup->sampling && setup->episodes > 1 &&
        scores->min == scores->max) {
        scores->std = scores->standard_error = NAN; // as for a single episode
        fprintf(stderr,
                "rondo: the environment ignores its seed, so these are %d times the same episode\n",
                setup->episodes);
    }
    free(shares);
    free(results);
    return ok;
}

Scores scores_of(const float *results, int count, int width, int64_t max_steps) {
    Scores scores = {.min = INFINITY, .max = -INFINITY};
    const float *end = results + (size_t)count * (size_t)width;
    for (const float *episode = results; episode < end; episode += width) {
        scores.min = fmin(scores.min, episode[EPISODE_RETURN]);
        scores.max = fmax(scores.max, episode[EPISODE_RETURN]);
        scores.cut_episodes += episode[EPISODE_LENGTH] >= (float)max_steps;
    }
    for (int i = 0; i < MIN(width, COUNT_OF(scores.means)); i++)
        scores.means[i] = episodes_mean(results, count, width, i);

    double squares = 0;
    for (const float *episode = results; episode < end; episode += width) {
        double distance = episode[EPISODE_RETURN] - scores.means[EPISODE_RETURN];
        squares += distance * distance;
    }
    scores.std = count > 1 ? sqrt(squares / (count - 1)) : NAN;
    scores.standard_error = scores.std / sqrt(count);
    return scores;
}
