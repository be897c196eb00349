// Batch normalization (Ioffe and Szegedy, 2015), as torch.nn.BatchNorm1d computes it with a
// momentum of 0.01. With ModelInput.batch it uses the statistics of the batch's valid rows, and
// otherwise its running ones, which are tensors that get no gradient.
#include <stdlib.h>

#include "common/base/memory.h"
#include "common/model/ops/batch_norm_kernels.h"
#include "common/model/ops/op.h"

static int part_count(int rows) { return (int)ceil_div(rows, BATCH_NORM_PART_ROWS); }

static void shape(Op *op, Tensors *tensors, const ValueShape *in) {
    CHECK(op->input_count == 1);
    op->shape = *in;
    op->saved_once = 2 * (int)value_size(*in);
    const char *const names[] = {"weight", "bias", "mean", "variance"};
    for (int t = 0; t < COUNT_OF(names); t++)
        op_add_tensor(op, tensors, names[t],
                      (Tensor){.rank = 2,
                               .shape = {in->ensemble, in->width},
                               .role = t < BATCH_NORM_MEAN ? TENSOR_VECTOR : TENSOR_STATISTIC,
                               .init.constant = t == BATCH_NORM_GAIN || t == BATCH_NORM_VARIANCE});
}

// The two sums of each column, and then their parts.
static int64_t workspace(Device *device, const Op *op, int rows, PassKind kind) {
    (void)device, (void)kind;
    return 2 * value_size(op->shape) * (1 + part_count(rows));
}

static BatchNorm norm_of(const OpCall *call) {
    int64_t columns = value_size(call->op->shape);
    return (BatchNorm){.rows = call->rows,
                       .columns = columns,
                       .x = op_dense_input(call),
                       .gain = call->weights[BATCH_NORM_GAIN],
                       .bias = call->weights[BATCH_NORM_BIAS],
                       .mean = call->saved,
                       .scale = call->saved + columns,
                       .parts = call->workspace + 2 * columns,
                       .sums = call->workspace,
                       .valid = call->valid,
                       .valid_count = call->valid_count};
}

static void forward(const OpCall *call) {
    Device *device = call->device;
    BatchNorm norm = norm_of(call);
    int columns = (int)norm.columns, parts = part_count(call->rows);
    if (norm.valid) {
        batch_norm_moments(device, parts, columns, norm);
        device->sum_rows(device, norm.sums, norm.parts, parts, 2 * columns);
        batch_norm_of_batch(device, columns, norm);
    } else {
        batch_norm_of_running(device, columns,
                              (BatchNormOfRunning){norm.mean, norm.scale,
                                                   call->weights[BATCH_NORM_MEAN],
                                                   call->weights[BATCH_NORM_VARIANCE]});
    }
    if (call->moving[BATCH_NORM_MEAN])
        batch_norm_follow(device, columns,
                          (BatchNormFollow){norm, call->moving[BATCH_NORM_MEAN],
                                            call->moving[BATCH_NORM_VARIANCE]});
    BatchNormOutput output = {norm, call->y};
    if (call->activation == ACTIVATION_NONE) batch_norm_linear(device, call->rows, columns, output);
    if (call->activation == ACTIVATION_RELU) batch_norm_relu(device, call->rows, columns, output);
    if (call->activation == ACTIVATION_TANH) batch_norm_tanh(device, call->rows, columns, output);
}

static void backward(const OpCall *call) {
    Device *device = call->device;
    BatchNormBackward args = {norm_of(call), call->dy.data, call->dx[0],
                              call->d_weights[BATCH_NORM_GAIN], call->d_weights[BATCH_NORM_BIAS]};
    int columns = (int)args.norm.columns, parts = part_count(call->rows);
    if (args.d_gain || call->valid) {
        batch_norm_terms(device, parts, columns, args);
        device->sum_rows(device, args.norm.sums, args.norm.parts, parts, 2 * columns);
    }
    if (args.d_gain) batch_norm_weight_gradients(device, columns, args);
    if (args.dx && call->valid) batch_norm_batch_gradient(device, call->rows, columns, args);
    if (args.dx && !call->valid) batch_norm_running_gradient(device, call->rows, columns, args);
}

static Symbol emit(Emitter *e, const OpExport *call) {
    const float *const *weights = call->weights;
    int width = call->op->shape.width;
    float *factors = NEW_ARRAY(float, width);
    for (int i = 0; i < width; i++)
        factors[i] =
            weights[BATCH_NORM_GAIN][i] * batch_norm_scale(weights[BATCH_NORM_VARIANCE][i]);
    Symbol x =
        e->binary(e, BINARY_SUBTRACT, call->x[0], e->constant(e, weights[BATCH_NORM_MEAN], width));
    x = e->binary(e, BINARY_MULTIPLY, x, e->constant(e, factors, width));
    free(factors);
    return e->binary(e, BINARY_ADD, x, e->constant(e, weights[BATCH_NORM_BIAS], width));
}

const OpType op_batch_norm = {
    "batch_norm", shape, workspace, forward, backward, emit, .traits = OP_FUSES_ACTIVATION};
