#pragma once

#include "common/compute/kernel.h"
#include "learner/parts/sums.h"
#include "learner/replay/points.h"

#define REWARD_LIMIT 10.0f

// Merges new values, summed as differences from *mean, into a running mean and variance with this
// weight (Chan et al., 1979). *scale is 1 / sqrt(variance + epsilon), and is unread if weight is 1.
HD void blend_statistics(float *mean, float *scale, Sums fresh, double weight) {
    if (fresh.count == 0) return;
    double shift = sums_mean(fresh), kept = 0;
    if (weight < 1) kept = (1 - weight) * (1 / ((double)*scale * *scale) + weight * shift * shift);
    *mean = (float)(*mean + weight * shift);
    *scale = (float)(1 / sqrt(kept + weight * (sums_variance(fresh) + NORMALIZE_EPSILON)));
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
    Sums *lines;      // [height, channels]
    const Sums *sums; // [OBSERVATION_PARTS, size], from the image's first number on
    int size, width, channels;
} LineSum;

HD void line_sum_cell(const LineSum *k, int line, int channel) {
    const Sums *first = k->sums + (int64_t)line * k->width * k->channels + channel;
    Sums parts[OBSERVATION_PARTS];
    for (int part = 0; part < OBSERVATION_PARTS; part++)
        parts[part] = sums_total(first + (int64_t)part * k->size, k->width, k->channels);
    k->lines[line * k->channels + channel] = sums_total(parts, OBSERVATION_PARTS, 1);
}
GRID_KERNEL(line_sum, LineSum)

// With more rows than `size`, the sums repeat, as a pixel's channels do.
typedef struct {
    float *mean, *scale; // [rows]
    const Sums *sums;    // [parts, size]
    int parts, size;
    double weight;
} StatisticsBlend;

HD void statistics_blend_row(const StatisticsBlend *k, int i) {
    blend_statistics(&k->mean[i], &k->scale[i],
                     sums_total(k->sums + i % k->size, k->parts, k->size), k->weight);
}
KERNEL(statistics_blend, StatisticsBlend)

typedef struct {
    Sums *sums;     // [streams]
    float *running; // [streams]
    float *peaks;   // [streams], or NULL
    const float *mean;
    Points points;
    float gamma;
} ReturnSum;

// The discounted sum of an episode's rewards so far, whose std normalizes rewards.
HD void return_sum_row(const ReturnSum *k, int stream) {
    const Points *points = &k->points;
    Sums sums = {0, 0, 0};
    float running = k->running[stream];
    for (int p = points->before[stream].points; p < points->before[stream + 1].points; p++) {
        if (points->outcome[p] == STEP_NONE) continue;
        running = fmaf(k->gamma, running, points->reward[p]);
        sums_add(&sums, (double)running - *k->mean);
        if (k->peaks) k->peaks[stream] = MAX(k->peaks[stream], fabsf(running));
        if (points->outcome[p] != STEP_CONTINUES) running = 0.0f;
    }
    k->running[stream] = running;
    k->sums[stream] = sums;
}
KERNEL(return_sum, ReturnSum)

typedef struct {
    float *factor;
    const float *scale, *peaks; // peaks is [streams]
    int streams;
    float limit;
} RewardFactor;

// One row. Rare rewards have a tiny std, so the largest return limits the factor (Lee et al.,
// 2025). Clipping instead would change which policy is best.
HD void reward_factor_row(const RewardFactor *k, int row) {
    (void)row;
    float peak = 0.0f;
    for (int stream = 0; stream < k->streams; stream++) peak = MAX(peak, k->peaks[stream]);
    *k->factor = peak * *k->scale > k->limit ? k->limit / peak : *k->scale;
}
KERNEL(reward_factor, RewardFactor)

typedef struct {
    float *rewards;
    const float *factor;
} RewardMultiply;

HD void reward_multiply_row(const RewardMultiply *k, int i) { k->rewards[i] *= *k->factor; }
KERNEL(reward_multiply, RewardMultiply)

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
