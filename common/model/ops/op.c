#include "common/model/ops/op.h"

#include "common/base/text.h"
#include "common/model/ops/op_kernels.h"

const float *op_dense_input(const OpCall *call) {
    CHECK(call->x[0].stride == value_size(call->in[0]));
    return call->x[0].data;
}

int64_t op_no_workspace(Device *device, const Op *op, int rows, PassKind kind) {
    (void)device, (void)op, (void)rows, (void)kind;
    return 0;
}

void op_add_tensor(const Op *op, Tensors *tensors, const char *suffix, Tensor tensor) {
    char name[sizeof tensor.name];
    CHECK(text_format(name, sizeof name, "%s.%s", op->name, suffix));
    tensors_add(tensors, name, tensor);
}

void op_add_weight_and_bias(const Op *op, Tensors *tensors, Tensor weight, Tensor bias) {
    weight.role = TENSOR_MATRIX;
    weight.init = op->init;
    bias.role = TENSOR_VECTOR;
    if (op->init.scheme == INIT_UNIFORM) {
        bias.init = op->init;
        bias.init.draw++;
    }
    op_add_tensor(op, tensors, "weight", weight);
    if (!op->args.no_bias) op_add_tensor(op, tensors, "bias", bias);
}

void op_sum(Device *device, float *out, MatrixView a, MatrixView b, Activation activation,
            const float *y, int rows, int width) {
    sum_views(device, rows, width,
              (SumViews){out, a.data, b.data, y ? y : out, width, a.stride, b.stride, activation});
}
