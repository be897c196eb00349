// A network's description, from settings and as JSON.
#include <inttypes.h>

#include "common/base/json.h"
#include "common/model/net.h"

const Setting net_settings[] = {
    SETTING(TEXT, NetConfig, encoder, "none",
            "layers for sequences and images: auto, or such as conv 32x3 stride 2, maxpool 2"),
    SETTING(LIST, NetConfig, hidden, "256, 256", "the width of each hidden layer", .min = 1,
            .max = NET_MAX_WIDTH),
    SETTING(CHOICE, NetConfig, activation, "relu", "what follows each hidden layer",
            .choices = "relu|tanh"),
    SETTING(BOOL, NetConfig, layer_norm, "false",
            "normalizes each hidden layer before its activation"),
    {0},
};
static const Activation activation_choices[] = {ACTIVATION_RELU, ACTIVATION_TANH};

static const char *const kind_names[] = {[LAYER_DENSE] = "dense",
                                         [LAYER_NORMALIZED] = "normalized",
                                         [LAYER_DUELING] = "dueling",
                                         [LAYER_RESIDUAL] = "residual",
                                         [LAYER_RMS] = "rms"};
static const char *const activation_names[] = {
    [ACTIVATION_NONE] = "none", [ACTIVATION_RELU] = "relu", [ACTIVATION_TANH] = "tanh"};

int net_outputs(const NetSpec *spec) { return spec->layers[spec->layer_count - 1].width; }

static bool check_size(int size, int max, const char *what, Error *err) {
    if (size >= 1 && size <= max) return true;
    return bad_input(err, "a network takes 1 to %d %s, not %d", max, what, size);
}

static bool check_layer(const NetSpec *spec, int i, Error *err) {
    const LayerSpec *layer = &spec->layers[i];
    bool last = i + 1 == spec->layer_count;
    if (!check_size(layer->width, NET_MAX_WIDTH, "units in a layer", err)) return false;
    if ((layer->kind == LAYER_RESIDUAL || layer->kind == LAYER_RMS) &&
        (i == 0 || layer->width != spec->layers[i - 1].width))
        return bad_input(err, "a layer of the kind %s must follow one of its own width",
                         kind_names[layer->kind]);
    if (layer->kind == LAYER_DUELING && !last)
        return bad_input(err, "only a network's last layer can be dueling");
    if (last && layer->kind != LAYER_NORMALIZED && layer->activation != ACTIVATION_NONE)
        return bad_input(err, "a network's last layer takes no activation unless it is normalized");
    return true;
}

bool net_spec_check(const NetSpec *spec, Error *err) {
    if (!check_size(spec->inputs, NET_MAX_INPUTS, "inputs", err) ||
        !check_size(spec->ensemble_size, NET_MAX_ENSEMBLE, "ensemble members", err) ||
        !check_size(spec->layer_count, NET_MAX_LAYERS, "layers", err))
        return false;
    for (int i = 0; i < spec->layer_count; i++)
        if (!check_layer(spec, i, err)) return false;
    int64_t weights = net_model(spec, (ModelInit){0}).tensors.floats;
    if (weights > NET_MAX_WEIGHTS)
        return bad_input(err, "a network takes at most %d weights, not %" PRId64, NET_MAX_WEIGHTS,
                         weights);
    return true;
}

bool net_spec_from_config(NetSpec *spec, const NetConfig *config, int inputs, int outputs,
                          int ensemble_size, Error *err) {
    *spec = (NetSpec){.inputs = inputs, .ensemble_size = ensemble_size};
    Activation activation = activation_choices[config->activation];
    LayerKind kind = config->layer_norm ? LAYER_NORMALIZED : LAYER_DENSE;
    for (int i = 0; i < config->hidden.count; i++)
        spec->layers[spec->layer_count++] = (LayerSpec){kind, config->hidden.items[i], activation};
    spec->layers[spec->layer_count++] = (LayerSpec){LAYER_DENSE, outputs, ACTIVATION_NONE};
    return net_spec_check(spec, err) || failure_in(err, "net.hidden");
}

static bool layer_from_json(LayerSpec *layer, const json_t *json, Error *err) {
    int kind = 0, activation = 0;
    if (!json_get_choice(&kind, json, "kind", kind_names, COUNT_OF(kind_names), err) ||
        !json_get_int(&layer->width, json, "width", 1, NET_MAX_WIDTH, err) ||
        !json_get_choice(&activation, json, "activation", activation_names,
                         COUNT_OF(activation_names), err))
        return false;
    layer->kind = (LayerKind)kind;
    layer->activation = (Activation)activation;
    return true;
}

bool net_spec_from_json(NetSpec *spec, const json_t *json, Error *err) {
    *spec = (NetSpec){0};
    if (!json_get_int(&spec->inputs, json, "inputs", 1, NET_MAX_INPUTS, err) ||
        !json_get_int(&spec->ensemble_size, json, "members", 1, NET_MAX_ENSEMBLE, err))
        return false;
    const json_t *layers = json_get_array(json, "layers", NET_MAX_LAYERS, err);
    if (!layers) return false;
    spec->layer_count = (int)json_array_size(layers);
    for (int i = 0; i < spec->layer_count; i++)
        if (!layer_from_json(&spec->layers[i], json_array_get(layers, i), err))
            return failure_in(err, "layer %d", i);
    return net_spec_check(spec, err);
}

json_t *net_spec_to_json(const NetSpec *spec) {
    json_t *layers = json_array();
    for (int i = 0; i < spec->layer_count; i++) {
        const LayerSpec *layer = &spec->layers[i];
        json_add(layers,
                 json_pack("{ss si ss}", "kind", kind_names[layer->kind], "width", layer->width,
                           "activation", activation_names[layer->activation]));
    }
    return json_made(json_pack("{si si so}", "inputs", spec->inputs, "members", spec->ensemble_size,
                               "layers", layers));
}
