// A net is an MLP, or an ensemble of them on one input, as the net.* settings and a policy's JSON
// describe it. It is only a description: net_build turns it into the ops of a Model.
#pragma once

#include <jansson.h>

#include "common/config/settings.h"
#include "common/model/model.h"

enum {
    NET_MAX_LAYERS = SETTING_LIST_MAX + 1,
    NET_MAX_ENSEMBLE = 64,
    NET_MAX_WIDTH = 1 << 16,
    NET_MAX_INPUTS = 1 << 24,
    NET_MAX_WEIGHTS = 1 << 28,
};

typedef enum {
    LAYER_DENSE,      // activation(x w + b)
    LAYER_NORMALIZED, // activation(layer_norm(x w + b)), with a learned gain and bias
    LAYER_DUELING,    // x w + b is `width` advantages and then a value; it takes no activation
    // These two keep the width of the layer before them.
    LAYER_RESIDUAL, // x + activation(activation(x w1 + b1) w2 + b2), four times as wide inside
    LAYER_RMS,      // activation(rms_norm(x)), with a learned gain
} LayerKind;

typedef struct {
    LayerKind kind;
    int width; // outputs of one ensemble member
    Activation activation;
} LayerSpec;

// A chain of layers. Unless it is normalized, the last has no activation: what its outputs mean is
// for a head or a loss.
typedef struct {
    int inputs, ensemble_size, layer_count;
    LayerSpec layers[NET_MAX_LAYERS];
} NetSpec;

// The settings of the section "net".
typedef struct {
    IntList hidden;
    int activation;                  // an index into the setting's choices
    char encoder[CONFIG_VALUE_SIZE]; // for encoder_parse
    bool layer_norm;
    char recurrent[CONFIG_VALUE_SIZE]; // for cell_parse; cell_settings has its row
} NetConfig;

extern const Setting net_settings[];

// These treat a network past the limits above as bad input.
bool net_spec_check(const NetSpec *spec, Error *err);
bool net_spec_from_config(NetSpec *spec, const NetConfig *config, int inputs, int outputs,
                          int ensemble_size, Error *err);
bool net_spec_from_json(NetSpec *spec, const json_t *json, Error *err);
json_t *net_spec_to_json(const NetSpec *spec);

int net_outputs(const NetSpec *spec); // of one ensemble member

// Appends the layers to a model, on the value `x`, and returns their output. Their tensors are
// PREFIXlayerN.weight and .bias, and .norm.weight and .norm.bias in a normalized layer. A
// residual layer has PREFIXlayerN.expand.* and .contract.*, and an RMS layer only .weight.
int net_build(Model *model, int x, const NetSpec *spec, const char *prefix, ModelInit init);

// A model of these layers alone, with one input and one output.
Model net_model(const NetSpec *spec, ModelInit init);

// The same for training with batch norms, which can be folded into net_model's linear layers. One
// normalizes the input (input.norm) and one follows each product of a residual layer; these layers
// then have no bias. Each MLP of an ensemble takes a copy of the input: [rows, ensemble, inputs].
Model net_model_with_batch_norms(const NetSpec *spec, ModelInit init);
