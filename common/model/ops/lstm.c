// LSTM (Hochreiter and Schmidhuber, 1997), as PyTorch's LSTMCell has it, with the gates in the
// order i, f, g, o. Of PyTorch's two biases, which are only ever added, the input's is enough.
//
//     i, f, o = sigmoid(x + h U),  g = tanh(x + h U),  c = f * previous c + i * g,  h = o * tanh(c)
//
// The output is h. The state is h, and then c.
#include <stdlib.h>

#include "common/base/memory.h"
#include "common/model/ops/lstm_kernels.h"
#include "common/model/ops/recurrence.h"

enum { GATES = 4 };

static void shape(Op *op, Tensors *tensors, const ValueShape *in) {
    CHECK(op->input_count == 1);
    recurrence_shape(op, in, GATES, 2);
    recurrence_add_weights(op, tensors, GATES, false);
}

static void forward(const OpCall *call) { recurrence_forward(call, lstm_forward); }
static void backward(const OpCall *call) { recurrence_backward(call, lstm_backward); }

static Symbol emit(Emitter *e, const OpExport *call) {
    int width = call->op->shape.width, gates_width = GATES * width;
    float *zeros = NEW_ARRAY(float, gates_width);
    Symbol h = e->slice(e, *call->state, 0, width), c = e->slice(e, *call->state, width, width);
    Symbol u = e->matmul(e, h, call->weights[0], zeros, gates_width);
    free(zeros);
    Symbol sum = e->binary(e, BINARY_ADD, call->x[0], u);
    Symbol i = emit_gate(e, UNARY_SIGMOID, sum, 0, width);
    Symbol f = emit_gate(e, UNARY_SIGMOID, sum, 1, width);
    Symbol g = emit_gate(e, UNARY_TANH, sum, 2, width);
    Symbol o = emit_gate(e, UNARY_SIGMOID, sum, 3, width);
    Symbol kept = e->binary(e, BINARY_MULTIPLY, f, c);
    c = e->binary(e, BINARY_ADD, kept, e->binary(e, BINARY_MULTIPLY, i, g));
    h = e->binary(e, BINARY_MULTIPLY, o, e->unary(e, UNARY_TANH, c));
    *call->state = e->concat(e, (Symbol[]){h, c}, 2);
    return h;
}

const OpType op_lstm = {"lstm", shape, recurrence_workspace, forward, backward, emit, .traits = 0};
