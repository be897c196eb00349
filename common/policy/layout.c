// Where each tensor lies in a policy's weights.
#include "common/base/text.h"
#include "common/nn/finite.h"
#include "common/policy/policy.h"

static int deviation_count(const PolicySpec *spec) {
    return spec->head == HEAD_GAUSSIAN ? spec->spaces.actions.count : 0;
}

static int normalized_count(const PolicySpec *spec) {
    return spec->normalized ? spaces_observation_size(&spec->spaces) : 0;
}

PolicyLayout policy_layout(const PolicySpec *spec) {
    PolicyLayout layout = {.net = encoder_weight_count(&spec->encoder)};
    int64_t statistics = round_up(normalized_count(spec), NET_ALIGNMENT);
    layout.log_deviation = layout.net + net_weight_count(&spec->net);
    layout.mean = layout.log_deviation + round_up(deviation_count(spec), NET_ALIGNMENT);
    layout.scale = layout.mean + statistics;
    layout.count = layout.scale + statistics;
    return layout;
}

int64_t policy_weight_count(const PolicySpec *spec) { return policy_layout(spec).count; }

static void add_all(PolicyTensors *tensors, NetTensors part, int64_t offset) {
    for (int i = 0; i < part.count; i++) {
        part.items[i].offset += offset;
        tensors->items[tensors->count++] = part.items[i];
    }
}

static void add_vector(PolicyTensors *tensors, const char *name, int64_t offset, int count) {
    if (count == 0) return;
    NetTensor *tensor = &tensors->items[tensors->count++];
    *tensor = (NetTensor){.rank = 1, .shape = {count}, .offset = offset, .count = count};
    text_copy(tensor->name, sizeof tensor->name, name);
}

PolicyTensors policy_tensors(const PolicySpec *spec) {
    PolicyLayout layout = policy_layout(spec);
    PolicyTensors tensors = {0};
    add_all(&tensors, encoder_tensors(&spec->encoder), 0);
    add_all(&tensors, net_tensors(&spec->net), layout.net);
    add_vector(&tensors, "log_deviation", layout.log_deviation, deviation_count(spec));
    add_vector(&tensors, "normalizer.mean", layout.mean, normalized_count(spec));
    add_vector(&tensors, "normalizer.scale", layout.scale, normalized_count(spec));
    return tensors;
}

bool policy_find_not_finite(NetTensor *found, const PolicySpec *spec, const float *weights) {
    if (all_finite(weights, policy_weight_count(spec))) return false;
    PolicyTensors tensors = policy_tensors(spec);
    for (int t = 0; t < tensors.count; t++) {
        *found = tensors.items[t];
        if (!all_finite(weights + found->offset, found->count)) return true;
    }
    return false;
}
