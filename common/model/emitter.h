// An Emitter writes a computation in another language, one primitive at a time. tools/export has
// one for ONNX and one for C, so an op or a head describes its export once.
#pragma once

#include "common/compute/convolution.h"

// A vector of floats in the exported program, for one observation.
typedef struct {
    int width;
    bool last_use; // nothing reads it after this primitive, which may therefore overwrite it
    // The emitter's own.
    char name[96];
    ImageShape channels_first; // not zero while ONNX holds it as such an image
} Symbol;

typedef enum {
    UNARY_RELU,
    UNARY_TANH,
    UNARY_SIGMOID,
    UNARY_SQRT,     // of x > 0
    UNARY_TRUNCATE, // of |x| < 2^31
} Unary;
typedef enum {
    BINARY_ADD,
    BINARY_SUBTRACT,
    BINARY_MULTIPLY,
    BINARY_DIVIDE,
    BINARY_MIN,
    BINARY_MAX
} Binary;

// Weights are host memory, laid out as the ops' tensors are.
typedef struct Emitter Emitter;
struct Emitter {
    const char *scope; // what is being computed, such as an op's name; for readable names
    Symbol (*constant)(Emitter *e, const float *values, int width);
    Symbol (*unary)(Emitter *e, Unary function, Symbol x);
    Symbol (*binary)(Emitter *e, Binary function, Symbol a,
                     Symbol b); // b is as wide as a, or one number
    Symbol (*slice)(Emitter *e, Symbol x, int first, int width);
    Symbol (*concat)(Emitter *e, const Symbol *parts, int count);
    Symbol (*mean)(Emitter *e, Symbol x);
    Symbol (*matmul)(Emitter *e, Symbol x, const float *weight, const float *bias, int width);
    Symbol (*convolve)(Emitter *e, Symbol x, const ImageWindow *window, const float *weight,
                       const float *bias);
    Symbol (*pool)(Emitter *e, Symbol x, const ImageWindow *window, bool average);
    // Normalizes each `width` numbers of x apart, all with the same gain[width] and bias[width].
    Symbol (*layer_norm)(Emitter *e, Symbol x, int width, const float *gain, const float *bias,
                         float epsilon);
};

static inline Symbol emit_number(Emitter *e, float value) { return e->constant(e, &value, 1); }

// These two write nothing if the result is their input.

static inline Symbol emit_slice(Emitter *e, Symbol x, int first, int width) {
    return width == x.width ? x : e->slice(e, x, first, width);
}

static inline Symbol emit_concat(Emitter *e, const Symbol *parts, int count) {
    return count == 1 ? parts[0] : e->concat(e, parts, count);
}

// (x - mean) * scale, clipped to [-limit, limit]. It may overwrite x.
static inline Symbol emit_standardize(Emitter *e, Symbol x, const float *mean, const float *scale,
                                      float limit) {
    const Binary functions[] = {BINARY_SUBTRACT, BINARY_MULTIPLY, BINARY_MAX, BINARY_MIN};
    const float *operands[] = {mean, scale, &(float){-limit}, &limit};
    for (int i = 0; i < COUNT_OF(functions); i++) {
        x.last_use = true;
        x = e->binary(e, functions[i], x, e->constant(e, operands[i], i < 2 ? x.width : 1));
    }
    return x;
}
