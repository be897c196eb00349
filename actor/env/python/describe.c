// bridge_describe: from the answer of describe.py to a RondoSpec, which the caller checks.
#include <math.h>
#include <string.h>

#include "actor/env/python/bridge.h"
#include "actor/env/python/vector.h"
#include "common/base/json.h"
#include "common/base/text.h"

static uint32_t count_of(const json_t *array, uint32_t most) {
    return (uint32_t)MIN(json_array_size(array), most);
}

static uint32_t integer_of(const json_t *json) {
    return (uint32_t)MIN(MAX(json_integer_value(json), 0), INT32_MAX);
}

static float real_of(const json_t *json, float otherwise) {
    return json_is_number(json) ? (float)json_number_value(json) : otherwise;
}

static const char *text_of(const json_t *json) {
    return json_is_string(json) ? json_string_value(json) : "";
}

// A name that does not fit becomes an empty one, which the check refuses.
static void read_name(char name[RONDO_NAME_SIZE], const json_t *json) {
    if (!text_copy(name, RONDO_NAME_SIZE, text_of(json))) name[0] = '\0';
}

static void read_field(RondoField *field, const json_t *json) {
    const json_t *shape = json_object_get(json, "shape");
    read_name(field->name, json_object_get(json, "name"));
    field->type = json_is_true(json_object_get(json, "real")) ? RONDO_F32 : RONDO_U8;
    field->rank = count_of(shape, RONDO_MAX_RANK);
    for (uint32_t i = 0; i < field->rank; i++)
        field->shape[i] = integer_of(json_array_get(shape, i));
    field->history = integer_of(json_object_get(json, "history"));
    field->low = real_of(json_object_get(json, "low"), -INFINITY);
    field->high = real_of(json_object_get(json, "high"), INFINITY);
}

static void read_actions(RondoActions *actions, const json_t *json) {
    const json_t *choices = json_object_get(json, "choices"), *low = json_object_get(json, "low");
    actions->kind = choices ? RONDO_DISCRETE : RONDO_CONTINUOUS;
    actions->count = count_of(choices ? choices : low, RONDO_MAX_ACTIONS);
    for (uint32_t i = 0; i < actions->count; i++) {
        actions->choices[i] = integer_of(json_array_get(choices, i));
        actions->low[i] = real_of(json_array_get(low, i), 0);
        actions->high[i] = real_of(json_array_get(json_object_get(json, "high"), i), 0);
    }
}

static void read_spaces(RondoSpec *spec, const json_t *json) {
    const json_t *fields = json_object_get(json, "fields");
    const json_t *metrics = json_object_get(json, "metrics");
    spec->agents = integer_of(json_object_get(json, "agents"));
    spec->field_count = count_of(fields, RONDO_MAX_FIELDS);
    for (uint32_t f = 0; f < spec->field_count; f++)
        read_field(&spec->fields[f], json_array_get(fields, f));
    read_actions(&spec->actions, json_object_get(json, "actions"));
    spec->actions.masked = json_is_true(json_object_get(json, "masked"));
    spec->figure_count = count_of(metrics, RONDO_MAX_FIGURES);
    for (uint32_t f = 0; f < spec->figure_count; f++)
        read_name(spec->figures[f], json_array_get(metrics, f));
}

static void plan_state(Bridge *bridge, const json_t *json) {
    RondoSpec *spec = &bridge->spec;
    uint32_t copy_bytes = integer_of(json_object_get(json, "state_bytes"));
    bridge->copies = copy_bytes > 0;
    if (bridge->traits.unseeded_vector) return;
    if (bridge->copies) {
        spec->state_bytes = sizeof(uint32_t) + copy_bytes;
        return;
    }
    uint32_t time_limit = integer_of(json_object_get(json, "time_limit"));
    uint32_t action_bytes = MAX(spec->actions.count, 1) * (uint32_t)sizeof(int32_t);
    bridge->kept_steps = MIN(TRAIL_MAX_BYTES / action_bytes, time_limit ? time_limit : UINT32_MAX);
    spec->state_bytes = sizeof(TrailHead) + (uint64_t)bridge->kept_steps * action_bytes;
    spec->flags |= RONDO_COSTLY_LOAD;
}

