// Groups of seeds, scored and set against each other.
#pragma once

#include "tools/compare/seed_curves.h"
#include "tools/stats/stats.h"

enum { COMPARE_MAX_GROUPS = 2 * CHART_COLORS, COMPARE_MAX_RUNS = 1000 };

typedef struct {
    char metric[CONFIG_KEY_SIZE]; // see seed_curve_read
    bool minimize;
    bool average; // a seed's score is the mean of its values, and not the last
    double steps; // later values do not count; 0 for no limit
} ScoreRule;

typedef struct {
    const RunGroup *group;
    SeedCurve *curves;
    double *scores;        // NaN for a seed that diverged
    double steps, seconds; // at which the seeds were scored, on average
    SeedSummary summary;
    MeanCurve means[CURVE_AXES];
} ScoredGroup;

typedef struct {
    int first, second;
    SeedComparison result;
    char conclusion[256]; // a sentence that calls the groups A, B, ...
} GroupPair;

// Set the rule and add the runs; the rest starts as zero.
typedef struct {
    ScoreRule rule;
    RunGroups runs;
    char score[256]; // the rule in words
    json_t *differences;
    ScoredGroup *groups; // as many as runs.count
    GroupPair *pairs;
    int pair_count;
} Comparison;

// Refuses groups whose scores have nothing in common, and adds a note for each lesser difference.
bool comparison_make(Comparison *comparison, Error *err);
void comparison_free(Comparison *comparison);

void comparison_write_text(Buffer *out, const Comparison *comparison);
void comparison_write_json(Buffer *out, const Comparison *comparison);
void comparison_write_csv(Buffer *out, const Comparison *comparison);
void comparison_write_svg(Buffer *out, const Comparison *comparison);
void comparison_write_html(Buffer *out, const Comparison *comparison);

// The mean curves. Single seeds are drawn too where no band stands for them.
Chart comparison_chart(const Comparison *comparison, CurveAxis axis);
