// bridge_describe: from the answer of describe.py to a RondoSpec, which the caller checks.
#include <math.h>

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
    const json_t *figures = json_object_get(json, "figures");
    spec->agents = 1;
    spec->field_count = count_of(fields, RONDO_MAX_FIELDS);
    for (uint32_t f = 0; f < spec->field_count; f++)
        read_field(&spec->fields[f], json_array_get(fields, f));
    read_actions(&spec->actions, json_object_get(json, "actions"));
    spec->actions.masked = json_is_true(json_object_get(json, "masked"));
    spec->figure_count = count_of(figures, RONDO_MAX_FIGURES);
    for (uint32_t f = 0; f < spec->figure_count; f++)
        read_name(spec->figures[f], json_array_get(figures, f));
}

static void plan_state(Bridge *bridge, const json_t *json) {
    RondoSpec *spec = &bridge->spec;
    uint32_t copy_bytes = integer_of(json_object_get(json, "state_bytes"));
    bridge->copies = copy_bytes > 0;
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

static void judge_repeatability(Bridge *bridge, const json_t *json, const json_t *second) {
    const char *doubt = text_of(json_object_get(json, "doubt"));
    if (!doubt[0] && !json_equal(json, second)) doubt = "it played differently in a second process";
    if (!doubt[0]) return;
    text_format(bridge->notes, sizeof bridge->notes,
                "%s; draw every random number from self.np_random, which reset seeds", doubt);
    bridge->spec.notes = bridge->notes;
    bridge->spec.flags |= RONDO_UNREPEATABLE;
}

static bool take_answer(json_t **answer, Interpreter *python, Error *err) {
    if (!interpreter_await(python, err)) return false;
    *answer = json_loadb(python->reply.data, python->reply.size, 0, NULL);
    return *answer || failure(err, "Python's description of it is not JSON");
}

// A second process answers too, since what a module draws on import is alike within one.
bool bridge_describe(Bridge *bridge, bool draws, Error *err) {
    Interpreter *pythons[] = {bridge_interpreter(bridge), interpreter_new(bridge->timeout)};
    json_t *request = json_deep_copy(bridge->request), *answers[] = {NULL, NULL};
    json_put(request, "draws", json_boolean(draws));
    bool ok = true;
    for (int i = 0; ok && i < COUNT_OF(pythons); i++) // they start side by side
        ok = interpreter_ensure(pythons[i], bridge->program, err);
    for (int i = 0; ok && i < COUNT_OF(pythons); i++)
        ok = interpreter_send_json(pythons[i], CALL_DESCRIBE, 0, request, err) &&
             take_answer(&answers[i], pythons[i], err);
    if (ok) {
        read_spaces(&bridge->spec, answers[0]);
        plan_state(bridge, answers[0]);
        judge_repeatability(bridge, answers[0], answers[1]);
    }
    interpreter_free(pythons[1]);
    json_decref(request);
    json_decref(answers[0]);
    json_decref(answers[1]);
    return ok;
}
