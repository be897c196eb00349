#pragma once

#include "common/compute/kernel.h"
#include "learner/algo/policy_loss.h"
#include "learner/replay/points.h"

typedef struct {
    float *advantage, *target; // [points]
    const float *value;        // [points]
    Points points;
    float gamma, lambda;
} Gae;

// A point without a step has no advantage, so no sum reaches across it.
HD void gae_row(const Gae *k, int stream) {
    const Points *points = &k->points;
    float advantage = 0.0f;
    for (int p = points->before[stream + 1].points - 1; p >= points->before[stream].points; p--) {
        if (points->outcome[p] != STEP_GOES_ON) advantage = 0.0f;
        if (points->outcome[p] != STEP_NONE) {
            float next_value = point_next(points, k->value, p);
            float surprise = fmaf(k->gamma, next_value, points->reward[p]) - k->value[p];
            advantage = fmaf(k->gamma * k->lambda, advantage, surprise);
        }
        k->advantage[p] = advantage;
        k->target[p] = k->value[p] + advantage;
    }
}
KERNEL(gae, Gae)

typedef struct {
    PolicyLoss shared;
    const float *clip;
} PpoLoss;

// -min(ratio * advantage, clamp(ratio, 1 - clip, 1 + clip) * advantage)
HD void ppo_loss_row(const PpoLoss *k, int b) {
    Sample sample = loss_sample(&k->shared, b);
    float held = fmath_clamp(sample.ratio, 1.0f - *k->clip, 1.0f + *k->clip);
    float gain = sample.ratio * sample.advantage, held_gain = held * sample.advantage;
    Surrogate policy = {-MIN(gain, held_gain), gain <= held_gain ? -gain : 0.0f,
                        held != sample.ratio};
    loss_finish(&k->shared, b, sample, policy);
}
KERNEL(ppo_loss, PpoLoss)
