// A LINE is one critic's N numbers for one row of the batch.
#pragma once

#include "common/compute/kernel.h"
#include "common/compute/line_mean.h"
#include "common/policy/gaussian.h"
#include "learner/parts/row_weights.h"

typedef struct {
    float *input;        // [B, E, features + A]
    const float *obs;    // [B, features]
    const float *action; // [B, A]
    const float *bounds; // [2, A], or NULL if the action is scaled already
    int ensemble, features, actions;
} CategoricalInput;

HD float *categorical_input_line(const CategoricalInput *k, int line) {
    return k->input + (int64_t)line * (k->features + k->actions);
}

HD void categorical_put_obs_cell(const CategoricalInput *k, int line, int i) {
    categorical_input_line(k, line)[i] = k->obs[(int64_t)(line / k->ensemble) * k->features + i];
}
GRID_KERNEL(categorical_put_obs, CategoricalInput)

HD void categorical_put_action_cell(const CategoricalInput *k, int line, int a) {
    float action = k->action[line / k->ensemble * k->actions + a];
    categorical_input_line(k, line)[k->features + a] =
        k->bounds ? action_to_unit(action, k->bounds[a], k->bounds[k->actions + a]) : action;
}
GRID_KERNEL(categorical_put_action, CategoricalInput)

typedef struct {
    float *d_action;      // [B, A]
    const float *d_input; // [B, E, features + A]
    int ensemble, features, actions;
} CategoricalActionGradient;

HD void categorical_action_gradient_cell(const CategoricalActionGradient *k, int b, int a) {
    float sum = 0.0f;
    for (int64_t line = (int64_t)b * k->ensemble; line < (b + 1) * (int64_t)k->ensemble; line++)
        sum += k->d_input[line * (k->features + k->actions) + k->features + a];
    k->d_action[b * k->actions + a] = sum;
}
GRID_KERNEL(categorical_action_gradient, CategoricalActionGradient)

// The softmax, in four steps, so that its exponentials run side by side ---------------------------

typedef struct {
    float *probabilities; // [B, E, N]
    float *log_total, *q; // [B, E]
    float *inverse_total; // [B, E]
    const float *logits;  // [B, E, N]
    const float *atoms;   // [N]
    int atom_count;
} AtomSoftmax;

// log_total holds the largest logit at first.
HD void atoms_peak_row(const AtomSoftmax *k, int line) {
    const float *logits = k->logits + (int64_t)line * k->atom_count;
    float peaks[NORM_CHAINS], peak = logits[0];
    int done = 0;
    for (int i = 0; i < NORM_CHAINS; i++) peaks[i] = peak;
    for (; done + NORM_CHAINS <= k->atom_count; done += NORM_CHAINS)
        for (int i = 0; i < NORM_CHAINS; i++) peaks[i] = MAX(peaks[i], logits[done + i]);
    for (; done < k->atom_count; done++) peak = MAX(peak, logits[done]);
    for (int i = 0; i < NORM_CHAINS; i++) peak = MAX(peak, peaks[i]);
    k->log_total[line] = peak;
}
KERNEL(atoms_peak, AtomSoftmax)

// The floor keeps the gradients of unlikely atoms clear of subnormal numbers, which are slow.
HD void atoms_exp_cell(const AtomSoftmax *k, int line, int i) {
    int64_t at = (int64_t)line * k->atom_count + i;
    k->probabilities[at] = fmath_exp(fmath_clamp(k->logits[at] - k->log_total[line], -40.0f, 0.0f));
}
GRID_KERNEL(atoms_exp, AtomSoftmax)

HD void atoms_total_row(const AtomSoftmax *k, int line) {
    const float *odds = k->probabilities + (int64_t)line * k->atom_count;
    float mean = norm_mean(NORM_VALUES, odds, NULL, 0.0f, k->atom_count);
    float total = mean * (float)k->atom_count;
    k->q[line] = norm_mean(NORM_PRODUCTS, odds, k->atoms, 0.0f, k->atom_count) / mean;
    k->log_total[line] += fmath_log(total);
    k->inverse_total[line] = 1.0f / total;
}
KERNEL(atoms_total, AtomSoftmax)

HD void atoms_divide_cell(const AtomSoftmax *k, int line, int i) {
    k->probabilities[(int64_t)line * k->atom_count + i] *= k->inverse_total[line];
}
GRID_KERNEL(atoms_divide, AtomSoftmax)

HD int lowest_critic(const float *q, int b, int ensemble) {
    int lowest = b * ensemble;
    for (int line = lowest + 1; line < (b + 1) * ensemble; line++)
        lowest = q[line] < q[lowest] ? line : lowest;
    return lowest;
}

// The critics' loss -------------------------------------------------------------------------------

typedef struct {
    float *target;                             // [B, N]
    const float *probabilities, *q;            // of the target critics at (s', a')
    const float *reward, *discount, *log_prob; // [B]
    const float *log_alpha, *atoms;
    int ensemble, atom_count;
} CategoricalTarget;

