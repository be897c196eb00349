#include "learner/algo/flashsac/folding.h"

#include "common/model/ops/op.h"
#include "learner/algo/flashsac/folding_kernels.h"

static const Tensor *tensors_of(const Trainable *net, const Op *op) {
    return &net->model.tensors.items[op->first_tensor];
}

// `to` is the folded layer's weight, which its bias follows.
static void fold_layer(float *folded, const Tensor *to, const Trainable *net, const Op *linear) {
    bool norm_is_first = net->model.ops[linear->in[0]].type == &op_batch_norm;
    const Op *norm_op = norm_is_first ? &net->model.ops[linear->in[0]] : linear + 1;
    CHECK(norm_op->type == &op_batch_norm && linear->shape.ensemble == 1);
    const Tensor *norm = tensors_of(net, norm_op);
    NormFold fold = {.weight = folded + to[0].offset,
                     .bias = folded + to[1].offset,
                     .unfolded = net->weights + tensors_of(net, linear)->offset,
                     .gain = net->weights + norm[BATCH_NORM_GAIN].offset,
                     .norm_bias = net->weights + norm[BATCH_NORM_BIAS].offset,
                     .mean = net->weights + norm[BATCH_NORM_MEAN].offset,
                     .variance = net->weights + norm[BATCH_NORM_VARIANCE].offset,
                     .in = (int)linear->init.fan_in,
                     .out = linear->shape.width,
                     .norm_is_first = norm_is_first};
    fold_weight(net->device, fold.in, fold.out, fold);
    fold_bias(net->device, fold.out, fold);
}

void fold_batch_norms(float *folded, const Tensors *tensors, const Trainable *net) {
    for (const Op *op = net->model.ops; op < net->model.ops + net->model.count; op++) {
        if (op->type == &op_batch_norm) continue;
        for (int t = 0; t < op->tensor_count; t++) {
            const Tensor *from = &tensors_of(net, op)[t], *to = tensors_find(tensors, from->name);
            CHECK(to && to->count == from->count);
            if (op->args.no_bias)
                fold_layer(folded, to, net, op);
            else
                net->device->copy(net->device, folded + to->offset, net->weights + from->offset,
                                  (size_t)from->count * sizeof(float));
        }
    }
}
