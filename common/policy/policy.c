#include "common/policy/policy.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/finite.h"
#include "common/base/json.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/compute/cpu/cpu.h"
#include "common/data/observation.h"
#include "common/policy/encoding.h"
#include "common/policy/heads.h"
#include "common/policy/noise_hold.h"
#include "common/policy/normalizer.h"

// A batch goes through the network in chunks, whose activations stay in the cache between layers.
enum { CHUNK_BYTES = 128 << 10, CHUNK_UNIT = 16, CHUNK_MAX_ROWS = 256 };

struct Policy {
    PolicySpec spec;
    PolicyLayout layout;
    Device *device;
    Arena *arena;
    ModelPass pass;
    float *input;              // [pass.max_rows, observation]
    float *state, *next_state; // [pass.max_rows, policy_state_width], or NULL
};

static json_t *encoder_to_json(const EncoderSpec *encoder) {
    Buffer text = {0};
    encoder_print(&text, encoder);
    json_t *json = json_made(json_string(text.data));
    buffer_free(&text);
    return json;
}

static bool encoder_from_json(PolicySpec *spec, const json_t *json, Error *err) {
    if (!json_is_string(json) || json_string_length(json) >= CONFIG_VALUE_SIZE)
        return bad_input(err, "'encoder' must be text of under %d bytes", CONFIG_VALUE_SIZE);
    return encoder_for_spaces(&spec->encoder, &spec->spaces, json_string_value(json), err);
}

// Files from before there were cells have none.
static bool cell_from_json(PolicySpec *spec, const json_t *json, Error *err) {
    if (json && !json_is_string(json)) return bad_input(err, "'recurrent' must be text");
    return cell_parse(&spec->cell, json ? json_string_value(json) : "", policy_features(spec),
                      err) ||
           failure_in(err, "recurrent");
}

static json_t *networks_to_json(const PolicySpec *spec) {
    return json_made(
        json_pack("[oo]", encoder_to_json(&spec->encoder), net_spec_to_json(&spec->net)));
}

bool policy_spec_match(const PolicySpec *run, const PolicySpec *policy, Error *err) {
    if (!spaces_match(&policy->spaces, &run->spaces, err)) return false;
    if (run->head != policy->head ||
        (run->normalized == policy->normalized && run->centered != policy->centered))
        return bad_input(err, "it is another kind of algorithm's");
    if (run->normalized != policy->normalized)
        return bad_input(err, "it needs algo.normalize_observations=%s",
                         policy->normalized ? "true" : "false");
    if (run->cell.kind != policy->cell.kind || run->cell.width != policy->cell.width)
        return bad_input(err, "it needs net.recurrent=\"%s\"", cell_label(&policy->cell).text);
    json_t *ours = networks_to_json(run), *theirs = networks_to_json(policy);
    bool same = json_equal(ours, theirs);
    json_decref(ours);
    json_decref(theirs);
    return same ||
           bad_input(
               err,
               "its network is another; use the net.* settings of its run, and its algo.dueling");
}

json_t *policy_spec_to_json(const PolicySpec *spec) {
    json_t *json = json_made(json_pack(
        "{so so so ss sb sb}", "spaces", spaces_to_json(&spec->spaces), "encoder",
        encoder_to_json(&spec->encoder), "net", net_spec_to_json(&spec->net), "head",
        heads[spec->head].name, "normalized", spec->normalized, "centered", spec->centered));
    if (spec->noise_hold) json_put(json, "noise_hold", json_integer(spec->noise_hold));
    if (spec->cell.kind != CELL_NONE)
        json_put(json, "recurrent", json_string(cell_label(&spec->cell).text));
    return json;
}