static void read_traits(Bridge *bridge, const json_t *json) {
    PythonTraits *traits = &bridge->traits;
    traits->provenance = json_incref(json_object_get(json, "provenance"));
    traits->isolated = json_is_true(json_object_get(json, "isolated"));
    traits->serial = json_is_true(json_object_get(json, "serial"));
    traits->seedless = json_is_true(json_object_get(json, "seedless"));
    traits->endless = json_is_true(json_object_get(json, "endless"));
    const char *doubt = text_of(json_object_get(json, "doubt"));
    if (doubt[0]) bridge->spec.flags |= RONDO_UNREPEATABLE;
    text_format(
        bridge->notes, sizeof bridge->notes, "%s%s%s%s", doubt,
        doubt[0] ? "; draw every random number from self.np_random, which reset seeds\n" : "",
        traits->serial ? "each new copy plays the same episodes whatever the seed, so an "
                         "evaluation plays all of its own in turn on one\n"
                       : "",
        traits->isolated ? "its copies may share state, so each has a process of its own\n" : "");
    if (bridge->notes[0]) bridge->spec.notes = bridge->notes;
}

static void add_notes(Bridge *bridge, const char *notes) {
    if (!notes[0]) return;
    size_t used = strlen(bridge->notes);
    text_format(bridge->notes + used, sizeof bridge->notes - used, "%s", notes);
    bridge->spec.notes = bridge->notes;
}

// From describe_vector.py.
static void read_vector(Bridge *bridge, const json_t *json) {
    text_copy(bridge->seeding, sizeof bridge->seeding, text_of(json_object_get(json, "seeding")));
    bridge->traits.vector_width = (int)integer_of(json_object_get(json, "vector_width"));
    bridge->traits.unseeded_vector = text_equal(bridge->seeding, "unseeded");
    if (!bridge->traits.unseeded_vector) return;
    bridge->spec.flags |= RONDO_UNREPEATABLE;
    add_notes(bridge, "the vector cannot reset one environment with a seed, so a resume or a lost "
                      "actor cuts its episodes short; vectors of one do not have that limit\n");
}

// From adaptation.py.
static void read_adaptation(Bridge *bridge, const json_t *json) {
    NormalizationNeeds *needs = &bridge->traits.needs;
    text_copy(needs->observations, sizeof needs->observations,
              text_of(json_object_get(json, "observation_normalizer")));
    text_copy(needs->rewards, sizeof needs->rewards,
              text_of(json_object_get(json, "reward_normalizer")));
    bridge->traits.leaves_history = json_is_true(json_object_get(json, "leaves_history"));
    needs->small_bytes = json_is_true(json_object_get(json, "small_bytes"));
    add_notes(bridge, text_of(json_object_get(json, "wrapper_notes")));
}

void bridge_read_description(Bridge *bridge, const json_t *answer) {
    read_spaces(&bridge->spec, answer);
    read_traits(bridge, answer);
    read_vector(bridge, answer);
    plan_state(bridge, answer);
    read_adaptation(bridge, answer);
}

static json_t *ask(Interpreter *python, PythonCall call, const json_t *request, Error *err) {
    if (!interpreter_send_json(python, call, 0, request, err) || !interpreter_await(python, err))
        return NULL;
    json_t *answer = json_loadb(python->reply.data, python->reply.size, 0, NULL);
    if (!answer) error_set(err, EXIT_FAILED, "Python's description of it is not JSON");
    return answer;
}

// Two processes try it, since what a module draws on import is alike within one. The first has gone
// before the second begins, and with it whatever the module holds.
bool bridge_describe(Bridge *bridge, Error *err) {
    Interpreter *first = interpreter_new(bridge->timeout), *second = bridge_interpreter(bridge);
    json_t *request = json_deep_copy(bridge->request), *answer = NULL;
    json_put(request, "one_copy", json_boolean(bridge->traits.one_copy));
    if (interpreter_ensure(first, bridge->program, err) && // they start side by side
        interpreter_ensure(second, bridge->program, err))
        answer = ask(first, CALL_DESCRIBE, request, err);
    interpreter_free(first);
    if (answer) {
        json_put(request, "first", answer);
        answer = ask(second, CALL_COMPARE, request, err);
    }
    json_decref(request);
    if (!answer) return false;
    bridge_read_description(bridge, answer);
    json_decref(answer);
    return true;
}
