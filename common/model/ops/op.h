// What a kind of op provides, and the table of all kinds. An op knows nothing of its neighbours:
// model_pass.c hands it its arrays, and model_plan.c decides what is fused.
#pragma once

#include "common/model/emitter.h"
#include "common/model/model.h"

enum { OP_MAX_TENSORS = 4 };

// Rows that may be some columns of a wider array.
typedef struct {
    const float *data;
    int64_t stride; // from row to row, in floats
} MatrixView;

// One op's part of a pass. Every array is in device memory, and has `rows` rows.
typedef struct {
    Device *device;
    const Op *op;
    int rows; // over all steps
    ValueShape in[OP_MAX_INPUTS];
    MatrixView x[OP_MAX_INPUTS];
    const float *weights[OP_MAX_TENSORS]; // its tensors, in the order that `shape` added them
    float *y;
    float *saved;     // [rows, op->saved_width] or [op->saved_once]  kept for the backward pass
    float *workspace; // holds nothing between calls
    Activation activation, input_activation; // fused: see OpTraits

    // For a batch norm; as in BatchStatistics. `moving` is `weights` again, or all NULL.
    const float *valid, *valid_count;
    float *moving[OP_MAX_TENSORS];

    // For a recurrent op; as in ModelInput, but the states begin at its own columns.
    int steps;
    const uint8_t *first;
    const float *state_in;
    float *state_out;
    int64_t state_stride;

    // For the backward pass. What is NULL is not wanted, and the rest is overwritten.
    MatrixView dy; // dense, unless the op has OP_GRADIENT_IS_VIEW
    float *d_weights[OP_MAX_TENSORS], *dx[OP_MAX_INPUTS];
    MatrixView *dx_views; // [op->input_count]  in place of dx, with OP_GRADIENT_IS_VIEW
} OpCall;

// One op's part of an export, of one row and one step. Weights are host memory.
typedef struct {
    const Op *op;
    Symbol x[OP_MAX_INPUTS];
    const float *weights[OP_MAX_TENSORS];
    Symbol *state; // a recurrent op reads it, and replaces it with the next
} OpExport;

// Optional abilities, which save launches. An op is right without any but OP_SKIPS_ZERO_GRADIENTS.
typedef enum {
    // Forward applies `activation`, which is the next op. dy is from before that activation ...
    OP_FUSES_ACTIVATION = 1,
    // ... or with this, from after it.
    OP_FUSES_ACTIVATION_GRADIENT = 2,
    // Backward carries dx through `input_activation`, which made x.
    OP_FUSES_INPUT_ACTIVATION = 4,
    // Each dx is some columns of dy. Backward only points dx_views at them.
    OP_GRADIENT_IS_VIEW = 8,
    // Backward never writes the parts of dx that are always zero.
    OP_SKIPS_ZERO_GRADIENTS = 16,
    // Backward may be two calls that run side by side: one for d_weights, and one for dx.
    OP_SPLITS_BACKWARD = 32,
    // d_weights[1] is the sum of dy over rows, and is NULL if the pass makes that sum itself.
    OP_BIAS_SUMS_DY = 64,
} OpTraits;

struct OpType {
    const char *name;
    // Sets the op's shape, and any multiply_adds, saved floats and state_width. Adds its tensors.
    void (*shape)(Op *op, Tensors *tensors, const ValueShape *in);
    // In floats, for up to `rows` rows. `kind` is what is asked of this op, not of the whole model.
    int64_t (*workspace)(Device *device, const Op *op, int rows, PassKind kind);
    void (*forward)(const OpCall *call);
    void (*backward)(const OpCall *call);
    Symbol (*emit)(Emitter *e, const OpExport *call);
    unsigned traits;
};

// The table. Kind NAME is `const OpType op_NAME`, in ops/NAME.c.
#define OP_TYPES(ROW) \
    ROW(linear)       \
    ROW(conv)         \
    ROW(pool)         \
    ROW(layer_norm)   \
    ROW(activation)   \
    ROW(concat)       \
    ROW(add)          \
    ROW(dueling)      \
    ROW(gru)          \
    ROW(lstm)         \
    ROW(min_gru)      \
    ROW(batch_norm)   \
    ROW(rms_norm)

#define OP_DECLARE(name) extern const OpType op_##name;
OP_TYPES(OP_DECLARE)
#undef OP_DECLARE

// Shared by the ops.

static inline int64_t value_size(ValueShape shape) { return (int64_t)shape.ensemble * shape.width; }

// For an op that cannot take some columns of a wider array, as one of a model's several inputs is.
const float *op_dense_input(const OpCall *call);

int64_t op_no_workspace(Device *device, const Op *op, int rows, PassKind kind);

// What a call of op_conv asks of the device.
Convolution op_convolution(const OpCall *call, ConvolutionKind kind);

// Adds the tensor OP.SUFFIX.
void op_add_tensor(const Op *op, Tensors *tensors, const char *suffix, Tensor tensor);

// Adds OP.weight and, without args.no_bias, OP.bias. Only their shapes are given: they are drawn as
// op->init says.
void op_add_weight_and_bias(const Op *op, Tensors *tensors, Tensor weight, Tensor bias);

// out[rows, width] = a + b, carried back through the activation whose output was y. b.data may be
// NULL, and so may y if there is no activation. `a` may be `out`.
void op_sum(Device *device, float *out, MatrixView a, MatrixView b, Activation activation,
            const float *y, int rows, int width);
