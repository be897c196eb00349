// ReLU or tanh (args.activation). A pass usually fuses it into the op before, and never calls it.
#include "common/model/ops/activation_kernels.h"
#include "common/model/ops/op.h"

static void shape(Op *op, Tensors *tensors, const ValueShape *in) {
    (void)tensors;
    CHECK(op->input_count == 1 && op->args.activation != ACTIVATION_NONE);
    op->shape = *in;
}

static void forward(const OpCall *call) {
    int width = (int)value_size(call->op->shape);
    activate_view(call->device, call->rows, width,
                  (ActivateView){call->y, call->x[0].data, width, call->x[0].stride,
                                 call->op->args.activation});
}

static void backward(const OpCall *call) {
    op_sum(call->device, call->dx[0], call->dy, (MatrixView){0}, call->op->args.activation, call->y,
           call->rows, (int)value_size(call->op->shape));
}

static Symbol emit(Emitter *e, const OpExport *call) {
    static const Unary functions[] = {
        [ACTIVATION_RELU] = UNARY_RELU, [ACTIVATION_TANH] = UNARY_TANH};
    return e->unary(e, functions[call->op->args.activation], call->x[0]);
}

const OpType op_activation = {"activation", shape, op_no_workspace, forward,
                              backward,     emit,  .traits = 0};
