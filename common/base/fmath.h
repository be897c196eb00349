// Our own elementary functions. Those of libm differ in their last bit between versions and
// processors; these use only operations that IEEE 754 defines exactly, and so give the same bits
// everywhere. They have no branches that a compiler cannot turn into vector selects.
#pragma once

#include <math.h>
#include <string.h>

#include "common/base/portable.h"

#define FMATH_PI 3.14159265358979323846

HD uint32_t fmath_bits(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

HD float fmath_from_bits(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

HD bool fmath_finite(float x) { return (fmath_bits(x) & 0x7f800000u) != 0x7f800000u; }

// A NaN passes through, so that it is noticed.
HD float fmath_clamp(float x, float low, float high) {
    float raised = x < low ? low : x;
    return raised > high ? high : raised;
}

// Splits x into n ln 2 + r. Returns e^r - 1 and sets *scale to 2^n.
HD float fmath_exp_parts(float *scale, float x) {
    const float rounder = 0x1.8p23f; // adding it leaves the nearest integer in the low bits
    float shifted = fmaf(x, 1.44269504f, rounder), n = shifted - rounder;
    float r = fmaf(n, -1.42860677e-6f, fmaf(n, -0.693145752f, x));
    float p = fmaf(r, 1.0f / 5040, 1.0f / 720);
    p = fmaf(fmaf(fmaf(fmaf(p, r, 1.0f / 120), r, 1.0f / 24), r, 1.0f / 6), r, 0.5f);
    *scale = fmath_from_bits((fmath_bits(shifted) + 127u) << 23);
    return fmaf(p * r, r, r);
}

// Zero below -87 and infinite above 88.
HD float fmath_exp(float x) {
    float scale, rest = fmath_exp_parts(&scale, fmath_clamp(x, -87.0f, 88.0f));
    float y = fmaf(rest, scale, scale);
    return x < -87.0f ? 0.0f : x > 88.0f ? INFINITY : y;
}

HD float fmath_tanh(float x) {
    float scale, rest = fmath_exp_parts(&scale, 2.0f * fmath_clamp(x, -10.0f, 10.0f));
    float expm1 = fmaf(rest, scale, scale - 1.0f);
    return expm1 / (expm1 + 2.0f);
}

// Subnormal numbers count as zero.
HD float fmath_log(float x) {
    const uint32_t sqrt_half = 0x3f3504f3u;
    uint32_t offset = fmath_bits(x) - sqrt_half;
    float n = (float)((int32_t)offset >> 23);
    float m = fmath_from_bits((offset & 0x7fffffu) + sqrt_half); // x = 2^n m
    float s = (m - 1.0f) / (m + 1.0f), z = s * s;                // log m = 2 atanh s
    float p = fmaf(fmaf(fmaf(z, 2.0f / 9, 2.0f / 7), z, 2.0f / 5), z, 2.0f / 3);
    float y = fmaf(n, 0.693145752f, fmaf(n, 1.42860677e-6f, fmaf(p * z, s, 2.0f * s)));
    return x < 0.0f ? NAN : x < 0x1p-126f ? -INFINITY : x < INFINITY ? y : x;
}

// For |x| up to 10,000.
HD float fmath_cos(float x) {
    const float rounder = 0x1.8p23f;
    float shifted = fmaf(x, 0.636619772f, rounder), n = shifted - rounder;
    float r = fmaf(n, 4.37113883e-8f, fmaf(n, -1.57079637f, x)), z = r * r;
    float odd = fmaf(fmaf(fmaf(z, 1.0f / 362880, -1.0f / 5040), z, 1.0f / 120), z, -1.0f / 6);
    float even = fmaf(fmaf(fmaf(z, -1.0f / 3628800, 1.0f / 40320), z, -1.0f / 720), z, 1.0f / 24);
    uint32_t quadrant = fmath_bits(shifted) + 1u; // cos x = sin(x + pi / 2)
    float y = quadrant & 1u ? fmaf(fmaf(even, z, -0.5f), z, 1.0f) : fmaf(odd * z, r, r);
    return quadrant & 2u ? -y : y;
}
