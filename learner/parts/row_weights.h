// The weight of each row of a batch in a mean over the valid rows: 1 / their count, or 0 for
// padding. A sum of weighted rows is thus loss.mean().
#pragma once

#include "common/base/portable.h"

typedef struct {
    const float *valid; // [B]  1 or 0
    const float *valid_count;
} RowWeights;

HD float row_weight(const RowWeights *row_weights, int b) {
    return row_weights->valid[b] / MAX(*row_weights->valid_count, 1.0f);
}
