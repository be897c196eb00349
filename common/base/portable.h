// The few words that let one header be compiled as C11 for the CPU and as C++ for CUDA.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// HD marks a function that runs on the host and on the device. It is always inlined, so it takes
// on the instruction set of the loop that calls it.
#ifdef __CUDACC__
#define HD static __host__ __device__ __forceinline__
#else
#define HD static inline __attribute__((always_inline))
#endif

#ifdef __cplusplus
#define C_API_BEGIN extern "C" {
#define C_API_END }
#else
#define C_API_BEGIN
#define C_API_END
#endif

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

HD int64_t ceil_div(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }
HD int64_t round_up(int64_t value, int64_t unit) { return ceil_div(value, unit) * unit; }
