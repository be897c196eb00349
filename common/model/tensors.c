#include "common/model/tensors.h"

#include <string.h>

#include "common/base/error.h"
#include "common/base/finite.h"
#include "common/base/rng.h"
#include "common/base/text.h"
#include "common/model/orthogonal.h"

Tensor *tensors_add(Tensors *tensors, const char *name, Tensor tensor) {
    CHECK(tensors->count < TENSORS_MAX);
    CHECK(text_format(tensor.name, sizeof tensor.name, "%s", name));
    tensor.offset = tensors->floats;
    tensor.count = 1;
    for (int i = 0; i < tensor.rank; i++) tensor.count *= tensor.shape[i];
    tensors->floats += round_up(tensor.count, TENSOR_ALIGNMENT);
    tensors->items[tensors->count] = tensor;
    return &tensors->items[tensors->count++];
}

Tensor *tensors_find(const Tensors *tensors, const char *name) {
    for (int i = 0; i < tensors->count; i++)
        if (text_equal(tensors->items[i].name, name)) return (Tensor *)&tensors->items[i];
    return NULL;
}

const Tensor *tensors_find_not_finite(const Tensors *tensors, const float *weights) {
    for (const Tensor *tensor = tensors->items; tensor < tensors->items + tensors->count; tensor++)
        if (!all_finite(weights + tensor->offset, tensor->count)) return tensor;
    return NULL;
}

static void draw_orthogonal(float *values, const Tensor *tensor, uint64_t key) {
    const TensorInit *init = &tensor->init;
    int64_t in = init->fan_in, out = tensor->count / in / MAX(init->ensemble, 1);
    if (init->ensemble == 0) orthogonal_draw(values, in, out, out, init->gain, key);
    // The ensemble members of [in, E * out] lie side by side, and those of [E, in, out] one after
    // another.
    int64_t ensemble_stride = tensor->rank == 2 ? out : in * out;
    for (int ensemble_index = 0; ensemble_index < init->ensemble; ensemble_index++)
        orthogonal_draw(values + ensemble_index * ensemble_stride, in, out,
                        tensor->shape[tensor->rank - 1], init->gain,
                        rng_split(key, (uint64_t)ensemble_index));
}

static void draw_uniform(float *values, const Tensor *tensor, uint64_t key) {
    float bound = 1.0f / sqrtf((float)tensor->init.fan_in);
    for (int64_t i = 0; i < tensor->count; i++)
        values[i] = bound * (2.0f * rng_uniform(rng_split(key, i)) - 1.0f) * tensor->init.gain;
}

void tensors_initialize(float *weights, const Tensors *tensors, uint64_t seed) {
    for (const Tensor *tensor = tensors->items; tensor < tensors->items + tensors->count;
         tensor++) {
        const TensorInit *init = &tensor->init;
        float *values = weights + tensor->offset;
        uint64_t key = rng_bits(seed, RNG_WEIGHTS, (uint64_t)init->network, (uint64_t)init->draw);
        memset(values, 0, (size_t)round_up(tensor->count, TENSOR_ALIGNMENT) * sizeof(float));
        if (init->fill)
            init->fill(values, tensor->count);
        else if (init->fan_in == 0)
            for (int64_t i = 0; i < tensor->count; i++) values[i] = init->constant;
        else if (init->scheme == INIT_ORTHOGONAL)
            draw_orthogonal(values, tensor, key);
        else
            draw_uniform(values, tensor, key);
    }
}
