// The rows of a minibatch lie last in most arrays here, so that they fill vector registers.
#pragma once

#include "common/compute/kernel.h"
#include "common/policy/gaussian.h"

// Rows fill vector registers only once the loops within a row are gone.
#if defined(__cplusplus) || defined(__clang__)
#define EACH_CHOICE
#else
#define EACH_CHOICE _Pragma("GCC unroll 4")
#endif

// One part of the action. Every pointer is to that part's first number.
typedef struct {
    float *log_prob, *entropy;             // [B]
    float *log_prob_slope, *entropy_slope; // [choices, B]
    const float *logits;                   // [B, width]
    const int32_t *action;                 // [B]
    const int32_t *forbidden;              // [choices, B]  1 or 0
    int64_t rows, width;
    int choices;
} SoftmaxMeasure;

// 1 or 0. Arithmetic keeps out the branches that a comparison would invite.
HD float was_taken(const SoftmaxMeasure *k, int b, int choice) {
    return (float)(1 - MIN(k->action[b] ^ choice, 1));
}

// The action that was taken counts as allowed, whatever a peer's mask said.
HD float allowed_logit(const SoftmaxMeasure *k, int b, int choice) {
    const float never = -1e30f; // finite, so that its probability of 0 times it is 0
    float logit = k->logits[b * k->width + choice];
    float forbidden = (float)k->forbidden[choice * k->rows + b] * (1.0f - was_taken(k, b, choice));
    return fmaf(forbidden, never, logit);
}

HD void softmax_measure(const SoftmaxMeasure *k, int b, int choices) {
    float top = -INFINITY, total = 0.0f, weighted = 0.0f, taken = 0.0f;
    EACH_CHOICE for (int c = 0; c < choices; c++) {
        float logit = allowed_logit(k, b, c);
        top = MAX(top, logit);
    }
    EACH_CHOICE for (int c = 0; c < choices; c++) {
        float shifted = allowed_logit(k, b, c) - top, weight = fmath_exp(shifted);
        total += weight;
        weighted = fmaf(weight, shifted, weighted);
        taken = fmaf(was_taken(k, b, c), shifted, taken);
    }
    float log_total = fmath_log(total), entropy = log_total - weighted / total;
    EACH_CHOICE for (int c = 0; c < choices; c++) {
        float log_p = allowed_logit(k, b, c) - top - log_total, p = fmath_exp(log_p);
        k->log_prob_slope[c * k->rows + b] = was_taken(k, b, c) - p;
        k->entropy_slope[c * k->rows + b] = -p * (log_p + entropy);
    }
    k->log_prob[b] = taken - log_total;
    k->entropy[b] = entropy;
}

// Only with a constant number of choices can a compiler take many rows at once.
HD void softmax_of_2_row(const SoftmaxMeasure *k, int b) { softmax_measure(k, b, 2); }
HD void softmax_of_3_row(const SoftmaxMeasure *k, int b) { softmax_measure(k, b, 3); }
HD void softmax_of_4_row(const SoftmaxMeasure *k, int b) { softmax_measure(k, b, 4); }
HD void softmax_of_any_row(const SoftmaxMeasure *k, int b) { softmax_measure(k, b, k->choices); }
KERNEL(softmax_of_2, SoftmaxMeasure)
KERNEL(softmax_of_3, SoftmaxMeasure)
KERNEL(softmax_of_4, SoftmaxMeasure)
KERNEL(softmax_of_any, SoftmaxMeasure)

enum { GAUSSIAN_MAX_PARTS = 64 };

typedef struct {
    float *log_prob, *entropy;             // [parts, B]
    float *log_prob_slope, *entropy_slope; // [2, parts, B]  by the mean, then the log deviation
    const float *mean;                     // [B, parts]
    const float *log_deviation;            // [parts]
    const int32_t *action;                 // [parts, B]
    int64_t rows, parts;
    float low[GAUSSIAN_MAX_PARTS], high[GAUSSIAN_MAX_PARTS];
} GaussianMeasure;

HD void gaussian_measure_cell(const GaussianMeasure *k, int part, int b) {
    int64_t by_mean = part * k->rows + b, by_deviation = by_mean + k->parts * k->rows;
    float action = fmath_from_bits((uint32_t)k->action[by_mean]);
    float low = k->low[part], high = k->high[part];
    float log_deviation = k->log_deviation[part], sharpness = fmath_exp(-log_deviation);
    float z = (action_to_unit(action, low, high) - k->mean[b * k->parts + part]) * sharpness;
    float side = action_side(action, low, high);
    Likelihood found = gaussian_likelihood(z, log_deviation, side);

    k->log_prob[by_mean] = found.log_prob;
    k->log_prob_slope[by_mean] = -found.slope * sharpness;
    k->log_prob_slope[by_deviation] = -found.slope * z - (side == 0.0f ? 1.0f : 0.0f);
    k->entropy[by_mean] = gaussian_entropy(log_deviation);
    k->entropy_slope[by_mean] = 0.0f;
    k->entropy_slope[by_deviation] = 1.0f;
}
GRID_KERNEL(gaussian_measure, GaussianMeasure)

typedef struct {
    float *gradient;                             // [B, width]
    const float *log_prob_slope, *entropy_slope; // [width, B]
    const float *d_log_prob, *d_entropy;         // [B]
    int64_t rows, width;
} DistributionChain;

HD void distribution_chain_cell(const DistributionChain *k, int i, int b) {
    int64_t at = i * k->rows + b;
    k->gradient[b * k->width + i] =
        fmaf(k->d_log_prob[b], k->log_prob_slope[at], k->d_entropy[b] * k->entropy_slope[at]);
}
GRID_KERNEL(distribution_chain, DistributionChain)
