// A Gaussian over an action scaled to [-1, 1]. A draw past a bound becomes that bound, whose
// probability is then the whole tail's (Fujita and Maeda, 2018). So the action that the environment
// took is all that learning needs.
#pragma once

#include "common/base/fmath.h"

typedef struct {
    float log_prob;
    float d_z; // the derivative of log_prob with respect to z = (action - mean) / std
} Likelihood;

HD float gaussian_log_density(float z) { return fmaf(-0.5f * z, z, -0.918938533f); }

HD float gaussian_entropy(float log_std) { return log_std + 1.41893853f; }

// Of all from z upward. It rests on the Chebyshev fit of erfc in Press et al., Numerical Recipes,
// whose relative error is 1.2e-7 however far out z lies.
HD Likelihood gaussian_tail(float z) {
    float t = 1.0f / fmaf(0.353553391f, fabsf(z), 1.0f);
    float fit = fmaf(fmaf(fmaf(0.17087277f, t, -0.82215223f), t, 1.48851587f), t, -1.13520398f);
    fit = fmaf(fmaf(fmaf(fit, t, 0.27886807f), t, -0.18628806f), t, 0.09678418f);
    fit = fmaf(fmaf(fmaf(fit, t, 0.37409196f), t, 1.00002368f), t, -1.26551223f);
    float mills = 1.25331414f * t * fmath_exp(fit); // the smaller tail over the density
    float log_density = gaussian_log_density(z), density = fmath_exp(log_density);
    float larger_tail = fmaf(-mills, density, 1.0f);
    bool small = z >= 0.0f;
    float divisor = small ? mills : larger_tail;
    Likelihood tail = {fmath_log(divisor) + (small ? log_density : 0.0f),
                       (small ? -1.0f : -density) / divisor};
    return tail;
}

HD float action_to_unit(float action, float low, float high) {
    return (action - (0.5f * low + 0.5f * high)) / (0.5f * high - 0.5f * low);
}

HD float action_from_unit(float unit, float low, float high) {
    float action = fmaf(unit, 0.5f * high - 0.5f * low, 0.5f * low + 0.5f * high);
    return unit <= -1.0f ? low : unit >= 1.0f ? high : fmath_clamp(action, low, high);
}

// 1 at the upper bound, -1 at the lower, and 0 between them.
HD float action_side(float action, float low, float high) {
    return action >= high ? 1.0f : action <= low ? -1.0f : 0.0f;
}

HD Likelihood gaussian_likelihood(float z, float log_std, float side) {
    Likelihood tail = gaussian_tail(side * z);
    Likelihood found = {side == 0.0f ? gaussian_log_density(z) - log_std : tail.log_prob,
                        side == 0.0f ? -z : side * tail.d_z};
    return found;
}

// A squashed Gaussian's action is the tanh of its draw (Haarnoja et al., 2018). The network gives
// each log std, which is held within these.
#define SQUASHED_LOG_STD_MIN (-20.0f)
#define SQUASHED_LOG_STD_MAX 2.0f

HD float squashed_log_std(float output) {
    return fmath_clamp(output, SQUASHED_LOG_STD_MIN, SQUASHED_LOG_STD_MAX);
}

// Or a tanh takes it into -10 to 2, and so it never loses its gradient.
HD float smooth_log_std(float output) { return fmaf(6.0f, fmath_tanh(output), -4.0f); }

HD float smooth_log_std_derivative(float output) {
    float squashed = fmath_tanh(output);
    return 6.0f * fmaf(-squashed, squashed, 1.0f);
}

// log(1 - tanh(x)^2), in a form that stays exact where tanh rounds to 1.
HD float squashed_log_jacobian(float x) {
    float size = fabsf(x);
    return 2.0f * (0.693147181f - size - fmath_log(1.0f + fmath_exp(-2.0f * size)));
}
