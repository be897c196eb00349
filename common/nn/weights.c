// Where each tensor lies in a network's weights, and what the host does with them.
#include <string.h>

#include "common/base/rng.h"
#include "common/base/text.h"
#include "common/nn/dense.h"
#include "common/nn/net.h"

void tensors_add(NetTensors *tensors, const char *owner, const char *role, NetTensor tensor) {
    CHECK(tensors->count < NET_MAX_TENSORS);
    CHECK(text_format(tensor.name, sizeof tensor.name, "%s.%s", owner, role));
    tensor.count = 1;
    for (int i = 0; i < tensor.rank; i++) tensor.count *= tensor.shape[i];
    tensors->items[tensors->count++] = tensor;
}

void tensor_draw(float *weights, const NetTensor *tensor, int64_t fan_in, uint64_t key) {
    float bound = 1.0f / sqrtf((float)fan_in);
    for (int64_t i = 0; i < tensor->count; i++)
        weights[tensor->offset + i] = bound * (2.0f * rng_uniform(rng_split(key, i)) - 1.0f);
}

LayerPlace layer_place(const NetSpec *spec, int layer, int64_t start) {
    Dense dense = dense_of(spec, layer);
    bool normalized = spec->layers[layer].kind == LAYER_NORMALIZED;
    int64_t vector = normalized ? round_up((int64_t)dense.members * dense.out, NET_ALIGNMENT) : 0;
    int64_t gain = start + dense_param_count(&dense);
    return (LayerPlace){start, gain, gain + vector, gain + 2 * vector};
}

static void add_layer_tensors(NetTensors *tensors, const NetSpec *spec, int layer,
                              LayerPlace place) {
    Dense dense = dense_of(spec, layer);
    Label name;
    text_format(name.text, sizeof name.text, "layer%d", layer);
    NetTensor wide = {.rank = 2, .shape = {dense.in, dense.out}, .offset = place.dense};
    NetTensor each = {
        .rank = 3, .shape = {dense.members, dense.in, dense.out}, .offset = place.dense};
    tensors_add(tensors, name.text, "weight", layer == 0 ? wide : each);

    NetTensor vector = {.rank = 2,
                        .shape = {spec->members, dense.members * dense.out / spec->members}};
    vector.offset = place.dense + dense_bias_offset(&dense);
    tensors_add(tensors, name.text, "bias", vector);
    if (spec->layers[layer].kind != LAYER_NORMALIZED) return;
    vector.offset = place.norm_gain;
    tensors_add(tensors, name.text, "norm.weight", vector);
    vector.offset = place.norm_bias;
    tensors_add(tensors, name.text, "norm.bias", vector);
}

NetTensors net_tensors(const NetSpec *spec) {
    NetTensors tensors = {0};
    LayerPlace place = {0};
    for (int i = 0; i < spec->layer_count; i++) {
        place = layer_place(spec, i, place.end);
        add_layer_tensors(&tensors, spec, i, place);
    }
    return tensors;
}

int64_t net_weight_count(const NetSpec *spec) {
    int64_t count = 0;
    for (int i = 0; i < spec->layer_count; i++) count = layer_place(spec, i, count).end;
    return count;
}

void net_initialize(float *weights, const NetSpec *spec, uint64_t seed, int network) {
    memset(weights, 0, (size_t)net_weight_count(spec) * sizeof(float));
    NetTensors tensors = net_tensors(spec);
    const NetTensor *tensor = tensors.items;
    for (int i = 0; i < spec->layer_count; i++) {
        for (int draw = 2 * i; draw < 2 * i + 2; draw++) // a weight, then its bias
            tensor_draw(weights, tensor++, dense_of(spec, i).in,
                        rng_bits(seed, RNG_WEIGHTS, (uint64_t)network, (uint64_t)draw));
        if (spec->layers[i].kind != LAYER_NORMALIZED) continue;
        for (int64_t j = 0; j < tensor->count; j++) weights[tensor->offset + j] = 1.0f;
        tensor += 2;
    }
}
