// Shorthands for the weights of a net that stands alone.
#pragma once

#include "common/model/net.h"

static inline Tensors net_tensors(const NetSpec *spec) {
    return net_model(spec, (ModelInit){0}).tensors;
}

static inline int64_t net_weight_count(const NetSpec *spec) { return net_tensors(spec).floats; }

static inline void net_initialize(float *weights, const NetSpec *spec, uint64_t seed, int network) {
    Model model = net_model(spec, (ModelInit){.network = network});
    tensors_initialize(weights, &model.tensors, seed);
}
