// Tiles of 6 x 64: 24 of the 32 registers hold sums.
#include "common/compute/kernel.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define TILES tiles_avx512
#define TARGET TARGET_AVX512
#define TILE_VECTORS 4

typedef __m512 SimdVector;
enum { LANES = 16 };

TARGET HD __mmask16 first_lanes(int count) { return (__mmask16)((1u << count) - 1); }

TARGET HD SimdVector load(const float *from) { return _mm512_loadu_ps(from); }
TARGET HD void store(float *to, SimdVector x) { _mm512_storeu_ps(to, x); }

TARGET HD SimdVector load_some(const float *from, int count) {
    return _mm512_maskz_loadu_ps(first_lanes(count), from);
}

TARGET HD void store_some(float *to, SimdVector x, int count) {
    _mm512_mask_storeu_ps(to, first_lanes(count), x);
}

TARGET HD SimdVector splat(float x) { return _mm512_set1_ps(x); }
TARGET HD SimdVector multiply_add(SimdVector a, SimdVector b, SimdVector c) {
    return _mm512_fmadd_ps(a, b, c);
}

// The instruction returns its second operand when that is a NaN or -0.
TARGET HD SimdVector relu(SimdVector x) { return _mm512_max_ps(splat(0.0f), x); }

TARGET HD SimdVector relu_backward(SimdVector y, SimdVector dy) {
    return _mm512_maskz_mov_ps(_mm512_cmp_ps_mask(y, splat(0.0f), _CMP_GT_OQ), dy);
}

TARGET HD SimdVector zip_low(SimdVector a, SimdVector b) { return _mm512_unpacklo_ps(a, b); }
TARGET HD SimdVector zip_high(SimdVector a, SimdVector b) { return _mm512_unpackhi_ps(a, b); }
TARGET HD SimdVector even_quads(SimdVector a, SimdVector b) {
    return _mm512_shuffle_f32x4(a, b, 0x88);
}
TARGET HD SimdVector odd_quads(SimdVector a, SimdVector b) {
    return _mm512_shuffle_f32x4(a, b, 0xdd);
}

#include "common/compute/cpu/tiles_template.h"
#endif
