// A policy as a Model, and where each tensor lies in its weights.
#include "common/policy/heads.h"
#include "common/policy/policy.h"

static void add_vector(Model *model, const char *name, int count, TensorRole role, float initial) {
    tensors_add(&model->tensors, name,
                (Tensor){.rank = 1, .shape = {count}, .role = role, .init.constant = initial});
}

// An encoder without layers may be zeroed, and so not know its inputs.
int policy_features(const PolicySpec *spec) {
    if (spec->encoder.layer_count > 0) return encoder_features(&spec->encoder);
    return spaces_observation_size(&spec->spaces);
}

bool policy_plan_layers(PolicySpec *spec, const NetConfig *config, int outputs, Error *err) {
    int features = policy_features(spec);
    if (!cell_parse(&spec->cell, config->recurrent, features, err))
        return failure_in(err, "net.recurrent");
    int inputs = spec->cell.kind == CELL_NONE ? features : spec->cell.width;
    return net_spec_from_config(&spec->net, config, inputs, outputs, 1, err);
}

int policy_build(Model *model, const PolicySpec *spec, ModelInit init) {
    int inputs = spec->cell.kind == CELL_NONE ? spec->net.inputs : policy_features(spec);
    int features = spec->encoder.layer_count > 0 ? encoder_build(model, &spec->encoder, init)
                                                 : model_add_input(model, inputs);
    features = cell_build(model, features, &spec->cell, init);
    model_add_output(model, net_build(model, features, &spec->net, "", init));
    if (heads[spec->head].has_log_std)
        add_vector(model, "log_deviation", spec->spaces.actions.count, TENSOR_VECTOR, 0);
    if (spec->normalized) {
        int size = spaces_observation_size(&spec->spaces);
        add_vector(model, "normalizer.mean", size, TENSOR_STATISTIC, 0);
        add_vector(model, "normalizer.scale", size, TENSOR_STATISTIC, 1);
    }
    return features;
}

Tensors policy_tensors(const PolicySpec *spec) {
    Model model = {0};
    policy_build(&model, spec, (ModelInit){0});
    return model.tensors;
}

int64_t policy_weight_count(const PolicySpec *spec) { return policy_tensors(spec).floats; }

static int64_t offset_or(const Tensors *tensors, const char *name, int64_t otherwise) {
    const Tensor *tensor = tensors_find(tensors, name);
    return tensor ? tensor->offset : otherwise;
}

PolicyLayout policy_layout(const PolicySpec *spec) {
    Tensors tensors = policy_tensors(spec);
    PolicyLayout layout = {.net = offset_or(&tensors, "layer0.weight", 0), .count = tensors.floats};
    layout.scale = offset_or(&tensors, "normalizer.scale", layout.count);
    layout.mean = offset_or(&tensors, "normalizer.mean", layout.scale);
    layout.log_std = offset_or(&tensors, "log_deviation", layout.mean);
    return layout;
}
