// Forward and backward through a chain of layers.
#include "common/nn/dense.h"
#include "common/nn/net.h"

void pass_init(Pass *pass, Device *device, Arena *arena, const NetSpec *spec, int max_rows,
               PassKind kind) {
    *pass = (Pass){.device = device, .spec = *spec, .kind = kind, .max_rows = max_rows};
    int64_t offset = 0;
    for (int i = 0; i < spec->layer_count; i++) {
        Dense dense = dense_of(spec, i);
        pass->offsets[i] = offset;
        offset += dense_param_count(&dense);

        int64_t count = (int64_t)max_rows * dense.members * dense.out;
        pass->outputs[i] = ARENA_ARRAY(arena, float, count);
        if (kind == PASS_WITH_GRADIENTS && i + 1 < spec->layer_count)
            pass->gradients[i] = ARENA_ARRAY(arena, float, count);
    }
}

const float *net_forward(Pass *pass, const float *weights, const float *input, int rows) {
    CHECK(rows >= 1 && rows <= pass->max_rows);
    pass->input = input;
    const float *x = input;
    for (int i = 0; i < pass->spec.layer_count; i++) {
        Dense dense = dense_of(&pass->spec, i);
        dense_forward(pass->device, &dense, pass->outputs[i], weights + pass->offsets[i], x, rows);
        x = pass->outputs[i];
    }
    return x;
}

void net_backward(Pass *pass, NetGradients wanted, const float *weights, const float *d_output,
                  int rows) {
    CHECK(pass->kind == PASS_WITH_GRADIENTS && pass->input);
    CHECK(rows >= 1 && rows <= pass->max_rows);
    const float *dy = d_output;
    for (int i = pass->spec.layer_count - 1; i >= 0; i--) {
        Dense dense = dense_of(&pass->spec, i);
        int64_t offset = pass->offsets[i];
        const float *x = i > 0 ? pass->outputs[i - 1] : pass->input;
        float *dx = i > 0 ? pass->gradients[i - 1] : wanted.input;
        if (wanted.params)
            dense_backward_params(pass->device, &dense, wanted.params + offset, x, dy, rows);
        if (dx) dense_backward_input(pass->device, &dense, dx, weights + offset, x, dy, rows);
        dy = dx;
    }
}
