// A dueling head (Wang et al., 2016): q = value + advantage - mean advantage. Its input is an
// advantage for each action, and then the value.
#include "common/model/ops/dueling_kernels.h"
#include "common/model/ops/op.h"

static void shape(Op *op, Tensors *tensors, const ValueShape *in) {
    (void)tensors;
    CHECK(op->input_count == 1 && in->width >= 2);
    op->shape = (ValueShape){in->ensemble, in->width - 1};
}

static void forward(const OpCall *call) {
    ValueShape q = call->op->shape;
    dueling_join(call->device, call->rows * q.ensemble,
                 (DuelingJoin){call->y, op_dense_input(call), q.width});
}

static void backward(const OpCall *call) {
    ValueShape q = call->op->shape;
    dueling_split(call->device, call->rows * q.ensemble,
                  (DuelingSplit){call->dx[0], call->dy.data, q.width});
}

static Symbol emit(Emitter *e, const OpExport *call) {
    int actions = call->op->shape.width;
    Symbol advantages = e->slice(e, call->x[0], 0, actions);
    Symbol value = e->slice(e, call->x[0], actions, 1);
    return e->binary(e, BINARY_ADD, advantages,
                     e->binary(e, BINARY_SUBTRACT, value, e->mean(e, advantages)));
}

const OpType op_dueling = {"dueling", shape, op_no_workspace, forward, backward, emit, .traits = 0};
