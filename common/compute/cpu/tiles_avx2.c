// Tiles of 6 x 16: 12 of the 16 registers hold sums.
#include "common/compute/kernel.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define TILES tiles_avx2
#define TARGET TARGET_AVX2
#define TILE_VECTORS 2

typedef __m256 Vector;
enum { LANES = 8 };

TARGET HD __m256i first_lanes(int count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

TARGET HD Vector load(const float *from) { return _mm256_loadu_ps(from); }
TARGET HD void store(float *to, Vector x) { _mm256_storeu_ps(to, x); }

TARGET HD Vector load_some(const float *from, int count) {
    return _mm256_maskload_ps(from, first_lanes(count));
}

TARGET HD void store_some(float *to, Vector x, int count) {
    _mm256_maskstore_ps(to, first_lanes(count), x);
}

TARGET HD Vector splat(float x) { return _mm256_set1_ps(x); }
TARGET HD Vector multiply_add(Vector a, Vector b, Vector c) { return _mm256_fmadd_ps(a, b, c); }

// The instruction returns its second operand when that is a NaN or -0.
TARGET HD Vector relu(Vector x) { return _mm256_max_ps(splat(0.0f), x); }

TARGET HD Vector relu_backward(Vector y, Vector dy) {
    return _mm256_and_ps(_mm256_cmp_ps(y, splat(0.0f), _CMP_GT_OQ), dy);
}

TARGET HD Vector zip_low(Vector a, Vector b) { return _mm256_unpacklo_ps(a, b); }
TARGET HD Vector zip_high(Vector a, Vector b) { return _mm256_unpackhi_ps(a, b); }
TARGET HD Vector even_quads(Vector a, Vector b) { return _mm256_permute2f128_ps(a, b, 0x20); }
TARGET HD Vector odd_quads(Vector a, Vector b) { return _mm256_permute2f128_ps(a, b, 0x31); }

#include "common/compute/cpu/tiles_template.h"
#endif
