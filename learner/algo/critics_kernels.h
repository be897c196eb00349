#pragma once

#include "common/base/rng.h"
#include "common/compute/kernel.h"
#include "common/policy/gaussian.h"
#include "learner/algo/shares.h"

typedef struct {
    float *input;          // [B, features + A]
    const float *observed; // [B, features]
    const float *action;   // [B, A]
    const float *bounds;   // [2, A], or NULL if the action is scaled already
    int features, actions;
} CriticsJoin;

HD void critics_join_cell(const CriticsJoin *k, int i, int b) {
    float *input = k->input + (int64_t)b * (k->features + k->actions) + i;
    int a = i - k->features;
    if (a < 0)
        *input = k->observed[(int64_t)b * k->features + i];
    else if (k->bounds)
        *input =
            action_to_unit(k->action[b * k->actions + a], k->bounds[a], k->bounds[k->actions + a]);
    else
        *input = k->action[b * k->actions + a];
}
GRID_KERNEL(critics_join, CriticsJoin)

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
    int members, wanted;
} CriticsChoose;

// One row. Every subset of the wanted size is equally likely (Knuth's selection sampling).
HD void critics_choose_row(const CriticsChoose *k, int row) {
    uint64_t chosen = 0;
    for (int e = 0, needed = k->wanted; e < k->members; e++) {
        uint64_t bits = rng_bits(k->seed, RNG_TARGET_CRITICS, (uint64_t)e, (uint64_t)*k->update);
        bool taken = (int)rng_below(bits, (uint32_t)(k->members - e)) < needed;
        chosen |= (uint64_t)taken << e;
        needed -= taken;
    }
    k->chosen[row] = chosen;
}
KERNEL(critics_choose, CriticsChoose)

typedef struct {
    float *value;   // [B]
    const float *q; // [B, E]
    const uint64_t *chosen;
    int members;
} CriticsLeast;

HD void critics_least_row(const CriticsLeast *k, int b) {
    const float *q = k->q + b * k->members;
    float least = INFINITY;
    for (int e = 0; e < k->members; e++)
        if (*k->chosen >> e & 1) least = MIN(q[e], least);
    k->value[b] = least;
}
KERNEL(critics_least, CriticsLeast)

enum { CRITIC_Q, CRITIC_TARGET, CRITIC_LOSS, CRITIC_FIGURES };

typedef struct {
    float *dq;                                   // [B, E]
    float *figures;                              // [B, CRITIC_FIGURES]
    const float *q;                              // [B, E]
    const float *reward, *discount, *next_value; // [B]
    Shares shares;
    int members;
} CriticsLoss;

// The figures are means over the members, so that they compare across sizes of ensemble.
HD void critics_loss_row(const CriticsLoss *k, int b) {
    float target = fmaf(k->discount[b], k->next_value[b], k->reward[b]);
    float share = share_of(&k->shares, b), q_sum = 0.0f, loss = 0.0f;
    for (int at = b * k->members; at < (b + 1) * k->members; at++) {
        float error = k->q[at] - target;
        k->dq[at] = 2.0f * share * error;
        q_sum += k->q[at];
        loss = fmaf(error, error, loss);
    }
    float *figures = k->figures + (int64_t)b * CRITIC_FIGURES, each = share / (float)k->members;
    figures[CRITIC_Q] = each * q_sum;
    figures[CRITIC_TARGET] = share * target;
    figures[CRITIC_LOSS] = each * loss;
}
KERNEL(critics_loss, CriticsLoss)

typedef struct {
    float *dq;      // [B, E]
    float *loss;    // [B]
    const float *q; // [B, E]
    Shares shares;
    int members;
    int contenders; // the least of this many first members counts; 0 for the mean of all
} CriticsClimb;

HD void critics_climb_row(const CriticsClimb *k, int b) {
    const float *q = k->q + b * k->members;
    int least = 0;
    for (int e = 1; e < k->contenders; e++) least = q[e] < q[least] ? e : least;
    bool mean = k->contenders == 0;
    float slope = -share_of(&k->shares, b) / (float)(mean ? k->members : 1), loss = 0.0f;
    for (int e = 0; e < k->members; e++) {
        float dq = slope * (float)(mean | (e == least));
        k->dq[b * k->members + e] = dq;
        loss = fmaf(dq, q[e], loss);
    }
    k->loss[b] = loss;
}
KERNEL(critics_climb, CriticsClimb)
