#pragma once

#include "common/compute/kernel.h"
#include "learner/algo/policy_loss.h"
#include "learner/replay/points.h"

typedef struct {
    float *advantage, *target;     // [points]  the advantage still lacks its factor rho
    const float *value, *log_prob; // [points]  by the present weights
    Points points;
    float gamma, lambda, max_rho, max_trace;
} Vtrace;

// target = value + rho * surprise + gamma * trace * (next target - next value)
HD void vtrace_row(const Vtrace *k, int stream) {
    const Points *points = &k->points;
    for (int p = points->before[stream + 1].points - 1; p >= points->before[stream].points; p--) {
        k->advantage[p] = 0.0f;
        k->target[p] = k->value[p];
        if (points->outcome[p] == STEP_NONE) continue;
        float ratio = fmath_exp(log_ratio_of(k->log_prob[p], points->log_prob[p]));
        float rho = MIN(ratio, k->max_rho), trace = k->lambda * MIN(ratio, k->max_trace);
        float next_value = point_next(points, k->value, p);
        float next_target = point_next(points, k->target, p);
        float surprise = fmaf(k->gamma, next_value, points->reward[p]) - k->value[p];
        k->target[p] += fmaf(k->gamma * trace, next_target - next_value, rho * surprise);
        k->advantage[p] = fmaf(k->gamma, next_target, points->reward[p]) - k->value[p];
    }
}
KERNEL(vtrace, Vtrace)

typedef struct {
    PolicyLoss shared;
    float max_rho;
} ImpalaLoss;

// -rho * advantage * log_prob, with no gradient through rho.
HD void impala_loss_row(const ImpalaLoss *k, int b) {
    Sample sample = loss_sample(&k->shared, b);
    float slope = -MIN(sample.ratio, k->max_rho) * sample.advantage;
    Surrogate policy = {slope * k->shared.log_prob[b], slope, sample.ratio > k->max_rho};
    loss_finish(&k->shared, b, sample, policy);
}
KERNEL(impala_loss, ImpalaLoss)
