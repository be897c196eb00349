// Each samples one part of every row's action, and adds its log probability to the row's. They run
// on the CPU only, and are kernels so that they get its fused multiply-add.
#pragma once

#include "common/base/rng.h"
#include "common/compute/kernel.h"
#include "common/policy/gaussian.h"

typedef struct {
    float *log_probs;      // [all rows]
    const float *outputs;  // [count, width], from this part's first on
    const int *rows;       // [count]
    const uint64_t *draws; // [all rows]
    int width, part, parts;
} Sampling;

HD uint64_t sampling_bits(const Sampling *s, int i) {
    return rng_split(s->draws[s->rows[i]], (uint64_t)s->part);
}

HD void sampling_note(const Sampling *s, int i, float log_prob) {
    float *sum = &s->log_probs[s->rows[i]];
    *sum = s->part == 0 ? log_prob : *sum + log_prob;
}

typedef struct {
    Sampling s;
    int32_t *actions;    // [all rows, parts]  holds the greedy choices to begin with
    const uint8_t *mask; // [all rows, width], from this part's first on; or NULL
    int choices;
    float sharpness; // 1 / temperature
} SoftmaxSample;

HD float softmax_log_odds(const SoftmaxSample *k, const float *logits, int choice, int best) {
    return (logits[choice] - logits[best]) * k->sharpness;
}

HD void softmax_sample_row(const SoftmaxSample *k, int i) {
    int64_t row = k->s.rows[i];
    const float *logits = k->s.outputs + (int64_t)i * k->s.width;
    const uint8_t *mask = k->mask ? k->mask + row * k->s.width : NULL;
    int32_t *action = &k->actions[row * k->s.parts + k->s.part];
    int best = *action, choice = best;

    float total = 1.0f;
    for (int c = 0; c < k->choices; c++)
        if (c != best && (!mask || mask[c]))
            total += fmath_exp(softmax_log_odds(k, logits, c, best));
    // The greedy choice takes whatever the others leave.
    float left = rng_uniform(sampling_bits(&k->s, i)) * total;
    for (int c = 0; c < k->choices && choice == best; c++) {
        if (c != best && (!mask || mask[c]))
            left -= fmath_exp(softmax_log_odds(k, logits, c, best));
        if (left < 0.0f) choice = c;
    }
    *action = choice;
    sampling_note(&k->s, i, softmax_log_odds(k, logits, choice, best) - fmath_log(total));
}
KERNEL(softmax_sample, SoftmaxSample)

typedef struct {
    Sampling s;
    float *actions; // [all rows, parts]
    float log_std, std, low, high;
} GaussianSample;

HD void gaussian_sample_row(const GaussianSample *k, int i) {
    float mean = k->s.outputs[(int64_t)i * k->s.width];
    float unit = fmaf(k->std, rng_normal(sampling_bits(&k->s, i)), mean);
    float action = action_from_unit(unit, k->low, k->high);
    k->actions[(int64_t)k->s.rows[i] * k->s.parts + k->s.part] = action;
    // From the action as it was rounded, since that is what the learner will see.
    float z = (action_to_unit(action, k->low, k->high) - mean) / k->std;
    float side = action_side(action, k->low, k->high);
    sampling_note(&k->s, i, gaussian_likelihood(z, k->log_std, side).log_prob);
}
KERNEL(gaussian_sample, GaussianSample)

// For the heads that end in a tanh. What learns from them is off-policy, and asks for no
// probability, so they record 0.
typedef struct {
    Sampling s;     // `draws` is NULL when greedy
    float *actions; // [all rows, parts]
    float epsilon, std, low, high;
    bool squashed; // the outputs are means and then log stds, and `std` is unused
    bool smooth;   // those go through smooth_log_std
} TanhSample;

HD float tanh_explore(const TanhSample *k, int i, const float *output) {
    uint64_t bits = sampling_bits(&k->s, i);
    if (rng_uniform(k->s.draws[k->s.rows[i]]) < k->epsilon)
        return fmaf(2.0f, rng_uniform(bits), -1.0f);
    if (!k->squashed) return fmaf(k->std, rng_normal(bits), fmath_tanh(*output));
    float raw = output[k->s.parts];
    float std = fmath_exp(k->smooth ? smooth_log_std(raw) : squashed_log_std(raw));
    return fmath_tanh(fmaf(std, rng_normal(bits), *output));
}

HD void tanh_sample_row(const TanhSample *k, int i) {
    const float *output = k->s.outputs + (int64_t)i * k->s.width;
    float unit = k->s.draws ? tanh_explore(k, i, output) : fmath_tanh(*output);
    k->actions[(int64_t)k->s.rows[i] * k->s.parts + k->s.part] =
        action_from_unit(unit, k->low, k->high);
    sampling_note(&k->s, i, 0.0f);
}
KERNEL(tanh_sample, TanhSample)
