#include "common/nn/orthogonal.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/base/rng.h"
#include "common/nn/dense.h"

// q[tall, narrow], whose columns become orthonormal.
typedef struct {
    int64_t tall, narrow;
    float *q;
    float *mirror; // [tall]    the normal of one reflection
    float *along;  // [narrow]  each column's part along it
} Columns;

// Draws the reflection that swaps axis k with a random direction among the axes from k on. Returns
// 2 / |mirror|^2.
static float draw_mirror(const Columns *c, int64_t k, uint64_t key) {
    double squares = 0;
    for (int64_t i = k; i < c->tall; i++) {
        c->mirror[i] = rng_normal(rng_split(key, (uint64_t)i));
        squares += (double)c->mirror[i] * c->mirror[i];
    }
    double length = sqrt(squares), first = c->mirror[k], sign = first < 0 ? -1 : 1;
    c->mirror[k] = (float)(first + sign * length);
    c->q[k * c->narrow + k] = (float)-sign;
    return length > 0 ? (float)(1 / (length * (length + sign * first))) : 0.0f;
}

static void add_multiple(float *restrict sum, float factor, const float *restrict x,
                         int64_t count) {
    for (int64_t i = 0; i < count; i++) sum[i] += factor * x[i];
}

// A product of random reflections is distributed as the Q of a Gaussian matrix (Stewart, 1980), and
// stays orthogonal in single precision, which Gram-Schmidt does not.
static void draw_columns(const Columns *c, uint64_t key) {
    for (int64_t k = c->narrow - 1; k >= 0; k--) {
        float scale = draw_mirror(c, k, rng_split(key, (uint64_t)k)), *corner = c->q + k;
        int64_t count = c->narrow - k;
        memset(c->along, 0, (size_t)count * sizeof(float));
        for (int64_t i = k; i < c->tall; i++)
            add_multiple(c->along, c->mirror[i], corner + i * c->narrow, count);
        for (int64_t i = k; i < c->tall; i++)
            add_multiple(corner + i * c->narrow, -scale * c->mirror[i], c->along, count);
    }
}

// Of w[in, out], whose rows are `stride` apart, the rows or the columns are orthogonal: whichever
// are fewer.
static void draw_matrix(float *w, int64_t in, int64_t out, int64_t stride, float gain,
                        uint64_t key) {
    Columns c = {.tall = MAX(in, out), .narrow = MIN(in, out)};
    c.q = NEW_ARRAY(float, c.tall *c.narrow);
    c.mirror = NEW_ARRAY(float, c.tall);
    c.along = NEW_ARRAY(float, c.narrow);
    draw_columns(&c, key);
    for (int64_t i = 0; i < in; i++)
        for (int64_t j = 0; j < out; j++)
            w[i * stride + j] = gain * c.q[in >= out ? i * out + j : j * in + i];
    free(c.q);
    free(c.mirror);
    free(c.along);
}

void net_initialize_orthogonal(float *weights, const NetSpec *spec, uint64_t seed, int network) {
    memset(weights, 0, (size_t)net_weight_count(spec) * sizeof(float));
    LayerPlace place = {0};
    for (int i = 0; i < spec->layer_count; i++) {
        place = layer_place(spec, i, place.end);
        Dense dense = dense_of(spec, i);
        // The first layer's members lie side by side, and the others' one after another.
        int64_t out = dense.members * dense.out / spec->members;
        int64_t member_stride = i == 0 ? out : dense.in * out;
        uint64_t key = rng_bits(seed, RNG_WEIGHTS, (uint64_t)network, (uint64_t)i);
        for (int member = 0; member < spec->members; member++)
            draw_matrix(weights + place.dense + member * member_stride, dense.in, out, dense.out,
                        1.0f, rng_split(key, (uint64_t)member));
        if (spec->layers[i].kind != LAYER_NORMALIZED) continue;
        for (int64_t j = 0; j < spec->members * out; j++) weights[place.norm_gain + j] = 1.0f;
    }
}

void encoder_initialize_orthogonal(float *weights, const EncoderSpec *spec, uint64_t seed,
                                   int network) {
    memset(weights, 0, (size_t)encoder_weight_count(spec) * sizeof(float));
    NetTensors tensors = encoder_tensors(spec);
    for (int t = 0; t < tensors.count; t += 2) { // a weight, then its bias
        const NetTensor *weight = &tensors.items[t];
        int64_t filters = weight->shape[3];
        uint64_t after_net = (uint64_t)t + NET_MAX_LAYERS;
        draw_matrix(weights + weight->offset, weight->count / filters, filters, filters,
                    sqrtf(2.0f), rng_bits(seed, RNG_WEIGHTS, (uint64_t)network, after_net));
    }
}
