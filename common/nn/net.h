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

enum {
    NET_MAX_LAYERS = SETTING_LIST_MAX + 1,
    NET_MAX_TENSORS = 64, // of a Net, or of an encoder
    NET_MAX_MEMBERS = 64,
    NET_MAX_WIDTH = 1 << 16,
    NET_MAX_INPUTS = 1 << 24,
    NET_MAX_WEIGHTS = 1 << 28,
    NET_ALIGNMENT = 16, // in floats: every tensor starts on a cache line
};

// The description.

typedef enum { LAYER_DENSE } LayerKind;

typedef struct {
    LayerKind kind;
    int width; // outputs of one member
    Activation activation;
} LayerSpec;

// A chain of layers. The last has no activation: what its outputs mean is for a head or a loss.
typedef struct {
    int inputs, members, layer_count;
    LayerSpec layers[NET_MAX_LAYERS];
} NetSpec;

// The settings of the section "net".
typedef struct {
    IntList hidden;
    int activation;                  // an index into the setting's choices
    char encoder[CONFIG_VALUE_SIZE]; // for encoder_parse
} NetConfig;

extern const Setting net_settings[];

// Both treat a network past the limits above as bad input.
bool net_spec_from_config(NetSpec *spec, const NetConfig *config, int inputs, int outputs,
                          int members, Error *err);
bool net_spec_from_json(NetSpec *spec, const json_t *json, Error *err);
json_t *net_spec_to_json(const NetSpec *spec);

int net_outputs(const NetSpec *spec); // of one member

// Of one row's forward pass, over all members.
int64_t net_multiply_adds(const NetSpec *spec);

// The weights. Gradients and an optimizer's moments are laid out the same way.

// A layer's weight is [E, in, out] and its bias [E, out]. The first layer's input is shared, so its
// weight is one wide [in, E * out].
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

// Appends a tensor named OWNER.ROLE, and works out its count.
void tensors_add(NetTensors *tensors, const char *owner, const char *role, NetTensor tensor);

// Fills a tensor in host memory: uniform within 1 / sqrt(fan_in).
void tensor_draw(float *weights, const NetTensor *tensor, int64_t fan_in, uint64_t key);

// The length of the array, with the padding between tensors. Padding is zero and stays zero.
int64_t net_weight_count(const NetSpec *spec);

// Fills host memory as PyTorch does by default: uniform within 1 / sqrt(in). `network` tells apart
// the networks of one run.
void net_initialize(float *weights, const NetSpec *spec, uint64_t seed, int network);

// Looks through host memory for a NaN or an infinity. If there is one, *found is its tensor.
bool net_find_not_finite(NetTensor *found, const NetSpec *spec, const float *weights);

// The activations. From here on, every float pointer is device memory, and nothing allocates or
// waits for the device.

typedef enum { PASS_FORWARD_ONLY, PASS_WITH_GRADIENTS } PassKind;

// Each use of a network has its own, so that a second forward cannot spoil a pending backward.
typedef struct {
    Device *device;
    NetSpec spec;
    PassKind kind;
    int max_rows;
    int64_t offsets[NET_MAX_LAYERS];  // where each layer's weights start
    float *outputs[NET_MAX_LAYERS];   // [max_rows, E, width]
    float *gradients[NET_MAX_LAYERS]; // likewise, from before the activation; hidden layers only
    const float *input;               // of the latest forward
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
