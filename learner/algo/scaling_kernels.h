#pragma once

#include "common/compute/kernel.h"
#include "learner/algo/sums.h"
#include "learner/replay/points.h"

#define SCALING_EPSILON 1e-8
#define REWARD_LIMIT 10.0f

// Gives new values, summed as differences from *mean, their `share` of the running statistics.
// *scale is 1 / sqrt(variance + epsilon), and has no say when the share is 1.
HD void blend_statistics(float *mean, float *scale, Sums fresh, double share) {
    if (fresh.count == 0) return;
    double shift = sums_mean(fresh), kept = 0;
    if (share < 1) kept = (1 - share) * (1 / ((double)*scale * *scale) + share * shift * shift);
    *mean = (float)(*mean + share * shift);
    *scale = (float)(1 / sqrt(kept + share * (sums_variance(fresh) + SCALING_EPSILON)));
}

enum { OBSERVATION_PARTS = 16 };

typedef struct {
    Sums *sums;       // [OBSERVATION_PARTS, size]
    const float *obs; // [rows, size]  of the points from `first` on
    const float *mean;
    const PointCount *total;
    int first, rows, size;
} ObservationSum;

HD void observation_sum_cell(const ObservationSum *k, int part, int i) {
    const Sums none = {0, 0, 0};
    Sums *slot = &k->sums[(int64_t)part * k->size + i], sums = k->first == 0 ? none : *slot;
    int end = MIN(k->rows * (part + 1) / OBSERVATION_PARTS, k->total->points - k->first);
    for (int64_t row = k->rows * part / OBSERVATION_PARTS; row < end; row++)
        sums_add(&sums, (double)k->obs[row * k->size + i] - k->mean[i]);
    *slot = sums;
}
GRID_KERNEL(observation_sum, ObservationSum)

typedef struct {
    float *mean, *scale; // [size]
    const Sums *sums;    // [parts, size]
    int parts, size;
    double share;
} StatisticsBlend;

HD void statistics_blend_row(const StatisticsBlend *k, int i) {
    blend_statistics(&k->mean[i], &k->scale[i], sums_total(k->sums + i, k->parts, k->size),
                     k->share);
}
KERNEL(statistics_blend, StatisticsBlend)

typedef struct {
    Sums *sums;     // [streams]
    float *running; // [streams]
    const float *mean;
    Points points;
    float gamma;
} ReturnSum;

HD void return_sum_row(const ReturnSum *k, int stream) {
    const Points *points = &k->points;
    Sums sums = {0, 0, 0};
    float running = k->running[stream];
    for (int p = points->before[stream].points; p < points->before[stream + 1].points; p++) {
        if (points->outcome[p] == STEP_NONE) continue;
        running = fmaf(k->gamma, running, points->reward[p]);
        sums_add(&sums, (double)running - *k->mean);
        if (points->outcome[p] != STEP_GOES_ON) running = 0.0f;
    }
    k->running[stream] = running;
    k->sums[stream] = sums;
}
KERNEL(return_sum, ReturnSum)

typedef struct {
    Points points;
    const float *normalizing_scale; // or NULL
    float scale;
} RewardScale;

HD void reward_scale_row(const RewardScale *k, int stream) {
    const Points *points = &k->points;
    float normalizing = k->normalizing_scale ? *k->normalizing_scale : 1.0f;
    float limit = k->normalizing_scale ? REWARD_LIMIT : INFINITY;
    for (int p = points->before[stream].points, end = points->before[stream + 1].points; p < end;
         p++)
        points->reward[p] = k->scale * fmath_clamp(normalizing * points->reward[p], -limit, limit);
}
KERNEL(reward_scale, RewardScale)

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
    double deviation = sqrt(sums_variance(advantages));
    k->summary->mean = normalize ? (float)sums_mean(advantages) : 0.0f;
    k->summary->scale = normalize ? (float)(1 / (deviation + SCALING_EPSILON)) : 1.0f;
    k->summary->explained_variance = targets > 1e-20 ? (float)(1 - errors / targets) : 0.0f;
}
KERNEL(advantage_summarize, AdvantageSum)
