#include "common/policy/normalizer.h"

#include "common/policy/normalizer_kernels.h"

// A shorter row cannot fill a vector register.
enum { SHORTEST_ROW = 8 };

void normalizer_apply(Device *device, float *obs, const float *mean, const float *scale, int rows,
                      int size) {
    normalizer_apply_strided(device, obs, mean, scale, rows, size, size);
}

void normalizer_apply_strided(Device *device, float *obs, const float *mean, const float *scale,
                              int rows, int size, int stride) {
    Normalize args = {obs, mean, scale, stride};
    if (size >= SHORTEST_ROW)
        normalize_rows(device, rows, size, args);
    else
        normalize_columns(device, size, rows, args);
}
