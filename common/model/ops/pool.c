// Max or average pooling, over windows (args.window) that lie side by side. The remainder is
// dropped. Of equal maxima, the first takes the gradient, as in PyTorch.
#include <limits.h>

#include "common/model/ops/op.h"
#include "common/model/ops/pool_kernels.h"

static void shape(Op *op, Tensors *tensors, const ValueShape *in) {
    (void)tensors;
    CHECK(op->input_count == 1 && in->ensemble == 1 && in->width == image_size(op->args.window.in));
    op->shape = (ValueShape){1, (int)image_size(op->args.window.out)};
}

typedef void PoolingKernel(Device *device, int rows, int columns, Pooling args);

// 0 for 1x2, 1 for 2x2, and 2 for any other.
static int size_class(const ImageWindow *w) {
    return w->width == 2 && w->height <= 2 ? w->height - 1 : 2;
}

// In parts, since a launch counts its pixels in an int.
static void launch(const OpCall *call, PoolingKernel *kernel) {
    const ImageWindow *w = &call->op->args.window;
    int64_t pixels = image_pixels(w->out), most = INT_MAX / pixels, stride = call->x[0].stride;
    for (int64_t first = 0; first < call->rows; first += most) {
        Pooling part = {.window = *w,
                        .average = call->op->args.average,
                        .x = call->x[0].data + first * stride,
                        .x_stride = stride,
                        .y = call->y + first * image_size(w->out),
                        .activation = call->input_activation};
        if (call->dx[0]) {
            part.dx = call->dx[0] + first * stride;
            part.dy = call->dy.data + first * image_size(w->out);
        }
        kernel(call->device, (int)(MIN(most, call->rows - first) * pixels), w->in.channels, part);
    }
}

static void forward(const OpCall *call) {
    static PoolingKernel *const kernels[] = {pool_1x2, pool_2x2, pool_any};
    launch(call, kernels[size_class(&call->op->args.window)]);
}

static void backward(const OpCall *call) {
    static PoolingKernel *const kernels[] = {unpool_1x2, unpool_2x2, unpool_any};
    const OpArgs *args = &call->op->args;
    launch(call, args->average ? unpool_average : kernels[size_class(&args->window)]);
}

static Symbol emit(Emitter *e, const OpExport *call) {
    return e->pool(e, call->x[0], &call->op->args.window, call->op->args.average);
}

const OpType op_pool = {"pool",
                        shape,
                        op_no_workspace,
                        forward,
                        backward,
                        emit,
                        .traits = OP_FUSES_INPUT_ACTIVATION | OP_SKIPS_ZERO_GRADIENTS};