// Each atom moves by the Bellman equation, and its mass is split between the two nearest atoms.
HD void categorical_target_row(const CategoricalTarget *k, int b) {
    int last = k->atom_count - 1;
    const float *mass =
        k->probabilities + (int64_t)lowest_critic(k->q, b, k->ensemble) * k->atom_count;
    float *target = k->target + (int64_t)b * k->atom_count;
    float discount = k->discount[b], entropy_bonus = -fmath_exp(*k->log_alpha) * k->log_prob[b];
    float offset = fmaf(discount, entropy_bonus, k->reward[b]) - k->atoms[0];
    float atoms_per_unit = (float)last / (k->atoms[last] - k->atoms[0]);
    for (int i = 0; i <= last; i++) target[i] = 0.0f;
    for (int i = 0; i <= last; i++) {
        float place =
            fmath_clamp(fmaf(discount, k->atoms[i], offset) * atoms_per_unit, 0.0f, (float)last);
        int lower = place > 0.0f ? MIN((int)place, last - 1) : 0; // a NaN has no integer
        float upper_mass = mass[i] * (place - (float)lower);
        target[lower] += mass[i] - upper_mass;
        target[lower + 1] += upper_mass;
    }
}
KERNEL(categorical_target, CategoricalTarget)

enum { CATEGORICAL_Q, CATEGORICAL_TARGET, CATEGORICAL_LOSS, CATEGORICAL_METRICS };

typedef struct {
    float *d_logits;                     // [B, E, N]
    float *metrics;                      // [B, CATEGORICAL_METRICS]
    const float *logits, *probabilities; // [B, E, N]
    const float *log_total, *q;          // [B, E]
    const float *target, *atoms;
    RowWeights row_weights;
    int ensemble, atom_count;
} CrossEntropy;

// The loss is -sum(target * log p), whose gradient by the logits is p - target.
HD void cross_entropy_gradient_cell(const CrossEntropy *k, int line, int i) {
    int b = line / k->ensemble;
    int64_t at = (int64_t)line * k->atom_count + i;
    float weight = row_weight(&k->row_weights, b) / (float)k->ensemble;
    k->d_logits[at] = weight * (k->probabilities[at] - k->target[(int64_t)b * k->atom_count + i]);
}
GRID_KERNEL(cross_entropy_gradient, CrossEntropy)

HD float target_mean_of(const CrossEntropy *k, int b, const float *values) {
    const float *target = k->target + (int64_t)b * k->atom_count;
    return norm_mean(NORM_PRODUCTS, target, values, 0.0f, k->atom_count) * (float)k->atom_count;
}

// Metrics are means over the critics.
HD void cross_entropy_metrics_row(const CrossEntropy *k, int b) {
    float weight = row_weight(&k->row_weights, b), q_sum = 0.0f, loss = 0.0f;
    for (int line = b * k->ensemble; line < (b + 1) * k->ensemble; line++) {
        q_sum += k->q[line];
        loss +=
            k->log_total[line] - target_mean_of(k, b, k->logits + (int64_t)line * k->atom_count);
    }
    float *metrics = k->metrics + (int64_t)b * CATEGORICAL_METRICS;
    metrics[CATEGORICAL_Q] = weight * q_sum / (float)k->ensemble;
    metrics[CATEGORICAL_TARGET] = weight * target_mean_of(k, b, k->atoms);
    metrics[CATEGORICAL_LOSS] = weight * loss / (float)k->ensemble;
}
KERNEL(cross_entropy_metrics, CrossEntropy)

// The actor's loss --------------------------------------------------------------------------------

typedef struct {
    float *d_logits; // [B, E, N]
    float *dq;       // [B, E]
    float *loss;     // [B]
    const float *probabilities, *q, *atoms;
    RowWeights row_weights;
    int ensemble, atom_count;
} LowestQLoss;

// -min_i Q_i. Only the lowest critic gets a gradient.
HD void lowest_q_loss_row(const LowestQLoss *k, int b) {
    int lowest = lowest_critic(k->q, b, k->ensemble);
    float gradient = -row_weight(&k->row_weights, b);
    for (int line = b * k->ensemble; line < (b + 1) * k->ensemble; line++)
        k->dq[line] = line == lowest ? gradient : 0.0f;
    k->loss[b] = gradient * k->q[lowest];
}
KERNEL(lowest_q_loss, LowestQLoss)

// d Q / d logit = p * (atom - Q)
HD void lowest_q_gradient_cell(const LowestQLoss *k, int line, int i) {
    int64_t at = (int64_t)line * k->atom_count + i;
    k->d_logits[at] = k->dq[line] * k->probabilities[at] * (k->atoms[i] - k->q[line]);
}
GRID_KERNEL(lowest_q_gradient, LowestQLoss)

typedef struct {
    float *target;
    const float *weights;
    float tau;
} PolyakAverage;

HD void polyak_average_row(const PolyakAverage *k, int i) {
    k->target[i] = fmaf(k->tau, k->weights[i] - k->target[i], k->target[i]);
}
KERNEL(polyak_average, PolyakAverage)
