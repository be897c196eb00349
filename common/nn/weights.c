// Where each tensor lies in a network's weights, and what the host does with them.
#include <string.h>

#include "common/base/rng.h"
#include "common/base/text.h"
#include "common/nn/dense.h"
#include "common/nn/finite.h"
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

NetTensors net_tensors(const NetSpec *spec) {
    NetTensors tensors = {0};
    int64_t offset = 0;
    for (int i = 0; i < spec->layer_count; i++) {
        Dense dense = dense_of(spec, i);
        NetTensor wide = {.rank = 2, .shape = {dense.in, dense.out}, .offset = offset};
        NetTensor each = {
            .rank = 3, .shape = {dense.members, dense.in, dense.out}, .offset = offset};
        NetTensor bias = {.rank = 2, .shape = {spec->members, spec->layers[i].width}};
        bias.offset = offset + dense_bias_offset(&dense);
        Label name;
        text_format(name.text, sizeof name.text, "layer%d", i);
        tensors_add(&tensors, name.text, "weight", i == 0 ? wide : each);
        tensors_add(&tensors, name.text, "bias", bias);
        offset += dense_param_count(&dense);
    }
    return tensors;
}

int64_t net_weight_count(const NetSpec *spec) {
    int64_t count = 0;
    for (int i = 0; i < spec->layer_count; i++) {
        Dense dense = dense_of(spec, i);
        count += dense_param_count(&dense);
    }
    return count;
}

void net_initialize(float *weights, const NetSpec *spec, uint64_t seed, int network) {
    memset(weights, 0, (size_t)net_weight_count(spec) * sizeof(float));
    NetTensors tensors = net_tensors(spec);
    for (int t = 0; t < tensors.count; t++) {
        Dense dense = dense_of(spec, t / 2); // a weight, then its bias
        tensor_draw(weights, &tensors.items[t], dense.in,
                    rng_bits(seed, RNG_WEIGHTS, (uint64_t)network, (uint64_t)t));
    }
}

bool net_find_not_finite(NetTensor *found, const NetSpec *spec, const float *weights) {
    if (all_finite(weights, net_weight_count(spec))) return false;
    NetTensors tensors = net_tensors(spec);
    for (int t = 0; t < tensors.count; t++) {
        *found = tensors.items[t];
        if (!all_finite(weights + found->offset, found->count)) return true;
    }
    return false;
}
