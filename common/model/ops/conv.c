// A convolution over args.window. Its weight is [height, width, channels, filters].
#include "common/model/ops/op.h"

static void shape(Op *op, Tensors *tensors, const ValueShape *in) {
    const ImageWindow *w = &op->args.window;
    CHECK(op->input_count == 1 && in->ensemble == 1 && in->width == image_size(w->in));
    op->shape = (ValueShape){1, (int)image_size(w->out)};
    op->multiply_adds = image_pixels(w->out) * window_weight_count(w);
    op->init.fan_in = window_patch_size(w);
    op_add_weight_and_bias(
        op, tensors,
        (Tensor){.rank = 4, .shape = {w->height, w->width, w->in.channels, w->out.channels}},
        (Tensor){.rank = 1, .shape = {w->out.channels}});
}

static int64_t workspace(Device *device, const Op *op, int rows, PassKind kind) {
    static const ConvolutionKind last[] = {[PASS_FORWARD_ONLY] = CONVOLVE_FORWARD,
                                           [PASS_WITH_GRADIENTS] = CONVOLVE_WEIGHT_GRADIENT,
                                           [PASS_WITH_INPUT_GRADIENTS] = CONVOLVE_INPUT_GRADIENT};
    Convolution conv = {.window = op->args.window, .rows = rows};
    int64_t most = 1;
    for (conv.kind = CONVOLVE_FORWARD; conv.kind <= last[kind]; conv.kind++) {
        int64_t floats = device->convolution_workspace(device, &conv);
        most = MAX(most, floats);
    }
    return most;
}

Convolution op_convolution(const OpCall *call, ConvolutionKind kind) {
    Activation activation = kind == CONVOLVE_FORWARD ? call->activation : call->input_activation;
    return (Convolution){.kind = kind,
                         .window = call->op->args.window,
                         .rows = call->rows,
                         .activation = activation,
                         .x = call->x[0].data,
                         .x_stride = call->x[0].stride,
                         .weights = call->weights[0],
                         .bias = call->weights[1],
                         .dy = call->dy.data,
                         .y = call->y,
                         .dx = call->dx[0],
                         .d_weights = call->d_weights[0],
                         .d_bias = call->d_weights[1],
                         .workspace = call->workspace};
}

static void convolve(const OpCall *call, ConvolutionKind kind) {
    Convolution conv = op_convolution(call, kind);
    call->device->convolve(call->device, &conv);
}

static void forward(const OpCall *call) { convolve(call, CONVOLVE_FORWARD); }

static void backward(const OpCall *call) {
    if (call->d_weights[0]) convolve(call, CONVOLVE_WEIGHT_GRADIENT);
    if (call->dx[0]) convolve(call, CONVOLVE_INPUT_GRADIENT);
}

static Symbol emit(Emitter *e, const OpExport *call) {
    return e->convolve(e, call->x[0], &call->op->args.window, call->weights[0], call->weights[1]);
}

const OpType op_conv = {"conv",
                        shape,
                        workspace,
                        forward,
                        backward,
                        emit,
                        .traits =
                            OP_FUSES_ACTIVATION | OP_FUSES_INPUT_ACTIVATION | OP_SPLITS_BACKWARD};
