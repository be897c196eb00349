// Activations, each with its derivative in terms of its own output.
#pragma once

#include "common/base/fmath.h"

typedef enum { ACTIVATION_NONE, ACTIVATION_RELU, ACTIVATION_TANH } Activation;

// A NaN passes through, so that it is noticed.
HD float activate(Activation activation, float x) {
    if (activation == ACTIVATION_RELU) return x < 0.0f ? 0.0f : x;
    return activation == ACTIVATION_TANH ? fmath_tanh(x) : x;
}

// Carries the gradient dy back through the activation whose output was y.
HD float activate_backward(Activation activation, float y, float dy) {
    if (activation == ACTIVATION_RELU) return y > 0.0f ? dy : 0.0f;
    return activation == ACTIVATION_TANH ? dy * fmaf(-y, y, 1.0f) : dy;
}
