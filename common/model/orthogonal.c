#include "common/model/orthogonal.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/base/rng.h"
#include "common/compute/cpu/cpu.h"
#include "common/compute/kernel.h"

// q[tall, narrow], whose columns become orthonormal.
typedef struct {
    int64_t tall, narrow;
    float *q;
    float *mirror; // [tall]    the normal of one reflection
    float *along;  // [narrow]  each column's part along it
} Columns;

// Draws the reflection that swaps axis k with a random direction among the axes from k on. Returns
// 2 / |mirror|^2.
HD float draw_mirror(const Columns *c, int64_t k, uint64_t key) {
    double squares = 0;
    for (int64_t i = k; i < c->tall; i++) c->mirror[i] = rng_normal(rng_split(key, (uint64_t)i));
    for (int64_t i = k; i < c->tall; i++) squares += (double)c->mirror[i] * c->mirror[i];
    double length = sqrt(squares), first = c->mirror[k], sign = first < 0 ? -1 : 1;
    c->mirror[k] = (float)(first + sign * length);
    c->q[k * c->narrow + k] = (float)-sign;
    return length > 0 ? (float)(1 / (length * (length + sign * first))) : 0.0f;
}

HD void add_multiple(float *restrict sum, float factor, const float *restrict x, int64_t count) {
    for (int64_t i = 0; i < count; i++) sum[i] += factor * x[i];
}

// A product of random reflections is distributed as the Q of a Gaussian matrix (Stewart, 1980), and
// stays orthogonal in single precision, which Gram-Schmidt does not.
HD void draw_columns(const Columns *c, uint64_t key) {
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

// The same bits from wider vectors.
static void draw_portable(const Columns *c, uint64_t key) { draw_columns(c, key); }
TARGET_AVX2 static void draw_avx2(const Columns *c, uint64_t key) { draw_columns(c, key); }

void orthogonal_draw(float *w, int64_t in, int64_t out, int64_t stride, float gain, uint64_t key) {
    Columns c = {.tall = MAX(in, out), .narrow = MIN(in, out)};
    c.q = NEW_ARRAY(float, c.tall *c.narrow);
    c.mirror = NEW_ARRAY(float, c.tall);
    c.along = NEW_ARRAY(float, c.narrow);
    (cpu_best_isa() == ISA_PORTABLE ? draw_portable : draw_avx2)(&c, key);
    for (int64_t i = 0; i < in; i++)
        for (int64_t j = 0; j < out; j++)
            w[i * stride + j] = gain * c.q[in >= out ? i * out + j : j * in + i];
    free(c.q);
    free(c.mirror);
    free(c.along);
}
