// Its inputs side by side.
#include "common/model/ops/concat_kernels.h"
#include "common/model/ops/op.h"

static void shape(Op *op, Tensors *tensors, const ValueShape *in) {
    (void)tensors;
    op->shape = (ValueShape){.ensemble = 1};
    for (int i = 0; i < op->input_count; i++) {
        CHECK(in[i].ensemble == 1);
        op->shape.width += in[i].width;
    }
}

static CopyColumns copy_of(const OpCall *call, int i, int first) {
    return (CopyColumns){call->y + first, call->x[i].data, call->op->shape.width,
                         call->x[i].stride};
}

// A card takes the inputs in pairs, to save launches. A CPU is faster without the choice in a cell.
static void forward(const OpCall *call) {
    Device *device = call->device;
    for (int i = 0, first = 0; i < call->op->input_count;) {
        int left = call->in[i].width;
        bool paired = !device->is_host && i + 1 < call->op->input_count;
        int width = paired ? left + call->in[i + 1].width : left;
        if (paired)
            copy_column_pair(device, call->rows, width,
                             (CopyColumnPair){copy_of(call, i, first),
                                              copy_of(call, i + 1, first + left), left});
        else
            copy_columns(device, call->rows, width, copy_of(call, i, first));
        i += 1 + paired;
        first += width;
    }
}

static void backward(const OpCall *call) {
    for (int i = 0, first = 0; i < call->op->input_count; first += call->in[i++].width)
        call->dx_views[i] = (MatrixView){call->dy.data + first, call->dy.stride};
}

static Symbol emit(Emitter *e, const OpExport *call) {
    return e->concat(e, call->x, call->op->input_count);
}

const OpType op_concat = {
    "concat", shape, op_no_workspace, forward, backward, emit, .traits = OP_GRADIENT_IS_VIEW};
