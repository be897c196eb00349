// How much each row of a batch counts in a mean over the valid ones.
#pragma once

#include "common/base/portable.h"

typedef struct {
    const float *valid; // [B]  1 or 0
    const float *valid_count;
} Shares;

HD float share_of(const Shares *shares, int b) {
    return shares->valid[b] / MAX(*shares->valid_count, 1.0f);
}
