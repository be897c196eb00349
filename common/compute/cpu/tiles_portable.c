// Tiles of 6 x 8, for any processor. On aarch64 the compiler turns each function here into NEON
// instructions. Baseline x86-64 has no fused multiply-add, so there each one is a call to libm.
#include "common/compute/activation.h"

#define TILES tiles_portable
#define TARGET
#define TILE_VECTORS 2

enum { LANES = 4 };
typedef float SimdVector __attribute__((vector_size(LANES * sizeof(float))));

HD SimdVector load(const float *from) {
    SimdVector x;
    memcpy(&x, from, sizeof x);
    return x;
}

HD void store(float *to, SimdVector x) { memcpy(to, &x, sizeof x); }

static SimdVector load_some(const float *from, int count) {
    return (SimdVector){from[0], count > 1 ? from[1] : 0.0f, count > 2 ? from[2] : 0.0f, 0.0f};
}

static void store_some(float *to, SimdVector x, int count) {
    for (int i = 0; i < count; i++) to[i] = x[i];
}

HD SimdVector splat(float x) { return (SimdVector){x, x, x, x}; }

HD SimdVector multiply_add(SimdVector a, SimdVector b, SimdVector c) {
    return (SimdVector){fmaf(a[0], b[0], c[0]), fmaf(a[1], b[1], c[1]), fmaf(a[2], b[2], c[2]),
                        fmaf(a[3], b[3], c[3])};
}

// Comparing two vectors gives all ones in each lane where the comparison holds.
typedef int32_t Mask __attribute__((vector_size(sizeof(SimdVector))));

HD SimdVector relu(SimdVector x) { return (SimdVector)(~(x < splat(0.0f)) & (Mask)x); }
HD SimdVector relu_backward(SimdVector y, SimdVector dy) {
    return (SimdVector)((y > splat(0.0f)) & (Mask)dy);
}

HD SimdVector zip_low(SimdVector a, SimdVector b) { return (SimdVector){a[0], b[0], a[1], b[1]}; }
HD SimdVector zip_high(SimdVector a, SimdVector b) { return (SimdVector){a[2], b[2], a[3], b[3]}; }
HD SimdVector even_quads(SimdVector a, SimdVector b) { return (void)b, a; }
HD SimdVector odd_quads(SimdVector a, SimdVector b) { return (void)a, b; }

#include "common/compute/cpu/tiles_template.h"
