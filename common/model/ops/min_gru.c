// MinGRU (Feng et al., 2024, "Were RNNs All We Needed?"), in its plain form, not in log space:
//
//     z = sigmoid(linear(x)),  candidate = linear(x),  h = (1 - z) * previous h + z * candidate
//
// Neither product depends on h, so a linear op before this one makes both, for all steps at once:
// the input is the logits of z, and then the candidates. The output and the state are h.
#include "common/model/ops/min_gru_kernels.h"
#include "common/model/ops/op.h"

static void shape(Op *op, Tensors *tensors, const ValueShape *in) {
    (void)tensors;
    CHECK(op->input_count == 1 && in->ensemble == 1 && in->width % 2 == 0);
    op->shape = (ValueShape){1, in->width / 2};
    op->state_width = op->shape.width;
}

static MinGru min_gru_of(const OpCall *call) {
    return (MinGru){.steps = call->steps,
                    .rows = call->rows / call->steps,
                    .width = call->op->shape.width,
                    .parts = op_dense_input(call),
                    .h = call->y,
                    .first = call->first,
                    .state_in = call->state_in,
                    .state_out = call->state_out,
                    .state_stride = call->state_stride,
                    .dh = call->dy.data,
                    .d_parts = call->dx[0]};
}

static void forward(const OpCall *call) {
    MinGru gru = min_gru_of(call);
    min_gru_forward(call->device, gru.rows, gru.width, gru);
}

static void backward(const OpCall *call) {
    MinGru gru = min_gru_of(call);
    min_gru_backward(call->device, gru.rows, gru.width, gru);
}

static Symbol emit(Emitter *e, const OpExport *call) {
    int width = call->op->shape.width;
    Symbol z = e->unary(e, UNARY_SIGMOID, e->slice(e, call->x[0], 0, width));
    Symbol candidate = e->slice(e, call->x[0], width, width), previous = *call->state;
    Symbol change = e->binary(e, BINARY_SUBTRACT, candidate, previous);
    *call->state = e->binary(e, BINARY_ADD, previous, e->binary(e, BINARY_MULTIPLY, z, change));
    return *call->state;
}

const OpType op_min_gru = {"min_gru", shape, op_no_workspace, forward, backward, emit, .traits = 0};
