#pragma once

#include "common/compute/kernel.h"

typedef struct {
    float *to;
    const float *from;
    int64_t to_stride, from_stride;
} CopyColumns;

HD void copy_columns_cell(const CopyColumns *k, int row, int i) {
    k->to[row * k->to_stride + i] = k->from[row * k->from_stride + i];
}
GRID_KERNEL(copy_columns, CopyColumns)

// Two neighbouring inputs in one launch.
typedef struct {
    CopyColumns left, right;
    int left_width;
} CopyColumnPair;

HD void copy_column_pair_cell(const CopyColumnPair *k, int row, int i) {
    if (i < k->left_width)
        copy_columns_cell(&k->left, row, i);
    else
        copy_columns_cell(&k->right, row, i - k->left_width);
}
GRID_KERNEL(copy_column_pair, CopyColumnPair)
