#pragma once

#include "common/compute/kernel.h"
#include "learner/parts/policy_loss.h"
#include "learner/replay/points.h"

typedef struct {
    float *advantage, *target; // [points]
    const float *value;        // [points]
    Points points;
    float gamma, lambda;
} Gae;

// Equations 11 and 12, backward in time over one agent's observations (see replay/rollout.h):
//
// td_error  = reward + gamma * V(s') - V(s)
// advantage = td_error + gamma * lambda * next advantage
// target    = V(s) + advantage
//
// The sum restarts at an episode's end, and at an observation kept only for bootstrapping.
HD void gae_row(const Gae *k, int stream) {
    const Points *points = &k->points;
    float advantage = 0.0f;
    for (int p = points->before[stream + 1].points - 1; p >= points->before[stream].points; p--) {
        if (points->outcome[p] != STEP_CONTINUES) advantage = 0.0f;
        if (points->outcome[p] != STEP_NONE) {
            float next_value = bootstrap_value(points, k->value, p);
            float td_error = fmaf(k->gamma, next_value, points->reward[p]) - k->value[p];
            advantage = fmaf(k->gamma * k->lambda, advantage, td_error);
        }
        k->advantage[p] = advantage;
        k->target[p] = k->value[p] + advantage;
    }
}
KERNEL(gae, Gae)

typedef struct {
    PolicyLoss loss;
    const float *log_prob, *entropy, *value; // [B]  under the current weights
    const float *clip;
} PpoLoss;

// The clipped surrogate of equation 7, with ratio = pi(a|s) / pi_old(a|s). Since d ratio /
// d log_prob = ratio, the unclipped term is its own derivative. The clipped term has none.
HD void ppo_loss_row(const PpoLoss *k, int b) {
    PolicySample sample = policy_sample(&k->loss, b, k->log_prob[b]);
    float clipped_ratio = fmath_clamp(sample.ratio, 1.0f - *k->clip, 1.0f + *k->clip);
    float unclipped = sample.ratio * sample.advantage, clipped = clipped_ratio * sample.advantage;
    Surrogate policy = {.loss = -MIN(unclipped, clipped),
                        .d_log_prob = unclipped <= clipped ? -unclipped : 0.0f,
                        .clipped = clipped_ratio != sample.ratio};
    add_value_and_entropy_terms(&k->loss, b, sample, policy, k->value[b], k->entropy[b]);
}
KERNEL(ppo_loss, PpoLoss)

typedef struct {
    PolicyLoss loss;
    const float *value;     // [B]  under the current weights
    const float *old_value; // [points]  that the targets were computed from
    float clip;
} PpoValueClip;

// After ppo_loss, changes the value loss to max((V - target)^2, (clipped V - target)^2), where the
// clipped V is within `clip` of the old one. The clipped term has no derivative.
HD void ppo_clip_value_row(const PpoValueClip *k, int b) {
    const PolicyLoss *loss = &k->loss;
    float old_value = k->old_value[loss->point[b]], target = loss->target[loss->point[b]];
    float error = fmath_clamp(k->value[b], old_value - k->clip, old_value + k->clip) - target;
    if (fabsf(error) > fabsf(k->value[b] - target)) {
        loss->d_value[b] = 0.0f;
        loss->metrics[(int64_t)b * LOSS_METRICS + LOSS_VALUE] = loss->weight[b] * error * error;
    }
}
KERNEL(ppo_clip_value, PpoValueClip)
