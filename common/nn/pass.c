// Forward and backward through a chain of layers. Each is a dense product, which some kinds of
// layer then finish in a step of their own.
#include "common/nn/dense.h"
#include "common/nn/dueling_kernels.h"
#include "common/nn/net.h"

static void take_layer_memory(Pass *pass, Arena *arena, int i) {
    const LayerSpec *layer = &pass->spec.layers[i];
    Dense dense = dense_of(&pass->spec, i);
    int64_t lines = (int64_t)pass->max_rows * pass->spec.members, outputs = lines * layer->width;
    int64_t products = (int64_t)pass->max_rows * dense.members * dense.out;
    bool backward = pass->kind == PASS_WITH_GRADIENTS;

    PassLayer *own = &pass->layers[i];
    own->output = own->product = ARENA_ARRAY(arena, float, outputs);
    if (backward && i + 1 < pass->spec.layer_count)
        own->d_output = ARENA_ARRAY(arena, float, outputs);
    if (layer->kind == LAYER_DENSE) return;
    own->product = ARENA_ARRAY(arena, float, products);
    if (backward) own->d_product = ARENA_ARRAY(arena, float, products);
    if (layer->kind != LAYER_NORMALIZED) return;
    own->statistics = ARENA_ARRAY(arena, NormStatistics, lines);
    if (backward) own->gain_terms = ARENA_ARRAY(arena, float, outputs);
}

void pass_init(Pass *pass, Device *device, Arena *arena, const NetSpec *spec, int max_rows,
               PassKind kind) {
    *pass = (Pass){.device = device, .spec = *spec, .kind = kind, .max_rows = max_rows};
    int64_t offset = 0;
    for (int i = 0; i < spec->layer_count; i++) {
        pass->layers[i].place = layer_place(spec, i, offset);
        offset = pass->layers[i].place.end;
        take_layer_memory(pass, arena, i);
    }
}

static LayerNorm norm_of(const Pass *pass, int i, const float *weights, const float *d_output) {
    const PassLayer *own = &pass->layers[i];
    return (LayerNorm){.members = pass->spec.members,
                       .width = pass->spec.layers[i].width,
                       .activation = pass->spec.layers[i].activation,
                       .gain = weights + own->place.norm_gain,
                       .bias = weights + own->place.norm_bias,
                       .x = own->product,
                       .y = own->output,
                       .statistics = own->statistics,
                       .dy = d_output,
                       .dx = own->d_product,
                       .gain_terms = own->gain_terms};
}

static void finish_forward(const Pass *pass, int i, const float *weights, int rows) {
    const LayerSpec *layer = &pass->spec.layers[i];
    const PassLayer *own = &pass->layers[i];
    if (layer->kind == LAYER_NORMALIZED)
        layer_norm_forward(pass->device, norm_of(pass, i, weights, NULL), rows);
    if (layer->kind == LAYER_DUELING)
        dueling_join(pass->device, rows * pass->spec.members,
                     (DuelingJoin){own->output, own->product, layer->width});
}

const float *net_forward(Pass *pass, const float *weights, const float *input, int rows) {
    CHECK(rows >= 1 && rows <= pass->max_rows);
    pass->input = input;
    const float *x = input;
    for (int i = 0; i < pass->spec.layer_count; i++) {
        const PassLayer *own = &pass->layers[i];
        Dense dense = dense_of(&pass->spec, i);
        dense_forward(pass->device, &dense, own->product, weights + own->place.dense, x, rows);
        finish_forward(pass, i, weights, rows);
        x = own->output;
    }
    return x;
}

// Returns the gradient of the layer's product.
static const float *finish_backward(const Pass *pass, int i, float *d_weights, const float *weights,
                                    const float *d_output, int rows) {
    const LayerSpec *layer = &pass->spec.layers[i];
    const PassLayer *own = &pass->layers[i];
    if (layer->kind == LAYER_NORMALIZED)
        layer_norm_backward(pass->device, norm_of(pass, i, weights, d_output),
                            d_weights ? d_weights + own->place.norm_gain : NULL,
                            d_weights ? d_weights + own->place.norm_bias : NULL, rows);
    if (layer->kind == LAYER_DUELING)
        dueling_split(pass->device, rows * pass->spec.members,
                      (DuelingSplit){own->d_product, d_output, layer->width});
    return layer->kind == LAYER_DENSE ? d_output : own->d_product;
}

void net_backward(Pass *pass, NetGradients wanted, const float *weights, const float *d_output,
                  int rows) {
    CHECK(pass->kind == PASS_WITH_GRADIENTS && pass->input);
    CHECK(rows >= 1 && rows <= pass->max_rows);
    for (int i = pass->spec.layer_count - 1; i >= 0; i--) {
        Dense dense = dense_of(&pass->spec, i);
        int64_t offset = pass->layers[i].place.dense;
        const float *x = i > 0 ? pass->layers[i - 1].output : pass->input;
        float *dx = i > 0 ? pass->layers[i - 1].d_output : wanted.input;
        const float *dy = finish_backward(pass, i, wanted.params, weights, d_output, rows);
        if (wanted.params)
            dense_backward_params(pass->device, &dense, wanted.params + offset, x, dy, rows);
        if (dx) dense_backward_input(pass->device, &dense, dx, weights + offset, x, dy, rows);
        d_output = dx;
    }
}
