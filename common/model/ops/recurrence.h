// The walk over the steps that the recurrent ops share. A linear op before them makes the input's
// part of the gates, for all steps at once. If such an op has tensors, they are U[width, gates *
// width] and perhaps its bias: each step then multiplies h by U, and one product over all steps
// makes U's gradient.
#pragma once

#include "common/model/ops/cell_step.h"
#include "common/model/ops/op.h"

// For an op with so many gates, whose state is `states` vectors that begin with h.
void recurrence_shape(Op *op, const ValueShape *in, int gates, int states);
// Adds U, with a matrix of op->init for each gate, and with `bias` a bias of zeros.
void recurrence_add_weights(Op *op, Tensors *tensors, int gates, bool bias);
int64_t recurrence_workspace(Device *device, const Op *op, int rows, PassKind kind);

// These two give each pass the arguments of its kernel, and prepare what its first step reads.
CellStep recurrence_begin_forward(const OpCall *call);
CellStep recurrence_begin_backward(const OpCall *call);

typedef void CellKernel(Device *device, int rows, int columns, CellStep step);
void recurrence_forward(const OpCall *call, CellKernel *kernel);
void recurrence_backward(const OpCall *call, CellKernel *kernel);

// For exports.

static inline Symbol emit_gate(Emitter *e, Unary function, Symbol gates, int index, int width) {
    return e->unary(e, function, e->slice(e, gates, index * width, width));
}

// from + share * (to - from)
static inline Symbol emit_mix(Emitter *e, Symbol from, Symbol to, Symbol share) {
    Symbol change = e->binary(e, BINARY_SUBTRACT, to, from);
    return e->binary(e, BINARY_ADD, from, e->binary(e, BINARY_MULTIPLY, share, change));
}