static bool check_fit(const PolicySpec *spec, Error *err) {
    const Head *head = &heads[spec->head];
    if (head->continuous != spec->spaces.actions.continuous)
        return bad_input(err, "the %s head needs %s actions", head->name,
                         head->continuous ? "continuous" : "discrete");
    if (spec->net.ensemble_size != 1)
        return bad_input(err, "a policy's network has an ensemble size of 1, not %d",
                         spec->net.ensemble_size);
    bool encoded = spec->encoder.layer_count > 0, recurrent = spec->cell.kind != CELL_NONE;
    if (recurrent && spec->net.inputs != spec->cell.width)
        return bad_input(err, "the network has %d inputs, but the cell has %d units",
                         spec->net.inputs, spec->cell.width);
    if (!recurrent && encoded && spec->net.inputs != encoder_features(&spec->encoder))
        return bad_input(err, "the network has %d inputs, but the encoder makes %d features",
                         spec->net.inputs, encoder_features(&spec->encoder));
    if (!recurrent && !encoded && spec->net.inputs != spaces_observation_size(&spec->spaces))
        return bad_input(err, "the network has %d inputs, but an observation has %d numbers",
                         spec->net.inputs, spaces_observation_size(&spec->spaces));
    if (net_outputs(&spec->net) != head->output_count(&spec->spaces))
        return bad_input(err, "the network has %d outputs, but the head needs %d",
                         net_outputs(&spec->net), head->output_count(&spec->spaces));
    return true;
}

bool policy_spec_from_json(PolicySpec *spec, const json_t *json, Error *err) {
    if (!spaces_from_json(&spec->spaces, json_object_get(json, "spaces"), err))
        return failure_in(err, "spaces");
    if (!encoder_from_json(spec, json_object_get(json, "encoder"), err) ||
        !cell_from_json(spec, json_object_get(json, "recurrent"), err))
        return false;
    if (!net_spec_from_json(&spec->net, json_object_get(json, "net"), err))
        return failure_in(err, "net");
    const char *names[HEAD_KINDS];
    for (int i = 0; i < HEAD_KINDS; i++) names[i] = heads[i].name;
    int head = 0;
    if (!json_get_choice(&head, json, "head", names, HEAD_KINDS, err)) return false;
    spec->head = (HeadKind)head;
    spec->noise_hold = 0;
    if (json_object_get(json, "noise_hold") &&
        !json_get_int(&spec->noise_hold, json, "noise_hold", 1, MAX_NOISE_HOLD, err))
        return false;
    return json_get_bool(&spec->normalized, json, "normalized", err) &&
           json_get_bool(&spec->centered, json, "centered", err) && check_fit(spec, err);
}

static int chunk_rows(const PolicySpec *spec) {
    const NetSpec *net = &spec->net;
    if (spec->encoder.layer_count > 0) return CHUNK_UNIT;
    enum { FLOATS_OF_A_UNIT = 12 }; // a cell's gates and states, roughly
    int floats = policy_features(spec) + FLOATS_OF_A_UNIT * spec->cell.width;
    for (int i = 0; i < net->layer_count; i++) floats += net->layers[i].width;
    int rows = CHUNK_BYTES / (int)sizeof(float) / floats / CHUNK_UNIT * CHUNK_UNIT;
    return MIN(MAX(rows, CHUNK_UNIT), CHUNK_MAX_ROWS);
}

Policy *policy_new(const PolicySpec *spec, Isa isa, Error *err) {
    Device *device = check_fit(spec, err) ? cpu_open(isa, 1, err) : NULL;
    if (!device) return NULL;
    Policy *policy = NEW(Policy);
    policy->spec = *spec;
    policy->layout = policy_layout(spec);
    policy->device = device;
    policy->arena = arena_new(host_allocator, device->memory_free(device));

    int rows = chunk_rows(spec);
    int64_t inputs = (int64_t)rows * spaces_observation_size(&spec->spaces);
    policy->input = ARENA_ARRAY(policy->arena, float, inputs);
    int64_t states = (int64_t)rows * policy_state_width(spec);
    if (states) {
        policy->state = ARENA_ARRAY(policy->arena, float, states);
        policy->next_state = ARENA_ARRAY(policy->arena, float, states);
    }
    Model model = {0};
    policy_build(&model, spec, (ModelInit){0});
    model_pass_init(&policy->pass, device, policy->arena, &model, rows, PASS_FORWARD_ONLY);
    arena_seal(policy->arena);
    if (arena_ok(policy->arena)) return policy;
    error_set(err, EXIT_FAILED, "not enough memory for the policy's %s of activations",
              label_bytes((double)arena_bytes(policy->arena)).text);
    policy_free(policy);
    return NULL;
}

