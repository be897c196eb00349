// The sum of two values of one shape, as at the end of a residual block.
#include "common/model/ops/op.h"

static void shape(Op *op, Tensors *tensors, const ValueShape *in) {
    (void)tensors;
    CHECK(op->input_count == 2 && in[0].ensemble == in[1].ensemble && in[0].width == in[1].width);
    op->shape = *in;
}

static void forward(const OpCall *call) {
    op_sum(call->device, call->y, call->x[0], call->x[1], ACTIVATION_NONE, NULL, call->rows,
           (int)value_size(call->op->shape));
}

static void backward(const OpCall *call) { call->dx_views[0] = call->dx_views[1] = call->dy; }

static Symbol emit(Emitter *e, const OpExport *call) {
    return e->binary(e, BINARY_ADD, call->x[0], call->x[1]);
}

const OpType op_add = {
    "add", shape, op_no_workspace, forward, backward, emit, .traits = OP_GRADIENT_IS_VIEW};
