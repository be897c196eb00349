#pragma once

#include "common/compute/kernel.h"
#include "learner/parts/policy_loss.h"
#include "learner/replay/points.h"

typedef struct {
    float *advantage, *target;     // [points]  the advantage still lacks its factor rho
    const float *value, *log_prob; // [points]  under the current weights
    Points points;
    float gamma, lambda, max_rho, max_trace;
} Vtrace;

// rho = min(ratio, max_rho),  trace = lambda * min(ratio, max_trace)
// target    = V(s) + rho * td_error + gamma * trace * (next target - V(s'))
// advantage = reward + gamma * next target - V(s)
HD void vtrace_row(const Vtrace *k, int stream) {
    const Points *points = &k->points;
    for (int p = points->before[stream + 1].points - 1; p >= points->before[stream].points; p--) {
        k->advantage[p] = 0.0f;
        k->target[p] = k->value[p];
        if (points->outcome[p] == STEP_NONE) continue;
        float ratio = fmath_exp(log_ratio_of(k->log_prob[p], points->log_prob[p]));
        float rho = MIN(ratio, k->max_rho), trace = k->lambda * MIN(ratio, k->max_trace);
        float next_value = bootstrap_value(points, k->value, p);
        float next_target = bootstrap_value(points, k->target, p);
        float td_error = fmaf(k->gamma, next_value, points->reward[p]) - k->value[p];
        k->target[p] += fmaf(k->gamma * trace, next_target - next_value, rho * td_error);
        k->advantage[p] = fmaf(k->gamma, next_target, points->reward[p]) - k->value[p];
    }
}
KERNEL(vtrace, Vtrace)

typedef struct {
    PolicyLoss loss;
    const float *log_prob, *entropy, *value; // [B]  under the current weights
    float max_rho;
} ImpalaLoss;

// -rho * advantage * log_prob, with no gradient through rho.
HD void impala_loss_row(const ImpalaLoss *k, int b) {
    PolicySample sample = policy_sample(&k->loss, b, k->log_prob[b]);
    float d_log_prob = -MIN(sample.ratio, k->max_rho) * sample.advantage;
    Surrogate policy = {.loss = d_log_prob * k->log_prob[b],
                        .d_log_prob = d_log_prob,
                        .clipped = sample.ratio > k->max_rho};
    add_value_and_entropy_terms(&k->loss, b, sample, policy, k->value[b], k->entropy[b]);
}
KERNEL(impala_loss, ImpalaLoss)
