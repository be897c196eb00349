#include "common/model/ops/recurrence.h"

#include "common/model/ops/recurrence_kernels.h"

void recurrence_shape(Op *op, const ValueShape *in, int gates, int states) {
    CHECK(in->ensemble == 1 && in->width % gates == 0);
    int width = in->width / gates;
    op->shape = (ValueShape){1, width};
    op->state_width = states * width;
    op->saved_width = (int)round_up(in->width + op->state_width + width + 1, TENSOR_ALIGNMENT);
}

void recurrence_add_weights(Op *op, Tensors *tensors, int gates, bool bias) {
    int64_t width = op->shape.width;
    op->multiply_adds = gates * width * width;
    op->init.fan_in = width;
    op->init.ensemble = gates;
    op->args.no_bias = !bias;
    op_add_weight_and_bias(op, tensors, (Tensor){.rank = 2, .shape = {width, gates * width}},
                           (Tensor){.rank = 1, .shape = {gates * width}});
}

// Offsets in floats. The forward pass needs only a place for a last state that nobody wants.
typedef struct {
    int64_t d_state, d_through, d_product, transposed, floats;
} RecurrenceWorkspace;

// Only an op with a bias of its own has a d_product that differs from dx.
static RecurrenceWorkspace workspace_of(const Op *op, int64_t rows, int64_t lines) {
    int64_t width = op->shape.width, gates_width = op->multiply_adds / width;
    RecurrenceWorkspace at = {0};
    at.d_through = round_up(rows * op->state_width, TENSOR_ALIGNMENT);
    at.d_product = at.d_through + round_up(rows * width, TENSOR_ALIGNMENT);
    at.transposed =
        at.d_product + (op->tensor_count > 1 ? round_up(lines * gates_width, TENSOR_ALIGNMENT) : 0);
    at.floats = at.transposed + op->multiply_adds;
    return at;
}

int64_t recurrence_workspace(Device *device, const Op *op, int rows, PassKind kind) {
    int width = op->shape.width;
    Gemm gemm = {.m = rows, .n = (int)(op->multiply_adds / width), .k = width, .ensemble_size = 1};
    if (op->tensor_count && device->plan_gemm) device->plan_gemm(device, &gemm);
    RecurrenceWorkspace at = workspace_of(op, rows, rows);
    return kind == PASS_FORWARD_ONLY ? at.d_through : at.floats;
}

static CellStep step_of(const OpCall *call) {
    const Op *op = call->op;
    CHECK(op->input_count == 1 || call->x[1].stride == op->shape.width);
    return (CellStep){.steps = call->steps,
                      .rows = call->rows / call->steps,
                      .width = op->shape.width,
                      .gates_width = call->in[0].width,
                      .state_width = op->state_width,
                      .x = op_dense_input(call),
                      .y = call->y,
                      .saved = call->saved,
                      .saved_width = op->saved_width,
                      .last = call->state_out ? call->state_out : call->workspace,
                      .last_stride = call->state_out ? call->state_stride : op->state_width,
                      .highway = call->x[1].data};
}

CellStep recurrence_begin_forward(const OpCall *call) {
    CellStep cell = step_of(call);
    RecurrenceStart start = {cell, call->first, call->state_in, call->state_stride};
    recurrence_load_state(call->device, cell.rows, call->op->state_width, start);
    recurrence_mark_cuts(call->device, cell.steps, cell.rows, start);
    return cell;
}

CellStep recurrence_begin_backward(const OpCall *call) {
    CellStep cell = step_of(call);
    RecurrenceWorkspace at = workspace_of(call->op, cell.rows, call->rows);
    for (int k = 0; k < call->op->input_count; k++) CHECK(call->dx[k]);
    cell.dy = call->dy.data;
    cell.dx = call->dx[0];
    cell.d_highway = call->dx[1];
    cell.d_state = call->workspace + at.d_state;
    cell.d_through = call->workspace + at.d_through;
    cell.d_product = call->weights[1] ? call->workspace + at.d_product : cell.dx;
    recurrence_clear(call->device, (int)at.d_product, (RecurrenceClear){call->workspace});
    return cell;
}

void recurrence_forward(const OpCall *call, CellKernel *kernel) {
    Device *device = call->device;
    CellStep cell = recurrence_begin_forward(call);
    for (cell.step = 0; cell.step < cell.steps; cell.step++) {
        CellLine line = cell_line(&cell, cell.step, 0);
        Gemm product = {.m = cell.rows,
                        .n = (int)cell.gates_width,
                        .k = (int)cell.width,
                        .ensemble_size = 1,
                        .a = {line.state, cell.saved_width, 0, false},
                        .b = {call->weights[0], cell.gates_width, 0, false},
                        .c = line.gates,
                        .c_row_stride = cell.saved_width,
                        .bias = call->weights[1]};
        if (call->weights[0]) device->gemm(device, &product);
        kernel(device, cell.rows, (int)cell.width, cell);
    }
}

static void weight_gradients(const OpCall *call, const CellStep *cell) {
    Device *device = call->device;
    Gemm gemm = {.m = (int)cell->width,
                 .n = (int)cell->gates_width,
                 .k = call->rows,
                 .ensemble_size = 1,
                 .a = {cell_line(cell, 0, 0).state, cell->saved_width, 0, true},
                 .b = {cell->d_product, cell->gates_width, 0, false},
                 .c = call->d_weights[0],
                 .c_row_stride = cell->gates_width};
    if (call->d_weights[0]) device->gemm(device, &gemm);
    if (call->d_weights[1])
        device->sum_rows(device, call->d_weights[1], cell->d_product, call->rows, gemm.n);
}

void recurrence_backward(const OpCall *call, CellKernel *kernel) {
    Device *device = call->device;
    CellStep cell = recurrence_begin_backward(call);
    int width = (int)cell.width, gates_width = (int)cell.gates_width;
    bool multiplies = call->weights[0] && cell.steps > 1;

    // Turned once here, U is not turned again by every step's product.
    float *transposed = call->workspace + workspace_of(call->op, cell.rows, call->rows).transposed;
    if (multiplies)
        recurrence_transpose(
            device, gates_width, width,
            (RecurrenceTranspose){transposed, call->weights[0], width, gates_width});

    for (cell.step = cell.steps - 1; cell.step >= 0; cell.step--) {
        kernel(device, cell.rows, width, cell);
        if (!multiplies || cell.step == 0) continue;
        int64_t line = (int64_t)cell.step * cell.rows;
        Gemm through = {.m = cell.rows,
                        .n = width,
                        .k = gates_width,
                        .ensemble_size = 1,
                        .a = {cell.d_product + line * gates_width, gates_width, 0, false},
                        .b = {transposed, width, 0, false},
                        .c = cell.d_through,
                        .c_row_stride = width};
        device->gemm(device, &through);
    }
    weight_gradients(call, &cell);
}
