// Counter-based randomness: a draw is a function of its coordinates and of nothing else. There is
// no generator to seed, share between threads or save.
#pragma once

#include "common/base/fmath.h"

// What a draw is for. The numbers are part of every result: append, never renumber.
typedef enum {
    RNG_WEIGHTS = 1,
    RNG_TRAINING_EPISODE,
    RNG_VALIDATION_EPISODE,
    RNG_TEST_EPISODE,
    RNG_EXPLORE,
    RNG_SAMPLE,
    RNG_ENVIRONMENT,
    RNG_TARGET_NOISE,
    RNG_POLICY_NOISE,
    RNG_TARGET_CRITICS,
    RNG_NOISE_HOLD,
    RNG_OPPONENT,
    RNG_OPPONENT_POOL,
    RNG_PAIRING,
} RngPurpose;

// The finalizer of SplitMix64 (Steele, Lea and Flood, 2014; Stafford's constants).
HD uint64_t rng_mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
    return x ^ (x >> 31);
}

// The index-th of the independent draws that a key stands for.
HD uint64_t rng_split(uint64_t key, uint64_t index) {
    return rng_mix(key + (index + 1) * 0x9e3779b97f4a7c15ULL);
}

// `who` is an environment or a sample, and `when` a step or an update.
HD uint64_t rng_bits(uint64_t seed, RngPurpose purpose, uint64_t who, uint64_t when) {
    return rng_split(rng_split(rng_split(rng_mix(seed), (uint64_t)purpose), who), when);
}

// In [0, 1).
HD float rng_uniform(uint64_t bits) { return (float)(int32_t)(bits >> 40) * 0x1p-24f; }

// In [0, count). It uses the low half of the bits, and so is independent of rng_uniform.
HD uint32_t rng_below(uint64_t bits, uint32_t count) {
    return (uint32_t)(((bits & 0xffffffffULL) * count) >> 32);
}

// Standard normal, by Box and Muller.
HD float rng_normal(uint64_t bits) {
    float radius = sqrtf(-2.0f * fmath_log(1.0f - rng_uniform(bits)));
    return radius * fmath_cos(2.0f * (float)FMATH_PI * rng_uniform(bits << 32));
}
