#include "learner/algo/flashsac/projection.h"

#include "common/model/ops/op.h"
#include "learner/algo/flashsac/projection_kernels.h"

static int part_count(const Op *op) { return (int)ceil_div(op->init.fan_in, PROJECTION_PART_ROWS); }

void projection_init(Projection *projection, Arena *arena, const Trainable *net) {
    int64_t floats = 0;
    for (const Op *op = net->model.ops; op < net->model.ops + net->model.count; op++)
        floats = MAX(floats, value_size(op->shape) * (1 + part_count(op)));
    *projection = (Projection){net, ARENA_ARRAY(arena, float, floats)};
}

static float *tensor_of(const Trainable *net, const Op *op, int t) {
    return net->weights + net->model.tensors.items[op->first_tensor + t].offset;
}

static void project_linear_layer(const Projection *projection, const Op *op) {
    Device *device = projection->net->device;
    int ensemble = op->shape.ensemble, units = (int)value_size(op->shape);
    CHECK(op->args.ensemble == 0); // which would lay its weights out in another way
    ProjectMatrix matrix = {.weights = tensor_of(projection->net, op, 0),
                            .parts = projection->workspace + units,
                            .squares = projection->workspace,
                            .ensemble = ensemble,
                            .in = (int)op->init.fan_in,
                            .out = op->shape.width};
    project_squares(device, part_count(op) * ensemble, op->shape.width, matrix);
    device->sum_rows(device, matrix.squares, matrix.parts, part_count(op), units);
    project_matrix(device, ensemble * matrix.in, op->shape.width, matrix);
}

static void project_norm_layer(const Projection *projection, const Op *op) {
    const Trainable *net = projection->net;
    ProjectNorm norm = {.gain = tensor_of(net, op, 0),
                        .bias = op->type == &op_batch_norm ? tensor_of(net, op, 1) : NULL,
                        .factors = projection->workspace,
                        .width = op->shape.width};
    project_norm_factor(net->device, op->shape.ensemble, norm);
    project_norm(net->device, op->shape.ensemble, norm.width, norm);
}

void project_weights(const Projection *projection) {
    const Model *model = &projection->net->model;
    for (const Op *op = model->ops; op < model->ops + model->count; op++) {
        if (op->type == &op_linear) project_linear_layer(projection, op);
        if (op->type == &op_batch_norm || op->type == &op_rms_norm)
            project_norm_layer(projection, op);
    }
}
