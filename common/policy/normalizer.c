#include "common/policy/normalizer.h"

#include "common/policy/normalizer_kernels.h"

// A shorter row cannot fill a vector register.
enum { SHORTEST_ROW = 8 };

void normalizer_apply(Device *device, float *obs, const float *mean, const float *scale, int rows,
                      int size) {
    Normalize args = {obs, mean, scale, size};
    if (size >= SHORTEST_ROW)
        normalize_rows(device, rows, size, args);
    else
        normalize_columns(device, size, rows, args);
}
