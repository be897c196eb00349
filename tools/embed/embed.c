#include "tools/embed/embed.h"

#include <stdlib.h>

#include "common/base/finite.h"
#include "common/base/json.h"
#include "common/base/memory.h"
#include "common/base/rng.h"
#include "common/compute/cpu/cpu.h"
#include "common/policy/heads.h"
#include "common/policy/provenance.h"

EmbeddedPolicy *rondo_policy_open(const void *data, size_t bytes, Error *err) {
    EmbeddedPolicy *self = NEW(EmbeddedPolicy);
    Isa isa;
    if (cpu_choose_isa(&isa, err) && policy_file_parse(&self->file, data, bytes, err)) {
        PolicySpec spec = self->file.spec;
        spec.spaces.actions.masked = !spec.spaces.actions.continuous;
        self->policy = policy_new(&spec, isa, err);
    }
    if (self->policy) return self;
    rondo_policy_close(self);
    return NULL;
}

void rondo_policy_close(EmbeddedPolicy *self) {
    policy_free(self->policy);
    policy_file_free(&self->file);
    free(self->description);
    free(self->graph);
    free(self);
}

// The normalizer would clip an infinity, and ReLU may drop a NaN.
static bool check_finite(const PolicySpec *spec, const EmbeddedBatch *batch, Error *err) {
    for (int f = 0; f < spec->spaces.field_count; f++) {
        const Field *field = &spec->spaces.fields[f];
        int64_t count = (int64_t)batch->count * field->history * field_frame_size(field);
        if (field->type == FIELD_F32 && !all_finite(batch->frames[f], count))
            return bad_input(err, "'%s' holds a NaN, an infinity or a number too large for float32",
                             field->name);
    }
    int64_t hidden = (int64_t)batch->count * policy_state_width(spec);
    return all_finite(batch->hidden, hidden) ||
           bad_input(err, "the state holds a NaN or an infinity");
}

bool rondo_policy_act(EmbeddedPolicy *self, const EmbeddedBatch *given, Error *err) {
    const PolicySpec *spec = &self->file.spec;
    if (!check_finite(spec, given, err)) return false;
    int *rows = NEW_ARRAY(int, given->count);
    uint64_t *draws = NEW_ARRAY(uint64_t, given->count);
    for (int i = 0; i < given->count; i++) {
        rows[i] = i;
        draws[i] = rng_bits(given->seed, RNG_EXPLORE, (uint64_t)i, given->call);
    }
    PolicyBatch batch = {.count = given->count,
                         .rows = rows,
                         .mask = given->mask,
                         .draws = draws,
                         .actions = given->actions,
                         .log_probs = NEW_ARRAY(float, given->count),
                         .hidden = given->hidden};
    for (int f = 0; f < spec->spaces.field_count; f++) batch.frames[f] = given->frames[f];
    Exploration exploration = head_sampling(spec->head, given->epsilon, 0);
    exploration.temperature = given->temperature;
    bool samples = given->sample && spec->head != HEAD_TANH;
    bool acted =
        policy_act(self->policy, &batch, self->file.weights, samples ? &exploration : NULL, err);
    if (!acted) err->status = EXIT_BAD_INPUT; // the weights were checked, so it is the batch
    free(batch.log_probs);
    free(draws);
    free(rows);
    return acted;
}

const char *rondo_policy_describe(EmbeddedPolicy *self) {
    if (self->description) return self->description;
    const PolicyFile *file = &self->file;
    json_t *json = policy_spec_to_json(&file->spec), *env = json_made(json_object());
    for (int i = 0; i < file->env.count; i++)
        json_object_set_new(env, file->env.entries[i].key,
                            json_of_text(file->env.entries[i].value));
    json_put(json, "env", env);
    json_put(json, "steps", json_integer(file->steps));
    json_put(json, "state_width", json_integer(policy_state_width(&file->spec)));
    json_put(json, "epsilon",
             file->has_epsilon ? json_of_number(file->epsilon) : json_string(EVAL_EPSILON));
    json_put(json, "temperature", json_of_number(file->temperature));
    const char *spaces = provenance_spaces(file->provenance);
    json_put(json, "stored_spaces", json_string(spaces ? spaces : ""));
    self->description = json_dumps(json, JSON_COMPACT);
    json_decref(json);
    CHECK(self->description);
    return self->description;
}

const float *rondo_policy_weights(const EmbeddedPolicy *self) { return self->file.weights; }
