// RMS normalization (Zhang and Sennrich, 2019), as torch.nn.RMSNorm computes it with an epsilon of
// 1e-6, of each MLP of an ensemble apart. Its tensor is the gain (`weight`), [E, width].
#include "common/model/ops/op.h"
#include "common/model/ops/rms_norm_kernels.h"

static void shape(Op *op, Tensors *tensors, const ValueShape *in) {
    CHECK(op->input_count == 1);
    op->shape = *in;
    op->saved_width = in->ensemble;
    op_add_tensor(op, tensors, "weight",
                  (Tensor){.rank = 2,
                           .shape = {in->ensemble, in->width},
                           .role = TENSOR_VECTOR,
                           .init.constant = 1});
}

static int64_t workspace(Device *device, const Op *op, int rows, PassKind kind) {
    (void)device;
    return kind == PASS_FORWARD_ONLY ? 0 : (value_size(op->shape) + op->shape.ensemble) * rows;
}

static RmsNorm norm_of(const OpCall *call) {
    return (RmsNorm){.ensemble_size = call->op->shape.ensemble,
                     .width = call->op->shape.width,
                     .gain = call->weights[0],
                     .x = op_dense_input(call),
                     .y = call->y,
                     .scale = call->saved};
}

static void forward(const OpCall *call) {
    RmsNorm norm = norm_of(call);
    int lines = call->rows * norm.ensemble_size;
    rms_scale(call->device, lines, norm);
    rms_output(call->device, lines, norm.width, norm);
}

static void backward(const OpCall *call) {
    Device *device = call->device;
    RmsNorm norm = norm_of(call);
    int lines = call->rows * norm.ensemble_size;
    norm.dy = call->dy.data;
    norm.dx = call->dx[0];
    norm.gain_terms = call->workspace;
    norm.overlap = call->workspace + (int64_t)lines * norm.width;
    if (call->d_weights[0]) {
        rms_terms(device, lines, norm.width, norm);
        device->sum_rows(device, call->d_weights[0], norm.gain_terms, call->rows,
                         norm.ensemble_size * norm.width);
    }
    if (!norm.dx) return;
    rms_overlap(device, lines, norm);
    rms_input_gradient(device, lines, norm.width, norm);
}

static Symbol emit(Emitter *e, const OpExport *call) {
    Symbol x = call->x[0], squares = e->mean(e, e->binary(e, BINARY_MULTIPLY, x, x));
    squares = e->binary(e, BINARY_ADD, squares, emit_number(e, RMS_NORM_EPSILON));
    x = e->binary(e, BINARY_DIVIDE, x, e->unary(e, UNARY_SQRT, squares));
    return e->binary(e, BINARY_MULTIPLY, x, e->constant(e, call->weights[0], x.width));
}

const OpType op_rms_norm = {"rms_norm", shape, workspace, forward, backward, emit, .traits = 0};
