// A network is three separate things: its description (NetSpec), its weights (one flat array of
// floats) and its activations (a Pass). A target network is just other weights.
//
// Every network is an ensemble of E members that see the same input; usually E is 1. Activations
// are [B, E, n], so a layer is one matrix product however many members there are.
#pragma once

#include <jansson.h>

#include "common/base/arena.h"
#include "common/base/settings.h"
#include "common/compute/device.h"
#include "common/nn/layer_norm.h"

enum {
    NET_MAX_LAYERS = SETTING_LIST_MAX + 1,
    NET_MAX_TENSORS = 4 * NET_MAX_LAYERS, // of a Net, or of an encoder
    NET_MAX_MEMBERS = 64,
    NET_MAX_WIDTH = 1 << 16,
    NET_MAX_INPUTS = 1 << 24,
    NET_MAX_WEIGHTS = 1 << 28,
    NET_ALIGNMENT = 16, // in floats: every tensor starts on a cache line
};

// The description.

typedef enum {
    LAYER_DENSE,      // activation(x w + b)
    LAYER_NORMALIZED, // activation(layer_norm(x w + b)), with a learned gain and bias
    LAYER_DUELING,    // x w + b is `width` advantages and then a value; it takes no activation
} LayerKind;

typedef struct {
    LayerKind kind;
    int width; // outputs of one member
    Activation activation;
} LayerSpec;

// A chain of layers. Unless it is normalized, the last has no activation: what its outputs mean is
// for a head or a loss.
typedef struct {
    int inputs, members, layer_count;
    LayerSpec layers[NET_MAX_LAYERS];
} NetSpec;

// The settings of the section "net".
typedef struct {
    IntList hidden;
    int activation;                  // an index into the setting's choices
    char encoder[CONFIG_VALUE_SIZE]; // for encoder_parse
    bool layer_norm;
} NetConfig;

extern const Setting net_settings[];

// These treat a network past the limits above as bad input.
bool net_spec_check(const NetSpec *spec, Error *err);
bool net_spec_from_config(NetSpec *spec, const NetConfig *config, int inputs, int outputs,
                          int members, Error *err);
bool net_spec_from_json(NetSpec *spec, const json_t *json, Error *err);
json_t *net_spec_to_json(const NetSpec *spec);

int net_outputs(const NetSpec *spec); // of one member

// Of one row's forward pass, over all members.
int64_t net_multiply_adds(const NetSpec *spec);

// The weights. Gradients and an optimizer's moments are laid out the same way.

// A layer's weight is [E, in, out] and its bias [E, out]. The first layer's input is shared, so its
// weight is one wide [in, E * out]. A normalized layer adds norm.weight (the gain) and norm.bias,
// both [E, out].
typedef struct {
    char name[64]; // "layer0.weight"
    int rank;
    int64_t shape[4];
    int64_t offset, count; // in floats
} NetTensor;

typedef struct {
    int count;
    NetTensor items[NET_MAX_TENSORS];
} NetTensors;

NetTensors net_tensors(const NetSpec *spec);

// Where a layer's parts start in the weights. Those that it lacks are empty.
typedef struct {
    int64_t dense, norm_gain, norm_bias, end;
} LayerPlace;

LayerPlace layer_place(const NetSpec *spec, int layer, int64_t start);

// Appends a tensor named OWNER.ROLE, and works out its count.
void tensors_add(NetTensors *tensors, const char *owner, const char *role, NetTensor tensor);

// Fills a tensor in host memory: uniform within 1 / sqrt(fan_in).
void tensor_draw(float *weights, const NetTensor *tensor, int64_t fan_in, uint64_t key);

// The length of the array, with the padding between tensors. Padding is zero and stays zero.
int64_t net_weight_count(const NetSpec *spec);

// Fills host memory as PyTorch does by default: uniform within 1 / sqrt(in), with a gain of 1 and
// no bias in a norm. `network` tells apart the networks of one run.
void net_initialize(float *weights, const NetSpec *spec, uint64_t seed, int network);

// The activations. From here on, every float pointer is device memory, and nothing allocates or
// waits for the device.

typedef enum { PASS_FORWARD_ONLY, PASS_WITH_GRADIENTS } PassKind;

// Arrays are [max_rows, E, n]. Those that the layer or the kind of pass has no use for are NULL.
typedef struct {
    LayerPlace place;
    float *product; // x w + b; for LAYER_DENSE, the same array as `output`
    float *output;
    float *d_output; // of a hidden layer; for LAYER_DENSE, from before the activation
    float *d_product, *gain_terms;
    NormStatistics *statistics;
} PassLayer;

// Each use of a network has its own, so that a second forward cannot spoil a pending backward.
typedef struct {
    Device *device;
    NetSpec spec;
    PassKind kind;
    int max_rows;
    PassLayer layers[NET_MAX_LAYERS];
    const float *input; // of the latest forward
} Pass;

// The arena owns its memory; ask arena_ok before using it.
void pass_init(Pass *pass, Device *device, Arena *arena, const NetSpec *spec, int max_rows,
               PassKind kind);

// From input[rows, inputs] to the result, [rows, E, outputs], which is good until the next forward.
const float *net_forward(Pass *pass, const float *weights, const float *input, int rows);

// The gradients that a caller wants. Each is overwritten, or skipped if it is NULL.
typedef struct {
    float *params; // [net_weight_count]  summed over rows
    float *input;  // [rows, inputs]      summed over members
} NetGradients;

// Carries d_output[rows, E, outputs] back through the first `rows` rows of the latest forward. The
// weights and the input must not have changed since.
void net_backward(Pass *pass, NetGradients wanted, const float *weights, const float *d_output,
                  int rows);
