// One block's part of a sum. The order of additions depends on the shape alone, so results repeat
// bit for bit, whichever kernel calls it.
#pragma once

#include "common/compute/cuda/threads.cuh"

struct Sum {
    float *out;     // [slices, columns]  slices take rows in turn
    const float *x; // [rows, columns]
    int64_t rows;
    int columns;
    bool squared;
    Teams teams; // one for each column of a strip
    int strips;  // a block sums one
};

enum { GROUP_SUMS = 16 };

// Sums of one launch, whose strips are counted through.
struct SumGroup {
    Sum sums[GROUP_SUMS];
    int count;
};

// For all BLOCK_THREADS threads of a block, like team_sum.
ON_DEVICE void sum_strip(Sum sum, int strip, int slice, int slices) {
    Teams teams = sum.teams;
    int width = teams_per_block(teams), rank = team_rank(teams);
    int64_t column = (int64_t)strip * width + threadIdx.x % width;
    int64_t step = (int64_t)slices * teams.size;
    float total = 0.0f;
    if (column < sum.columns) {
        for (int64_t row = (int64_t)slice * teams.size + rank; row < sum.rows; row += step) {
            float x = sum.x[row * sum.columns + column];
            total = fmaf(x, sum.squared ? x : 1.0f, total);
        }
    }
    total = team_sum(teams, total);
    if (rank == 0 && column < sum.columns) sum.out[(int64_t)slice * sum.columns + column] = total;
}