void policy_free(Policy *policy) {
    if (!policy) return;
    arena_free(policy->arena);
    policy->device->close(policy->device);
    free(policy);
}

int policy_noise_hold(const Policy *policy, const Exploration *exploration) {
    return exploration && exploration->epsilon == 0 ? MAX(policy->spec.noise_hold, 1) : 1;
}

// How many of the rows, from the first, lie side by side in the caller's buffers.
static int run_length(const int *rows, int count) {
    int length = 1;
    while (length < count && rows[length] == rows[0] + length) length++;
    return length;
}

static void gather_input(Policy *policy, const PolicyBatch *chunk) {
    const Spaces *spaces = &policy->spec.spaces;
    int64_t width = spaces_observation_size(spaces);
    float *column = policy->input;
    for (int f = 0; f < spaces->field_count; f++) {
        const Field *field = &spaces->fields[f];
        int64_t size = (int64_t)field->history * field_frame_size(field);
        int64_t bytes = (int64_t)field->history * field_frame_bytes(field);
        bool interleaved = field_is_interleaved(field);
        for (int i = 0, run = 1; i < chunk->count; i += run) {
            // A small frame alone is too short to fill a vector register.
            if (size == width && !interleaved) run = run_length(chunk->rows + i, chunk->count - i);
            const uint8_t *frames = (const uint8_t *)chunk->frames[f] + chunk->rows[i] * bytes;
            if (interleaved)
                field_interleave(column + i * width, field, frames);
            else
                field_convert(column + i * width, field, frames, run * size);
            if (policy->spec.centered && field->type == FIELD_U8)
                for (int64_t j = 0; j < run * size; j++)
                    column[i * width + j] -= OBSERVATION_CENTER;
        }
        column += size;
    }
}

// One step of the network, which advances the hidden state of these rows and of no others.
static const float *forward(Policy *policy, const PolicyBatch *chunk, const float *weights) {
    size_t width = (size_t)policy_state_width(&policy->spec), bytes = width * sizeof(float);
    CHECK(!width || chunk->hidden);
    for (size_t i = 0; width && i < (size_t)chunk->count; i++)
        memcpy(policy->state + i * width, chunk->hidden + (size_t)chunk->rows[i] * width, bytes);
    ModelInput input = {policy->input, chunk->count, .state_in = policy->state,
                        .state_out = policy->next_state};
    const float *outputs = model_forward(&policy->pass, weights, input).values[0];
    for (size_t i = 0; width && i < (size_t)chunk->count; i++)
        memcpy(chunk->hidden + (size_t)chunk->rows[i] * width, policy->next_state + i * width,
               bytes);
    return outputs;
}

static bool explain_not_finite(const Policy *policy, int rows, const float *weights, Error *err) {
    const Tensor *tensor = tensors_find_not_finite(&policy->pass.model.tensors, weights);
    if (tensor)
        return failure(err, "the policy's output is not finite, because %s is not", tensor->name);
    if (!all_finite(policy->input, (int64_t)rows * spaces_observation_size(&policy->spec.spaces)))
        return failure(err, "the policy's output is not finite, because an observation is not");
    return failure(err, POLICY_OVERFLOWED);
}

bool policy_act(Policy *policy, const PolicyBatch *batch, const float *weights,
                const Exploration *exploration, Error *err) {
    const PolicySpec *spec = &policy->spec;
    const PolicyLayout *layout = &policy->layout;
    PolicyBatch chunk = *batch;
    for (int done = 0; done < batch->count; done += chunk.count) {
        chunk.rows = batch->rows + done;
        chunk.count = MIN(batch->count - done, policy->pass.max_rows);
        gather_input(policy, &chunk);
        if (spec->normalized)
            normalizer_apply(policy->device, policy->input, weights + layout->mean,
                             weights + layout->scale, chunk.count,
                             spaces_observation_size(&spec->spaces));
        const float *outputs = forward(policy, &chunk, weights);
        if (!all_finite(outputs, (int64_t)chunk.count * net_outputs(&spec->net)))
            return explain_not_finite(policy, chunk.count, weights, err);
        HeadInput in = {policy->device, &spec->spaces, outputs, weights + layout->log_std};
        if (!heads[spec->head].act(&chunk, &in, exploration, err)) return false;
    }
    return true;
}
