#include "common/nn/layer_norm.h"

#include "common/nn/layer_norm_kernels.h"

void layer_norm_forward(Device *device, LayerNorm norm, int rows) {
    int lines = rows * norm.members;
    norm_measure(device, lines, norm);
    if (norm.activation == ACTIVATION_NONE) norm_linear(device, lines, norm.width, norm);
    if (norm.activation == ACTIVATION_RELU) norm_relu(device, lines, norm.width, norm);
    if (norm.activation == ACTIVATION_TANH) norm_tanh(device, lines, norm.width, norm);
}

void layer_norm_backward(Device *device, LayerNorm norm, float *d_gain, float *d_bias, int rows) {
    int lines = rows * norm.members, columns = norm.members * norm.width;
    norm_terms(device, lines, norm.width, norm);
    if (d_gain) device->sum_rows(device, d_gain, norm.gain_terms, rows, columns);
    if (d_bias) device->sum_rows(device, d_bias, norm.dx, rows, columns);
    norm_measure_slopes(device, lines, norm);
    norm_input_gradient(device, lines, norm.width, norm);
}
