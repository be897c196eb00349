#pragma once

#include "common/compute/kernel.h"
#include "common/model/ops/batch_norm.h"

typedef struct {
    float *weight, *bias;                            // [in, out] and [out]: the results
    const float *unfolded;                           // [in, out]
    const float *gain, *norm_bias, *mean, *variance; // of the batch norm
    int in, out;
    bool norm_is_first; // it comes before the linear layer
} NormFold;

HD float fold_factor(const NormFold *k, int i) {
    return k->gain[i] * batch_norm_scale(k->variance[i]);
}

HD double fold_shift(const NormFold *k, int i) {
    return k->norm_bias[i] - (double)k->mean[i] * fold_factor(k, i);
}

HD void fold_weight_cell(const NormFold *k, int i, int j) {
    int64_t at = (int64_t)i * k->out + j;
    k->weight[at] = k->unfolded[at] * fold_factor(k, k->norm_is_first ? i : j);
}
GRID_KERNEL(fold_weight, NormFold)

HD void fold_bias_row(const NormFold *k, int j) {
    double bias = k->norm_is_first ? 0 : fold_shift(k, j);
    for (int i = 0; k->norm_is_first && i < k->in; i++)
        bias += fold_shift(k, i) * k->unfolded[(int64_t)i * k->out + j];
    k->bias[j] = (float)bias;
}
KERNEL(fold_bias, NormFold)
