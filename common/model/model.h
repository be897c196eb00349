// A network is three separate things: its description (a Model, which is a static list of ops), its
// weights (one flat array of floats) and its activations (a ModelPass). A target network is just
// other weights.
//
//     ModelOutput out = model_forward(&pass, weights, (ModelInput){obs, rows});
//     ... a loss kernel turns out.values[0] into d_logits ...
//     model_backward(&pass, weights, (ModelGradients){{d_logits}, rows, .weights = grads});
//
// net.h and encoder.h build the usual lists, and ops/op.h says what a kind of op provides.
#pragma once

#include "common/base/arena.h"
#include "common/compute/device.h"
#include "common/model/emitter.h"
#include "common/model/tensors.h"

enum { MODEL_MAX_OPS = 224, MODEL_MAX_OUTPUTS = 2, OP_MAX_INPUTS = 16, OP_MAX_USES = 8 };

// The description. A value is the result of an op, and is known by that op's index in the list.

// Of one row. An array of such values is [steps, rows, ensemble, width].
typedef struct {
    int ensemble, width;
} ValueShape;

// Each kind of op reads those that it needs.
typedef struct {
    int width;    // outputs of one ensemble member; for a layer norm, 0 or an image's channels
    int ensemble; // if positive, the size of the ensemble that shares the op's input
    Activation activation;
    ImageWindow window;
    bool average; // of a pool, which otherwise takes the maximum
    bool no_bias; // of a linear layer
} OpArgs;

typedef struct OpType OpType;

typedef struct {
    const OpType *type; // NULL for an input of the model
    char name[56];      // "layer0": the prefix of its tensors' names
    int input_count;
    int in[OP_MAX_INPUTS]; // earlier values; a residual block is add(x, block(x))
    OpArgs args;
    TensorInit init; // the scheme, gain, network and draw of its first tensor

    // Set by model_add.
    ValueShape shape;
    int first_tensor, tensor_count;
    int offset;      // in a row of the model's input or, for a recurrent op, of its state
    int state_width; // 0 unless it is recurrent
    int saved_width; // floats of each row that its forward pass keeps for its backward pass
    int saved_once;  // likewise, of the whole batch
    int64_t multiply_adds;
} Op;

// Starts as {0}.
typedef struct {
    int count, output_count;
    Op ops[MODEL_MAX_OPS];
    int outputs[MODEL_MAX_OUTPUTS];
    Tensors tensors; // the ops' in list order, and any that a caller adds, such as a log std
    int input_width, state_width; // floats in one row
    int64_t multiply_adds;        // of one row's forward pass
} Model;

// How a builder's layers get their initial weights. {0} will do for a model that is not trained.
typedef struct {
    WeightInit scheme;
    int network;                    // tells apart the random numbers of the networks of one run
    float hidden_gain, output_gain; // multiply a net's hidden layers and its last; 0 stands for 1
} ModelInit;

// Each appends to the list and returns the new value. An input is the next `width` columns of the
// one array that a forward pass takes. Shapes that do not fit are a bug: builders check users'
// sizes.
int model_add_input(Model *model, int width);
int model_add_ensemble_input(Model *model, ValueShape shape); // each MLP has columns of its own
int model_add(Model *model, Op op);
int model_add_activation(Model *model, int x, Activation activation); // x itself for none

void model_add_output(Model *model, int value);
ValueShape model_output_shape(const Model *model, int output);

// The activations. From here on, every array is in device memory, and nothing allocates or waits
// for the device.

typedef enum {
    PASS_FORWARD_ONLY,
    PASS_WITH_GRADIENTS,       // of the weights
    PASS_WITH_INPUT_GRADIENTS, // of the weights, the input or both; for a model with one input
} PassKind;

// With this, batch norms use the statistics of the batch. Left zeroed, they use their running ones.
typedef struct {
    const float *valid;       // [steps, rows]  1, or 0 for a row that the statistics leave out
    const float *valid_count; // its sum
    float *weights; // the pass's own, whose running statistics then follow the batch; may be NULL
} BatchStatistics;

typedef struct {
    const float *x; // [steps, rows, input_width]
    int rows;
    unsigned only;     // a bit for each output that is wanted; 0 for all
    int gradient_rows; // the most that the backward pass will take; 0 for all

    // The time axis. Only a recurrent op loops over it: the others see steps * rows rows.
    int steps;             // 0 stands for 1
    const uint8_t *first;  // [steps, rows]  an episode starts here, from a zero state; may be NULL
    const float *state_in; // [rows, state_width]  before the first step; NULL for zeros
    float *state_out;      // [rows, state_width]  after the last; may be NULL, but not state_in

    BatchStatistics batch; // with it, the backward pass takes all rows
} ModelInput;

// Each is [steps, rows, ensemble, width], and good until the pass's next forward.
typedef struct {
    const float *values[MODEL_MAX_OUTPUTS];
} ModelOutput;

typedef struct {
    const float *outputs[MODEL_MAX_OUTPUTS]; // given: the loss's gradient by each output
    int rows; // the first so many of the latest forward; all of them if it had several steps
    // Wanted. Each is overwritten, or skipped if it is NULL.
    float *weights; // [tensors.floats]  summed over rows; a tensor of no op is left alone
    float *input;   // [steps, rows, input_width]  summed over the ensemble
} ModelGradients;

typedef struct {
    uint8_t op, input;
} OpUse;

// What a pass holds for one op. Only model*.c and ensemble.c look inside.
typedef struct {
    int use_count;
    OpUse uses[OP_MAX_USES];                 // the ops that read its value, in list order
    unsigned outputs;                        // a bit for each output that depends on it
    bool learns;                             // it has tensors, or depends on an op that has
    bool fused;                              // it is an activation that the op before it applies
    Activation activation, input_activation; // fused into it
    Activation sum_activation;               // fused into the sum that makes its dy
    int stack_layers;                        // of the ConvolutionStack that begins here, or 0
    float *y, *dy, *dx[OP_MAX_INPUTS], *saved;
} OpSlot;

// Each use of a model has its own, so that a second forward cannot spoil a pending backward.
typedef struct {
    Device *device;
    Model model;
    PassKind kind;
    int max_rows; // steps * rows
    OpSlot slots[MODEL_MAX_OPS];
    float *workspaces[1 << MODEL_MAX_OUTPUTS];        // by OpSlot.outputs
    float *branch_workspaces[1 << MODEL_MAX_OUTPUTS]; // for weight gradients on a branch
    int64_t branch_multiply_adds; // of the ops that only one of two outputs needs
    ModelInput input;             // of the latest forward
} ModelPass;

// Copies the model. The arena owns the memory; ask arena_ok before using it.
void model_pass_init(ModelPass *pass, Device *device, Arena *arena, const Model *model,
                     int max_rows, PassKind kind);

// With two outputs, such as logits and a value, the ops that only one of them needs are the
// branches of a Fork, in both directions.
ModelOutput model_forward(ModelPass *pass, const float *weights, ModelInput input);

// The first output, for one step. A model with no layers returns `x` itself.
static inline const float *model_apply(ModelPass *pass, const float *weights, const float *x,
                                       int rows) {
    return model_forward(pass, weights, (ModelInput){.x = x, .rows = rows}).values[0];
}

// After a forward of all outputs, whose weights and input must not have changed since. No gradient
// goes to state_in.
void model_backward(ModelPass *pass, const float *weights, ModelGradients gradients);

// Exports one step of one row, and returns the first output. The weights are host memory. If the
// model is recurrent, *state is its state, and becomes the next.
Symbol model_emit(Emitter *e, const Model *model, const float *weights, Symbol x, Symbol *state);
