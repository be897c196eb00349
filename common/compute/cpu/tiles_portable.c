// Tiles of 6 x 8, for any processor. On aarch64 the compiler turns each function here into NEON
// instructions. Baseline x86-64 has no fused multiply-add, so there each one is a call to libm.
#include "common/compute/activation.h"

#define TILES tiles_portable
#define TARGET
#define TILE_VECTORS 2

enum { LANES = 4 };
typedef float Vector __attribute__((vector_size(LANES * sizeof(float))));

HD Vector load(const float *from) {
    Vector x;
    memcpy(&x, from, sizeof x);
    return x;
}

HD void store(float *to, Vector x) { memcpy(to, &x, sizeof x); }

static Vector load_some(const float *from, int count) {
    return (Vector){from[0], count > 1 ? from[1] : 0.0f, count > 2 ? from[2] : 0.0f, 0.0f};
}

static void store_some(float *to, Vector x, int count) {
    for (int i = 0; i < count; i++) to[i] = x[i];
}

HD Vector splat(float x) { return (Vector){x, x, x, x}; }

HD Vector multiply_add(Vector a, Vector b, Vector c) {
    return (Vector){fmaf(a[0], b[0], c[0]), fmaf(a[1], b[1], c[1]), fmaf(a[2], b[2], c[2]),
                    fmaf(a[3], b[3], c[3])};
}

// Comparing two vectors gives all ones in each lane where the comparison holds.
typedef int32_t Mask __attribute__((vector_size(sizeof(Vector))));

HD Vector relu(Vector x) { return (Vector)(~(x < splat(0.0f)) & (Mask)x); }
HD Vector relu_backward(Vector y, Vector dy) { return (Vector)((y > splat(0.0f)) & (Mask)dy); }

HD Vector zip_low(Vector a, Vector b) { return (Vector){a[0], b[0], a[1], b[1]}; }
HD Vector zip_high(Vector a, Vector b) { return (Vector){a[2], b[2], a[3], b[3]}; }
HD Vector even_quads(Vector a, Vector b) { return (void)b, a; }
HD Vector odd_quads(Vector a, Vector b) { return (void)a, b; }

#include "common/compute/cpu/tiles_template.h"
