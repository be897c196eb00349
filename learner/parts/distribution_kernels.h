// B is the last axis of most arrays here, so that a CPU vectorizes over rows.
#pragma once

#include "common/compute/kernel.h"
#include "common/policy/gaussian.h"

// A compiler vectorizes over rows only if the loops within a row are unrolled.
#if defined(__cplusplus) || defined(__clang__)
#define EACH_CHOICE
#else
#define EACH_CHOICE _Pragma("GCC unroll 4")
#endif

// One part of the action. Every pointer is to that part's first number.
typedef struct {
    float *log_prob, *entropy;                   // [B]
    float *log_prob_gradient, *entropy_gradient; // [choices, B]
    const float *logits;                         // [B, width]
    const int32_t *action;                       // [B]
    const int32_t *forbidden;                    // [choices, B]  1 or 0
    int64_t rows, width;
    int choices;
} SoftmaxEvaluate;

// The one-hot action, computed without a branch.
HD float one_hot(const SoftmaxEvaluate *k, int b, int choice) {
    return (float)(1 - MIN(k->action[b] ^ choice, 1));
}

// The logit after invalid action masking. The action that was taken counts as allowed even if an
// actor sent a mask that forbids it, so that its log_prob stays usable.
HD float masked_logit(const SoftmaxEvaluate *k, int b, int choice) {
    const float never = -1e30f; // finite, so that its probability of 0 times it is 0
    float logit = k->logits[b * k->width + choice];
    float forbidden = (float)k->forbidden[choice * k->rows + b] * (1.0f - one_hot(k, b, choice));
    return fmaf(forbidden, never, logit);
}

// p = softmax(logits);  log_prob = log p[action];  entropy = -sum(p * log p)
// d log_prob / d logit = one_hot(action) - p;  d entropy / d logit = -p * (log p + entropy)
HD void softmax_evaluate(const SoftmaxEvaluate *k, int b, int choices) {
    float max_logit = -INFINITY, total = 0.0f, weighted = 0.0f, taken = 0.0f;
    EACH_CHOICE for (int c = 0; c < choices; c++) {
        float logit = masked_logit(k, b, c);
        max_logit = MAX(max_logit, logit);
    }
    EACH_CHOICE for (int c = 0; c < choices; c++) {
        float shifted = masked_logit(k, b, c) - max_logit, weight = fmath_exp(shifted);
        total += weight;
        weighted = fmaf(weight, shifted, weighted);
        taken = fmaf(one_hot(k, b, c), shifted, taken);
    }
    float log_total = fmath_log(total), entropy = log_total - weighted / total;
    EACH_CHOICE for (int c = 0; c < choices; c++) {
        float log_p = masked_logit(k, b, c) - max_logit - log_total, p = fmath_exp(log_p);
        k->log_prob_gradient[c * k->rows + b] = one_hot(k, b, c) - p;
        k->entropy_gradient[c * k->rows + b] = -p * (log_p + entropy);
    }
    k->log_prob[b] = taken - log_total;
    k->entropy[b] = entropy;
}

// A constant number of choices lets the compiler unroll and vectorize.
HD void softmax_of_2_row(const SoftmaxEvaluate *k, int b) { softmax_evaluate(k, b, 2); }
HD void softmax_of_3_row(const SoftmaxEvaluate *k, int b) { softmax_evaluate(k, b, 3); }
HD void softmax_of_4_row(const SoftmaxEvaluate *k, int b) { softmax_evaluate(k, b, 4); }
HD void softmax_of_any_row(const SoftmaxEvaluate *k, int b) { softmax_evaluate(k, b, k->choices); }
KERNEL(softmax_of_2, SoftmaxEvaluate)
KERNEL(softmax_of_3, SoftmaxEvaluate)
KERNEL(softmax_of_4, SoftmaxEvaluate)
KERNEL(softmax_of_any, SoftmaxEvaluate)

enum { GAUSSIAN_MAX_PARTS = 64 };

typedef struct {
    float *log_prob, *entropy;                   // [parts, B]
    float *log_prob_gradient, *entropy_gradient; // [2, parts, B]  by the mean, then the log std
    const float *mean;                           // [B, parts]
    const float *log_std;                        // [parts]
    const int32_t *action;                       // [parts, B]
    int64_t rows, parts;
    float low[GAUSSIAN_MAX_PARTS], high[GAUSSIAN_MAX_PARTS];
} GaussianEvaluate;

// log N(action; mean, std), with z = (action - mean) / std. Unlike in CleanRL, the stored action is
// the clipped one. So one at a bound (`side` is 1 or -1) has the probability of the whole tail
// beyond it (Fujita and Maeda, 2018).
HD void gaussian_evaluate_cell(const GaussianEvaluate *k, int part, int b) {
    int64_t by_mean = part * k->rows + b, by_log_std = by_mean + k->parts * k->rows;
    float action = fmath_from_bits((uint32_t)k->action[by_mean]);
    float low = k->low[part], high = k->high[part];
    float log_std = k->log_std[part], inv_std = fmath_exp(-log_std);
    float z = (action_to_unit(action, low, high) - k->mean[b * k->parts + part]) * inv_std;
    float side = action_side(action, low, high);
    Likelihood likelihood = gaussian_likelihood(z, log_std, side);

    k->log_prob[by_mean] = likelihood.log_prob;
    k->log_prob_gradient[by_mean] = -likelihood.d_z * inv_std;
    k->log_prob_gradient[by_log_std] = -likelihood.d_z * z - (side == 0.0f ? 1.0f : 0.0f);
    k->entropy[by_mean] = gaussian_entropy(log_std);
    k->entropy_gradient[by_mean] = 0.0f;
    k->entropy_gradient[by_log_std] = 1.0f;
}
GRID_KERNEL(gaussian_evaluate, GaussianEvaluate)

typedef struct {
    float *gradient;                                   // [B, width]
    const float *log_prob_gradient, *entropy_gradient; // [width, B]
    const float *d_log_prob, *d_entropy;               // [B]
    int64_t rows, width;
} DistributionChain;

// The chain rule, through log_prob and entropy.
HD void distribution_chain_cell(const DistributionChain *k, int i, int b) {
    int64_t at = i * k->rows + b;
    k->gradient[b * k->width + i] =
        fmaf(k->d_log_prob[b], k->log_prob_gradient[at], k->d_entropy[b] * k->entropy_gradient[at]);
}
GRID_KERNEL(distribution_chain, DistributionChain)
