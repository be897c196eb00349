// A random order of 0 .. count - 1 that needs no table: any place is worked out from a key.
#pragma once

#include "common/base/rng.h"

enum { SHUFFLE_ROUNDS = 4 };

typedef struct {
    uint32_t factors[SHUFFLE_ROUNDS], offsets[SHUFFLE_ROUNDS];
    uint32_t count, mask, shift;
} Shuffle;

HD Shuffle shuffle_of(uint64_t key, uint32_t count) {
    Shuffle shuffle;
    for (int i = 0; i < SHUFFLE_ROUNDS; i++) {
        uint64_t bits = rng_split(key, (uint64_t)i);
        shuffle.factors[i] = (uint32_t)bits | 1u;
        shuffle.offsets[i] = (uint32_t)(bits >> 32);
    }
    uint32_t width = 2;
    while (1u << width < count) width++;
    shuffle.count = count;
    shuffle.mask = (1u << width) - 1;
    shuffle.shift = width / 2;
    return shuffle;
}

// Each round permutes the numbers up to the mask. Repeating until the result is below the count
// leaves a permutation of those (Black and Rogaway, 2002). `place` is below the count.
HD uint32_t shuffle_at(const Shuffle *shuffle, uint32_t place) {
    do {
        for (int i = 0; i < SHUFFLE_ROUNDS; i++) {
            place = (place * shuffle->factors[i] + shuffle->offsets[i]) & shuffle->mask;
            place ^= place >> shuffle->shift;
        }
    } while (place >= shuffle->count);
    return place;
}

// One minibatch's part of an epoch's order: places first .. first + count - 1.
typedef struct {
    Shuffle shuffle;
    int32_t first, count;
    float weight; // 1 / count
} EpochSlice;
