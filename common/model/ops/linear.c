// y = x w + b, for all members of an ensemble in one matrix product: w is [E, in, out], and b is
// [E, out]. Ensemble members that share their input (args.ensemble) are one wide layer, whose w is
// [in, E * out]; the product itself then sums its input gradient over them.
#include <stdlib.h>

#include "common/base/memory.h"
#include "common/model/ops/op.h"

static void shape(Op *op, Tensors *tensors, const ValueShape *in) {
    bool shared = op->args.ensemble > 0;
    CHECK(op->input_count == 1 && (!shared || in->ensemble == 1));
    int64_t ensemble = shared ? op->args.ensemble : in->ensemble, out = op->args.width;
    op->shape = (ValueShape){(int)ensemble, (int)out};
    op->multiply_adds = ensemble * in->width * out;
    op->init.fan_in = in->width;
    op->init.ensemble = (int)ensemble;
    Tensor wide = {.rank = 2, .shape = {in->width, ensemble * out}};
    Tensor each = {.rank = 3, .shape = {ensemble, in->width, out}};
    op_add_weight_and_bias(op, tensors, shared ? wide : each,
                           (Tensor){.rank = 2, .shape = {ensemble, out}});
}

static int64_t workspace(Device *device, const Op *op, int rows, PassKind kind) {
    (void)kind;
    int count = op->args.ensemble > 0 ? 1 : op->shape.ensemble;
    Gemm gemm = {.m = rows,
                 .n = (int)(value_size(op->shape) / count),
                 .k = (int)op->init.fan_in,
                 .ensemble_size = count};
    if (device->plan_gemm) device->plan_gemm(device, &gemm);
    return 0;
}

// The three operands of `count` products of [rows, in] and [in, out].
typedef struct {
    int count, in, out;
    Operand x, w, dy;
} Products;

static Products products_of(const OpCall *call) {
    int count = call->in[0].ensemble, in = call->in[0].width;
    int out = (int)(value_size(call->op->shape) / count);
    return (Products){count,
                      in,
                      out,
                      .x = {call->x[0].data, call->x[0].stride, in, false},
                      .w = {call->weights[0], out, (int64_t)in * out, false},
                      .dy = {call->dy.data, call->dy.stride, out, false}};
}

static Operand transposed(Operand operand) {
    operand.transposed = true;
    return operand;
}

static void forward(const OpCall *call) {
    Products p = products_of(call);
    Gemm gemm = {.m = call->rows,
                 .n = p.out,
                 .k = p.in,
                 .ensemble_size = p.count,
                 .a = p.x,
                 .b = p.w,
                 .c = call->y,
                 .c_row_stride = value_size(call->op->shape),
                 .c_ensemble_stride = p.out,
                 .bias = call->weights[1],
                 .activation = call->activation};
    call->device->gemm(call->device, &gemm);
}

static void backward(const OpCall *call) {
    Device *device = call->device;
    Products p = products_of(call);
    if (call->d_weights[0]) {
        Gemm dw = {.m = p.in,
                   .n = p.out,
                   .k = call->rows,
                   .ensemble_size = p.count,
                   .a = transposed(p.x),
                   .b = p.dy,
                   .c = call->d_weights[0],
                   .c_row_stride = p.out,
                   .c_ensemble_stride = p.w.ensemble_stride};
        device->gemm(device, &dw);
    }
    if (call->d_weights[1])
        device->sum_rows(device, call->d_weights[1], p.dy.data, call->rows, p.count * p.out);
    if (!call->dx[0]) return;
    Gemm dx = {.m = call->rows,
               .n = p.in,
               .k = p.out,
               .ensemble_size = p.count,
               .a = p.dy,
               .b = transposed(p.w),
               .c = call->dx[0],
               .c_row_stride = value_size(call->in[0]),
               .c_ensemble_stride = p.in,
               .activation = call->input_activation,
               .gate = call->input_activation == ACTIVATION_NONE ? NULL : p.x.data};
    device->gemm(device, &dx);
}

static Symbol emit(Emitter *e, const OpExport *call) {
    int width = call->op->shape.width;
    float *zeros = call->op->args.no_bias ? NEW_ARRAY(float, width) : NULL;
    Symbol y = e->matmul(e, call->x[0], call->weights[0], zeros ? zeros : call->weights[1], width);
    free(zeros);
    return y;
}

const OpType op_linear = {"linear",
                          shape,
                          workspace,
                          forward,
                          backward,
                          emit,
                          .traits = OP_FUSES_ACTIVATION | OP_FUSES_INPUT_ACTIVATION |
                                    OP_SPLITS_BACKWARD | OP_BIAS_SUMS_DY};
