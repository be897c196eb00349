// How kernels deal out work to threads, and how threads add up what they found.
#pragma once

#include "common/base/error.h"
#include "common/compute/cuda/launch.cuh"

#define ON_DEVICE static __device__ __forceinline__

enum { BLOCK_THREADS = 256 };

static inline unsigned blocks_for(int64_t items, int items_per_block) {
    int64_t blocks = ceil_div(items, items_per_block);
    CHECK(blocks <= INT32_MAX);
    return (unsigned)blocks;
}

ON_DEVICE int64_t thread_index() { return (int64_t)blockIdx.x * blockDim.x + threadIdx.x; }

struct Cell {
    int row, column;
};

// Counts along rows, so a warp touches adjacent memory, and narrow rows leave no lane idle.
// Division in 64 bits is slow, and seldom needed.
ON_DEVICE Cell cell_at(int64_t index, int columns) {
    int64_t row = index >> 32 ? index / columns : (uint32_t)index / (uint32_t)columns;
    return {(int)row, (int)(index - row * columns)};
}

// A block of BLOCK_THREADS is divided into teams, each of which works out one sum. Adjacent threads
// should read adjacent memory: so they are either of one team, or hold one rank in adjacent teams.
struct Teams {
    int size; // a power of two
    bool interleaved;
};

HD int teams_per_block(Teams teams) { return BLOCK_THREADS / teams.size; }

// Counted over all blocks along x.
ON_DEVICE int64_t team_index(Teams teams) {
    unsigned count = teams_per_block(teams);
    unsigned within = teams.interleaved ? threadIdx.x % count : threadIdx.x / teams.size;
    return (int64_t)blockIdx.x * count + within;
}

ON_DEVICE int team_rank(Teams teams) {
    return (int)(teams.interleaved ? threadIdx.x / teams_per_block(teams)
                                   : threadIdx.x % teams.size);
}

// Gives rank 0 the sum of its team's values, added in a fixed order. Every thread of the block must
// call it, and must pass a barrier before it calls it again.
ON_DEVICE float team_sum(Teams teams, float value) {
    __shared__ float values[BLOCK_THREADS];
    float *mine = &values[threadIdx.x];
    int rank = team_rank(teams), spacing = teams.interleaved ? teams_per_block(teams) : 1;
    // Each pass leaves a sixteenth of the holders. It reads only from those that it drops.
    for (int holders = teams.size; holders > 1;) {
        int left = MAX(holders / 16, 1);
        if (rank < holders) *mine = value;
        __syncthreads();
        if (rank < left)
            for (int ahead = left; ahead < holders; ahead += left) value += mine[ahead * spacing];
        holders = left;
    }
    return value;
}
