#include "tools/sweep/scoring.h"

#include <math.h>
#include <stdlib.h>

#include "common/base/memory.h"
#include "tools/stats/ranks.h"

double run_score(const TrialRun *run, bool whole_curve) {
    double sum = 0;
    int count = 0;
    for (int i = 0; i < run->count; i++) {
        if (!whole_curve && 4 * run->curve[i].steps <= 3 * run->curve[run->count - 1].steps)
            continue;
        sum += run->curve[i].mean_return;
        count++;
    }
    return count ? sum / count : NAN;
}

// The variant's finished runs among the first trials. The caller frees the array.
static const TrialRun **finished_runs(int *count, const Sweep *sweep, int trials, int variant) {
    const TrialRun **runs = NEW_ARRAY(const TrialRun *, trials * sweep->definition.repeats + 1);
    *count = 0;
    for (int t = 0; t < trials; t++)
        for (int r = variant; r < sweep->trials[t].run_count; r += sweep->definition.variant_count)
            if (sweep->trials[t].runs[r].ending == ENDED_FINISHED)
                runs[(*count)++] = &sweep->trials[t].runs[r];
    return runs;
}

static int count_below(const double *sorted, int count, double limit) {
    int low = 0;
    for (int high = count; low < high;) {
        int middle = (low + high) / 2;
        if (sorted[middle] < limit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// A tie counts half.
static double share_beaten(const double *sorted, int count, double score) {
    if (isnan(score)) return NAN;
    if (count == 0) return 0;
    return (count_below(sorted, count, score) +
            count_below(sorted, count, nextafter(score, INFINITY))) /
           (2.0 * count);
}

static void add_variant_scores(double *sums, const Sweep *sweep, int trials, int variant) {
    int count, variants = sweep->definition.variant_count;
    const TrialRun **runs = finished_runs(&count, sweep, trials, variant);
    double *scores = NEW_ARRAY(double, count + 1);
    for (int i = 0; i < count; i++) scores[i] = runs[i]->score;
    double *sorted = count ? scores_sorted(scores, count) : NULL;
    for (int t = 0; t < trials; t++)
        for (int r = variant; r < sweep->trials[t].run_count; r += variants) {
            double score = sweep->trials[t].runs[r].score;
            sums[t] += variants > 1 ? share_beaten(sorted, count, score) : score;
        }
    free(sorted);
    free(scores);
    free(runs);
}

static double *trial_scores(const Sweep *sweep, int count) {
    double *scores = NEW_ARRAY(double, count + 1);
    for (int v = 0; v < sweep->definition.variant_count; v++)
        add_variant_scores(scores, sweep, count, v);
    for (int t = 0; t < count; t++) scores[t] /= sweep->trials[t].run_count;
    return scores;
}

void sweep_update_scores(Sweep *sweep) {
    double *scores = trial_scores(sweep, sweep->count);
    for (int t = 0; t < sweep->count; t++) sweep->trials[t].score = scores[t];
    free(scores);
}

// Compared in order, with the higher first.
typedef struct {
    double keys[4];
    int trial;
} Standing;

static int compare_standings(const void *first, const void *second) {
    const Standing *a = first, *b = second;
    for (int i = 0; i < COUNT_OF(a->keys); i++)
        if (a->keys[i] != b->keys[i]) return a->keys[i] > b->keys[i] ? -1 : 1;
    return a->trial - b->trial;
}

static Standing standing_of(const Trial *trial, int number, double score) {
    const TrialRun *last = &trial->runs[trial->run_count - 1];
    if (trial->ending == ENDED_FINISHED) return (Standing){{2, score}, number};
    if (trial->ending != ENDED_STOPPED) return (Standing){{0}, number};
    return (Standing){{1, trial->run_count, (double)last->curve[last->count - 1].steps, score},
                      number};
}

int *sweep_ranking(const Sweep *sweep, int count) {
    double *scores = trial_scores(sweep, count);
    Standing *standings = NEW_ARRAY(Standing, count + 1);
    for (int t = 0; t < count; t++) standings[t] = standing_of(&sweep->trials[t], t, scores[t]);
    qsort(standings, (size_t)count, sizeof *standings, compare_standings);
    int *ranking = NEW_ARRAY(int, count + 1);
    for (int t = 0; t < count; t++) ranking[t] = standings[t].trial;
    free(standings);
    free(scores);
    return ranking;
}

double stopping_bar(const Sweep *sweep, int visible, int variant, int64_t steps, int64_t total) {
    const SweepDefinition *definition = &sweep->definition;
    if (!definition->stops_early || 3 * steps < total || steps >= total) return -INFINITY;
    int finished, count = 0;
    const TrialRun **runs = finished_runs(&finished, sweep, visible, variant);
    double *returns = NEW_ARRAY(double, finished + 1), bar = -INFINITY;
    for (int i = 0; i < finished; i++) {
        int reached = 0;
        while (reached < runs[i]->count && runs[i]->curve[reached].steps <= steps) reached++;
        if (reached) returns[count++] = runs[i]->curve[reached - 1].mean_return;
    }
    if (count >= STOPPING_MIN_RUNS) {
        // The median, if a trial is one run. Any of several can stop it, so each gets a lower bar.
        double *sorted = scores_sorted(returns, count);
        bar = sorted[(count - 1) / (2 * definition->variant_count * definition->repeats)];
        free(sorted);
    }
    free(returns);
    free(runs);
    return bar;
}
