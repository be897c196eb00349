// Layer normalization (Ba et al., 2016), as torch.nn.LayerNorm computes it, of each ensemble member
// apart. Its tensors are the gain (`weight`) and the bias, both [E, width].
//
// With args.width set to an image's channels, it normalizes each pixel apart instead, and all
// pixels share one gain and bias. To the kernels, a pixel is then a row.
#include <limits.h>

#include "common/model/ops/layer_norm_kernels.h"
#include "common/model/ops/op.h"

static int line_width(const Op *op) { return op->args.width ? op->args.width : op->shape.width; }
static int pixels(const Op *op) { return op->shape.width / line_width(op); }

static int kernel_rows(const OpCall *call) {
    CHECK(call->rows <= INT_MAX / pixels(call->op));
    return call->rows * pixels(call->op);
}

static void shape(Op *op, Tensors *tensors, const ValueShape *in) {
    op->shape = *in;
    CHECK(op->input_count == 1 && in->width % line_width(op) == 0 &&
          (in->ensemble == 1 || pixels(op) == 1));
    op->saved_width = pixels(op) * in->ensemble * (int)(sizeof(NormStatistics) / sizeof(float));
    Tensor bias = {.rank = 2, .shape = {in->ensemble, line_width(op)}, .role = TENSOR_VECTOR};
    Tensor gain = bias;
    gain.init.constant = 1;
    op_add_tensor(op, tensors, "weight", gain);
    op_add_tensor(op, tensors, "bias", bias);
}

// The terms of the gain's gradient, and those of the bias's unless dx holds them.
static int64_t workspace(Device *device, const Op *op, int rows, PassKind kind) {
    (void)device;
    return kind == PASS_FORWARD_ONLY ? 0 : 2 * value_size(op->shape) * rows;
}

static LayerNorm norm_of(const OpCall *call) {
    return (LayerNorm){.ensemble_size = call->op->shape.ensemble,
                       .width = line_width(call->op),
                       .activation = call->activation,
                       .gain = call->weights[0],
                       .bias = call->weights[1],
                       .x = op_dense_input(call),
                       .y = call->y,
                       .statistics = (NormStatistics *)call->saved};
}

static void forward(const OpCall *call) {
    Device *device = call->device;
    LayerNorm norm = norm_of(call);
    int lines = kernel_rows(call) * norm.ensemble_size;
    if (device->layer_norm) {
        device->layer_norm(device, &norm, lines);
        return;
    }
    norm_statistics(device, lines, norm);
    if (norm.activation == ACTIVATION_NONE) norm_linear(device, lines, norm.width, norm);
    if (norm.activation == ACTIVATION_RELU) norm_relu(device, lines, norm.width, norm);
    if (norm.activation == ACTIVATION_TANH) norm_tanh(device, lines, norm.width, norm);
}

static void backward(const OpCall *call) {
    Device *device = call->device;
    LayerNorm norm = norm_of(call);
    int rows = kernel_rows(call), lines = rows * norm.ensemble_size,
        columns = norm.ensemble_size * norm.width;
    norm.dy = call->dy.data;
    norm.gain_terms = call->workspace;
    norm.bias_terms = call->workspace + (int64_t)rows * columns;
    norm.dx = call->dx[0];
    if (device->layer_norm) {
        device->layer_norm(device, &norm, lines);
    } else {
        if (norm.dx) norm.bias_terms = norm.dx;
        norm_terms(device, lines, norm.width, norm);
    }
    if (call->d_weights[0]) {
        device->sum_rows(device, call->d_weights[0], norm.gain_terms, rows, columns);
        device->sum_rows(device, call->d_weights[1], norm.bias_terms, rows, columns);
    }
    if (!norm.dx || device->layer_norm) return;
    norm_gradient_means(device, lines, norm);
    norm_input_gradient(device, lines, norm.width, norm);
}

static Symbol emit(Emitter *e, const OpExport *call) {
    return e->layer_norm(e, call->x[0], line_width(call->op), call->weights[0], call->weights[1],
                         LAYER_NORM_EPSILON);
}

const OpType op_layer_norm = {"layer_norm",
                              shape,
                              workspace,
                              forward,
                              backward,
                              emit,
                              .traits = OP_FUSES_ACTIVATION | OP_FUSES_ACTIVATION_GRADIENT};
