// GRU (Cho et al., 2014), as PyTorch's GRUCell has it, with the gates in the order r, z, n:
//
//     r = sigmoid(x_r + u_r),  z = sigmoid(x_z + u_z),  n = tanh(x_n + r * u_n),  u = h U + bias
//     h = (1 - z) * n + z * previous h
//
// The output and the state are h.
#include "common/model/ops/gru_kernels.h"
#include "common/model/ops/recurrence.h"

enum { GATES = 3 };

static void shape(Op *op, Tensors *tensors, const ValueShape *in) {
    CHECK(op->input_count == 1);
    recurrence_shape(op, in, GATES, 1);
    recurrence_add_weights(op, tensors, GATES, true);
}

static void forward(const OpCall *call) { recurrence_forward(call, gru_forward); }
static void backward(const OpCall *call) { recurrence_backward(call, gru_backward); }

static Symbol emit(Emitter *e, const OpExport *call) {
    int width = call->op->shape.width;
    Symbol x = call->x[0], previous = *call->state;
    Symbol u = e->matmul(e, previous, call->weights[0], call->weights[1], GATES * width);
    Symbol sum = e->binary(e, BINARY_ADD, x, u);
    Symbol r = emit_gate(e, UNARY_SIGMOID, sum, 0, width);
    Symbol z = emit_gate(e, UNARY_SIGMOID, sum, 1, width);
    Symbol recalled = e->binary(e, BINARY_MULTIPLY, r, e->slice(e, u, 2 * width, width));
    Symbol x_n = e->slice(e, x, 2 * width, width);
    Symbol n = e->unary(e, UNARY_TANH, e->binary(e, BINARY_ADD, x_n, recalled));
    *call->state = emit_mix(e, n, previous, z);
    return *call->state;
}

const OpType op_gru = {"gru", shape, recurrence_workspace, forward, backward, emit, .traits = 0};
