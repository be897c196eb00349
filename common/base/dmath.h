// Double precision, for physics and money. Like fmath.h, these give the same bits everywhere.
#pragma once

#include "common/base/fmath.h"

typedef struct {
    double sin, cos;
} SinCos;

// The Taylor series, for |r| up to pi / 4.
HD SinCos dmath_sincos_near_zero(double r) {
    double z = r * r, odd = 1.0 / 355687428096000, even = 1.0 / 20922789888000;
    odd = ((odd * z - 1.0 / 1307674368000) * z + 1.0 / 6227020800) * z - 1.0 / 39916800;
    odd = (((odd * z + 1.0 / 362880) * z - 1.0 / 5040) * z + 1.0 / 120) * z - 1.0 / 6;
    even = ((even * z - 1.0 / 87178291200) * z + 1.0 / 479001600) * z - 1.0 / 3628800;
    even = (((even * z + 1.0 / 40320) * z - 1.0 / 720) * z + 1.0 / 24) * z - 0.5;
    SinCos result = {r + odd * z * r, 1.0 + even * z};
    return result;
}

// For |x| up to 1,000,000.
HD SinCos dmath_sincos(double x) {
    const double rounder = 0x1.8p52; // adding it leaves the nearest integer in the low bits
    double shifted = x * (2 / FMATH_PI) + rounder, n = shifted - rounder;
    // pi / 2 in three parts; the first two are short enough that their products are exact.
    double r = x - n * 0x1.921fb544p0 - n * 0x1.0b4611a6p-34 - n * 0x1.3198a2e037073p-69;
    uint64_t quadrant;
    memcpy(&quadrant, &shifted, sizeof quadrant);

    SinCos near = dmath_sincos_near_zero(r);
    double sine = quadrant & 1 ? near.cos : near.sin, cosine = quadrant & 1 ? near.sin : near.cos;
    SinCos result = {quadrant & 2 ? -sine : sine, (quadrant + 1) & 2 ? -cosine : cosine};
    return result;
}

HD double dmath_sin(double x) { return dmath_sincos(x).sin; }
HD double dmath_cos(double x) { return dmath_sincos(x).cos; }

// The same angle in [-pi, pi]. IEEE 754 defines the remainder exactly.
HD double dmath_wrap_angle(double x) {
    return fabs(x) <= FMATH_PI ? x : remainder(x, 2 * FMATH_PI);
}

// For a finite x above 0.
HD double dmath_log(double x) {
    int n;
    double m = frexp(x, &n); // x = 2^n m
    if (m < 0.7071067811865476) {
        m *= 2;
        n--;
    }
    double s = (m - 1) / (m + 1), sum = 0; // log m = 2 atanh s
    for (int k = 21; k > 0; k -= 2) sum = sum * (s * s) + 2.0 / k;
    return n * 0.6931471805599453 + s * sum;
}

// For |x| up to 1,000,000.
HD double dmath_exp(double x) {
    double n = floor(x * 1.4426950408889634 + 0.5), sum = 1;
    double r = x - n * 0x1.62e42feep-1 - n * 0x1.a39ef35793c76p-33; // ln 2 in two parts
    for (int k = 13; k > 0; k--) sum = 1 + sum * (r / k);
    return ldexp(sum, (int)n);
}

// Keeps x within [-limit, limit]. A NaN passes through, so that it is noticed.
HD double dmath_limit(double x, double limit) {
    return x < -limit ? -limit : x > limit ? limit : x;
}
