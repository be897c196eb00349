#include "tools/jobs/seed_scores.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "common/base/json.h"
#include "tools/stats/stats.h"

// Of the last object in a file of them, or NaN.
static double last_number(const char *run, const char *name, const char *key) {
    FILE *file = fopen(path_join(run, name).text, "re");
    double value = NAN;
    for (json_t *line; file && (line = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL));) {
        const json_t *number = json_object_get(line, key);
        value = json_is_number(number) ? json_number_value(number) : NAN;
        json_decref(line);
    }
    if (file) (void)fclose(file);
    return value;
}

static void print_estimate(const char *name, Estimate estimate) {
    if (isnan(estimate.value))
        printf("%-10s unknown, since a seed diverged\n", name);
    else if (isnan(estimate.low) || isnan(estimate.high))
        printf("%-10s %.5g\n", name, estimate.value);
    else
        printf("%-10s %.5g (95%% interval %.5g to %.5g)\n", name, estimate.value, estimate.low,
               estimate.high);
}

// The last evaluation, since the best of several is also the luckiest.
void seed_scores_print(const SeedGroup *group, const char *directory, const JobResult *results) {
    double scores[GROUP_MAX_SEEDS];
    bool evaluated = false;
    for (int i = 0; i < group->count; i++) {
        Path run = group_seed_directory(directory, group->seeds[i]);
        scores[i] = last_number(run.text, "evaluations.jsonl", "mean_return");
        evaluated |= !isnan(scores[i]);
    }
    printf("mean return %s\n",
           evaluated ? "in the last evaluation" : "of the last 100 training episodes");
    int count = 0;
    for (int i = 0; i < group->count; i++) {
        Path run = group_seed_directory(directory, group->seeds[i]);
        double score = evaluated ? scores[i] : last_number(run.text, "summary.json", "return_mean");
        printf("seed %-5" PRId64 " ", group->seeds[i]);
        if (results[i].ending == JOB_DIVERGED) {
            printf("diverged\n");
            scores[count++] = NAN;
        } else if (results[i].ending != JOB_FINISHED || isnan(score)) {
            printf("%s; left out\n",
                   results[i].ending == JOB_FINISHED ? "no episode ended" : "failed");
        } else {
            printf("%.5g\n", score);
            scores[count++] = score;
        }
    }
    if (count > 1) {
        SeedSummary summary = stats_summarize(scores, count, STATS_RESAMPLES);
        print_estimate("mean", summary.mean);
        print_estimate("IQM", summary.iqm);
    }
    (void)fflush(stdout); // before any error; main checks the stream
}
