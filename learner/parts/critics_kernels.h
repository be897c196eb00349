#pragma once

#include "common/base/rng.h"
#include "common/compute/kernel.h"
#include "common/policy/gaussian.h"
#include "learner/parts/row_weights.h"

typedef struct {
    float *input;         // [B, features + A]
    const float *encoded; // [B, features]
    const float *action;  // [B, A]
    const float *bounds;  // [2, A], or NULL if the action is scaled already
    int features, actions;
} CriticsConcat;

// input = cat([features, action], dim=1), with the action scaled to [-1, 1].
HD void critics_concat_cell(const CriticsConcat *k, int i, int b) {
    float *input = k->input + (int64_t)b * (k->features + k->actions) + i;
    int a = i - k->features;
    if (a < 0)
        *input = k->encoded[(int64_t)b * k->features + i];
    else if (k->bounds)
        *input =
            action_to_unit(k->action[b * k->actions + a], k->bounds[a], k->bounds[k->actions + a]);
    else
        *input = k->action[b * k->actions + a];
}
GRID_KERNEL(critics_concat, CriticsConcat)

typedef struct {
    float *part;        // [B, part_width]
    const float *whole; // [B, whole_width], from the part's first column on
    int part_width, whole_width;
} CriticsSplit;

HD void critics_split_cell(const CriticsSplit *k, int b, int i) {
    k->part[(int64_t)b * k->part_width + i] = k->whole[(int64_t)b * k->whole_width + i];
}
GRID_KERNEL(critics_split, CriticsSplit)

typedef struct {
    uint64_t *chosen;
    const int64_t *update;
    uint64_t seed;
    int ensemble, wanted;
} CriticsSubset;

// One row. Every subset of the wanted size is equally likely (Knuth's selection sampling).
HD void critics_subset_row(const CriticsSubset *k, int row) {
    uint64_t chosen = 0;
    for (int e = 0, needed = k->wanted; e < k->ensemble; e++) {
        uint64_t bits = rng_bits(k->seed, RNG_TARGET_CRITICS, (uint64_t)e, (uint64_t)*k->update);
        bool taken = (int)rng_below(bits, (uint32_t)(k->ensemble - e)) < needed;
        chosen |= (uint64_t)taken << e;
        needed -= taken;
    }
    k->chosen[row] = chosen;
}
KERNEL(critics_subset, CriticsSubset)

typedef struct {
    float *value;   // [B]
    const float *q; // [B, E]
    const uint64_t *chosen;
    int ensemble;
} CriticsMin;

// Clipped double Q-learning: the minimum over the chosen critics, which by default are all.
HD void critics_min_row(const CriticsMin *k, int b) {
    const float *q = k->q + b * k->ensemble;
    float minimum = INFINITY;
    for (int e = 0; e < k->ensemble; e++)
        if (*k->chosen >> e & 1) minimum = MIN(q[e], minimum);
    k->value[b] = minimum;
}
KERNEL(critics_min, CriticsMin)

enum { CRITIC_Q, CRITIC_TARGET, CRITIC_LOSS, CRITIC_METRICS };

typedef struct {
    float *dq;                                   // [B, E]
    float *metrics;                              // [B, CRITIC_METRICS]
    const float *q;                              // [B, E]
    const float *reward, *discount, *next_value; // [B]
    RowWeights row_weights;
    int ensemble;
} CriticsLoss;

// The squared TD error of each critic. Metrics are means over the critics.
HD void critics_loss_row(const CriticsLoss *k, int b) {
    float target = fmaf(k->discount[b], k->next_value[b], k->reward[b]);
    float weight = row_weight(&k->row_weights, b), q_sum = 0.0f, loss = 0.0f;
    for (int at = b * k->ensemble; at < (b + 1) * k->ensemble; at++) {
        float error = k->q[at] - target;
        k->dq[at] = 2.0f * weight * error;
        q_sum += k->q[at];
        loss = fmaf(error, error, loss);
    }
    float *metrics = k->metrics + (int64_t)b * CRITIC_METRICS, each = weight / (float)k->ensemble;
    metrics[CRITIC_Q] = each * q_sum;
    metrics[CRITIC_TARGET] = weight * target;
    metrics[CRITIC_LOSS] = each * loss;
}
KERNEL(critics_loss, CriticsLoss)

typedef struct {
    float *dq;      // [B, E]
    float *loss;    // [B]
    const float *q; // [B, E]
    RowWeights row_weights;
    int ensemble;
    int min_over; // Q is the min over this many first critics; 0 for the mean of all
} CriticsActorLoss;

// -Q(s, a), and its gradient with respect to each critic's value. Of a minimum, only the lowest
// critic gets a gradient. The loss is linear in q, and so equals the sum of dq * q.
HD void critics_actor_loss_row(const CriticsActorLoss *k, int b) {
    const float *q = k->q + b * k->ensemble;
    int argmin = 0;
    for (int e = 1; e < k->min_over; e++) argmin = q[e] < q[argmin] ? e : argmin;
    bool mean = k->min_over == 0;
    float gradient = -row_weight(&k->row_weights, b) / (float)(mean ? k->ensemble : 1), loss = 0.0f;
    for (int e = 0; e < k->ensemble; e++) {
        float dq = gradient * (float)(mean | (e == argmin));
        k->dq[b * k->ensemble + e] = dq;
        loss = fmaf(dq, q[e], loss);
    }
    k->loss[b] = loss;
}
KERNEL(critics_actor_loss, CriticsActorLoss)
