// Tiles of 6 x 16: 12 of the 16 registers hold sums.
#include "common/compute/kernel.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define TILES tiles_avx2
#define TARGET TARGET_AVX2
#define TILE_VECTORS 2

typedef __m256 SimdVector;
enum { LANES = 8 };

TARGET HD __m256i first_lanes(int count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

TARGET HD SimdVector load(const float *from) { return _mm256_loadu_ps(from); }
TARGET HD void store(float *to, SimdVector x) { _mm256_storeu_ps(to, x); }

TARGET HD SimdVector load_some(const float *from, int count) {
    return _mm256_maskload_ps(from, first_lanes(count));
}

TARGET HD void store_some(float *to, SimdVector x, int count) {
    _mm256_maskstore_ps(to, first_lanes(count), x);
}

TARGET HD SimdVector splat(float x) { return _mm256_set1_ps(x); }
TARGET HD SimdVector multiply_add(SimdVector a, SimdVector b, SimdVector c) {
    return _mm256_fmadd_ps(a, b, c);
}

// The instruction returns its second operand when that is a NaN or -0.
TARGET HD SimdVector relu(SimdVector x) { return _mm256_max_ps(splat(0.0f), x); }

TARGET HD SimdVector relu_backward(SimdVector y, SimdVector dy) {
    return _mm256_and_ps(_mm256_cmp_ps(y, splat(0.0f), _CMP_GT_OQ), dy);
}

TARGET HD SimdVector zip_low(SimdVector a, SimdVector b) { return _mm256_unpacklo_ps(a, b); }
TARGET HD SimdVector zip_high(SimdVector a, SimdVector b) { return _mm256_unpackhi_ps(a, b); }
TARGET HD SimdVector even_quads(SimdVector a, SimdVector b) {
    return _mm256_permute2f128_ps(a, b, 0x20);
}
TARGET HD SimdVector odd_quads(SimdVector a, SimdVector b) {
    return _mm256_permute2f128_ps(a, b, 0x31);
}

#include "common/compute/cpu/tiles_template.h"
#endif
