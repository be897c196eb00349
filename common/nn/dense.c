#include "common/nn/dense.h"

// Other kinds of layer apply their activation themselves, after the product.
static Activation fused_activation(const LayerSpec *layer) {
    return layer->kind == LAYER_DENSE ? layer->activation : ACTIVATION_NONE;
}

Dense dense_of(const NetSpec *spec, int layer) {
    const LayerSpec *self = &spec->layers[layer];
    int out = self->width + (self->kind == LAYER_DUELING);
    if (layer == 0)
        return (Dense){1, spec->inputs, spec->members * out, fused_activation(self),
                       ACTIVATION_NONE};
    const LayerSpec *below = &spec->layers[layer - 1];
    return (Dense){spec->members, below->width, out, fused_activation(self),
                   fused_activation(below)};
}

int64_t dense_bias_offset(const Dense *dense) {
    return round_up((int64_t)dense->members * dense->in * dense->out, NET_ALIGNMENT);
}

int64_t dense_param_count(const Dense *dense) {
    int64_t biases = (int64_t)dense->members * dense->out;
    return dense_bias_offset(dense) + round_up(biases, NET_ALIGNMENT);
}

// Each member's [rows, width] within data[rows, members, width].
static Operand activations(const Dense *dense, const float *data, int width) {
    return (Operand){data, .row_stride = (int64_t)dense->members * width, .member_stride = width};
}

static Operand weights(const Dense *dense, const float *data) {
    int64_t member_size = (int64_t)dense->in * dense->out;
    return (Operand){data, .row_stride = dense->out, .member_stride = member_size};
}

static Operand transposed(Operand operand) {
    operand.transposed = true;
    return operand;
}

void dense_forward(Device *device, const Dense *dense, float *y, const float *params,
                   const float *x, int rows) {
    Gemm gemm = {
        .m = rows,
        .n = dense->out,
        .k = dense->in,
        .members = dense->members,
        .a = activations(dense, x, dense->in),
        .b = weights(dense, params),
        .c = y,
        .c_row_stride = (int64_t)dense->members * dense->out,
        .c_member_stride = dense->out,
        .bias = params + dense_bias_offset(dense),
        .activation = dense->activation,
    };
    device->gemm(device, &gemm);
}

void dense_backward_params(Device *device, const Dense *dense, float *d_params, const float *x,
                           const float *dy, int rows) {
    Gemm gemm = {
        .m = dense->in,
        .n = dense->out,
        .k = rows,
        .members = dense->members,
        .a = transposed(activations(dense, x, dense->in)),
        .b = activations(dense, dy, dense->out),
        .c = d_params,
        .c_row_stride = dense->out,
        .c_member_stride = (int64_t)dense->in * dense->out,
    };
    device->gemm(device, &gemm);
    float *d_bias = d_params + dense_bias_offset(dense);
    device->sum_rows(device, d_bias, dy, rows, dense->members * dense->out);
}

void dense_backward_input(Device *device, const Dense *dense, float *dx, const float *params,
                          const float *x, const float *dy, int rows) {
    Gemm gemm = {
        .m = rows,
        .n = dense->in,
        .k = dense->out,
        .members = dense->members,
        .a = activations(dense, dy, dense->out),
        .b = transposed(weights(dense, params)),
        .c = dx,
        .c_row_stride = (int64_t)dense->members * dense->in,
        .c_member_stride = dense->in,
        .activation = dense->input_activation,
        .gate = dense->input_activation == ACTIVATION_NONE ? NULL : x,
    };
    device->gemm(device, &gemm);
}
