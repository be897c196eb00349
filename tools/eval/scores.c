#include "tools/eval/scores.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "actor/trial.h"
#include "common/base/env_paths.h"
#include "common/base/memory.h"
#include "common/compute/cpu/cpu.h"

enum { TRIAL_WIDTH = 64 };
enum { LONG_EPISODE = 30000 }; // past the end of any Atari game

// One thread's share of the episodes.
typedef struct {
    const Trained *trained;
    TrialSetup setup;
    Isa isa;
    float *results; // [setup.count, width]
    size_t width;
    atomic_bool *warned; // NULL if long episodes need no warning
    pthread_t thread;
    bool started, ok;
    Error err;
} Share;

static void warn_of_long_episode(const Share *share, const Trial *trial) {
    if (!share->warned || trial_longest_open(trial) != LONG_EPISODE ||
        atomic_exchange(share->warned, true))
        return;
    fprintf(stderr,
            "rondo: an episode has lasted %d steps, and may go on to %" PRId64
            "; if the environment has no time limit, give it one, or lower --max-steps\n",
            LONG_EPISODE, share->setup.max_steps);
}

static bool play(Share *share, Trial *trial, Policy *policy) {
    Acting acting = {.policy = policy, .weights = share->trained->policy.weights};
    while (!trial_finished(trial)) {
        if (!trial_advance(trial, &acting, &share->err)) return false;
        warn_of_long_episode(share, trial);
    }
    memcpy(share->results, trial_results(trial),
           (size_t)share->setup.count * share->width * sizeof(float));
    return true;
}

static void *play_share(void *argument) {
    Share *share = argument;
    Policy *policy = policy_new(&share->trained->policy.spec, share->isa, &share->err);
    if (!policy) return NULL;
    Trial *trial = trial_open(share->trained->task, &share->setup, NULL, &share->err);
    share->ok = trial && play(share, trial, policy);
    trial_close(trial);
    policy_free(policy);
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

bool scores_measure(Scores *scores, const Trained *trained, const ScoreSetup *setup, Error *err) {
    Isa isa;
    if (!cpu_choose_isa(&isa, err)) return false;
    int width = EPISODE_FIGURES + (int)trained->task->spec.figure_count;
    int count = MIN(setup->threads, setup->episodes);
    float *results = NEW_ARRAY(float, (size_t)setup->episodes *(size_t)width);
    Share *shares = NEW_ARRAY(Share, count);
    atomic_bool warned = false;
    bool slow = env_name_is_python(trained->task->env->name); // the cut could be hours away
    for (int i = 0; i < count; i++) {
        int first = (int)((int64_t)setup->episodes * i / count);
        int end = (int)((int64_t)setup->episodes * (i + 1) / count);
        shares[i] = (Share){
            .trained = trained,
            .setup = {setup->seed, RONDO_TEST, first, end - first, TRIAL_WIDTH, setup->max_steps},
            .isa = isa,
            .results = results + (size_t)first * (size_t)width,
            .width = (size_t)width,
            .warned = slow ? &warned : NULL,
        };
    }
    bool ok = play_shares(shares, count, err);
    if (ok) *scores = scores_of(results, setup->episodes, width, setup->max_steps);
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
    for (int i = 0; i < width; i++) scores.means[i] = episodes_mean(results, count, width, i);

    double squares = 0;
    for (const float *episode = results; episode < end; episode += width) {
        double distance = episode[EPISODE_RETURN] - scores.means[EPISODE_RETURN];
        squares += distance * distance;
    }
    scores.deviation = sqrt(squares / MAX(count - 1, 1));
    scores.standard_error = scores.deviation / sqrt(count);
    return scores;
}
