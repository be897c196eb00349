#pragma once

#include "common/compute/kernel.h"
#include "learner/parts/sums.h"
#include "learner/replay/points.h"

enum { SUM_OF_ADVANTAGES, SUM_OF_TARGETS, SUM_OF_ERRORS, STREAM_SUMS };

typedef struct {
    AdvantageSummary *summary;
    Sums *sums;                              // [streams, STREAM_SUMS]
    const float *advantage, *target, *value; // [points]
    Points points;
    bool normalize;
} AdvantageSum;

HD void advantage_sum_row(const AdvantageSum *k, int stream) {
    const Points *points = &k->points;
    Sums advantages = {0, 0, 0}, targets = advantages, errors = advantages;
    for (int p = points->before[stream].points; p < points->before[stream + 1].points; p++) {
        if (points->outcome[p] == STEP_NONE) continue;
        sums_add(&advantages, k->advantage[p]);
        sums_add(&targets, k->target[p]);
        sums_add(&errors, k->target[p] - k->value[p]);
    }
    Sums *sums = k->sums + (int64_t)stream * STREAM_SUMS;
    sums[SUM_OF_ADVANTAGES] = advantages;
    sums[SUM_OF_TARGETS] = targets;
    sums[SUM_OF_ERRORS] = errors;
}
KERNEL(advantage_sum, AdvantageSum)

// One row.
HD void advantage_summarize_row(const AdvantageSum *k, int row) {
    (void)row;
    int streams = k->points.streams;
    Sums advantages = sums_total(k->sums + SUM_OF_ADVANTAGES, streams, STREAM_SUMS);
    double targets = sums_variance(sums_total(k->sums + SUM_OF_TARGETS, streams, STREAM_SUMS));
    double errors = sums_variance(sums_total(k->sums + SUM_OF_ERRORS, streams, STREAM_SUMS));
    bool normalize = k->normalize && advantages.count > 1;
    double std = sqrt(sums_variance(advantages));
    k->summary->mean = normalize ? (float)sums_mean(advantages) : 0.0f;
    k->summary->scale = normalize ? (float)(1 / (std + NORMALIZE_EPSILON)) : 1.0f;
    k->summary->explained_variance = targets > 1e-20 ? (float)(1 - errors / targets) : 0.0f;
}
KERNEL(advantage_summarize, AdvantageSum)
