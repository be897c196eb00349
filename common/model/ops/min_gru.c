// MinGRU (Feng et al., 2024, "Were RNNs All We Needed?"), not in log space, and with the highway
// that PufferLib gives it. Its inputs are the gates (a, b, p), and the x from which they were made:
//
//     n = a + 0.5 if a >= 0, else sigmoid(a),  h = previous h + sigmoid(b) * (n - previous h)
//     output = sigmoid(p) * h + (1 - sigmoid(p)) * x
//
// No gate depends on h, so a step has no product. The state is h.
#include "common/model/ops/min_gru_kernels.h"
#include "common/model/ops/recurrence.h"

enum { GATES = 3 };

static void shape(Op *op, Tensors *tensors, const ValueShape *in) {
    (void)tensors;
    recurrence_shape(op, in, GATES, 1);
    CHECK(op->input_count == 2 && value_size(in[1]) == op->shape.width);
}

// A card takes all steps in one launch. On a CPU, that inner loop would keep the units out of the
// vector lanes.

static void forward(const OpCall *call) {
    if (call->device->is_host) {
        recurrence_forward(call, min_gru_forward);
        return;
    }
    CellStep cell = recurrence_begin_forward(call);
    min_gru_forward_all(call->device, cell.rows, (int)cell.width, cell);
}

static void backward(const OpCall *call) {
    if (call->device->is_host) {
        recurrence_backward(call, min_gru_backward);
        return;
    }
    CellStep cell = recurrence_begin_backward(call);
    min_gru_backward_all(call->device, cell.rows, (int)cell.width, cell);
}

static Symbol emit(Emitter *e, const OpExport *call) {
    int width = call->op->shape.width;
    Symbol gates = call->x[0];
    // The line lies above the sigmoid for a > 0, and below it for a < 0.
    Symbol line = e->binary(e, BINARY_ADD, e->slice(e, gates, 0, width), emit_number(e, 0.5f));
    Symbol n = e->binary(e, BINARY_MAX, line, emit_gate(e, UNARY_SIGMOID, gates, 0, width));
    *call->state = emit_mix(e, *call->state, n, emit_gate(e, UNARY_SIGMOID, gates, 1, width));
    return emit_mix(e, call->x[1], *call->state, emit_gate(e, UNARY_SIGMOID, gates, 2, width));
}

const OpType op_min_gru = {"min_gru", shape, recurrence_workspace, forward,
                           backward,  emit,  .traits = 0};
