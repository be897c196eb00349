// Spaces as JSON. Reading checks only what it needs to fill the struct; spaces_check does the rest.
#include <math.h>
#include <string.h>

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/data/spaces.h"

static const char *const type_names[] = {[FIELD_U8] = "u8", [FIELD_F32] = "f32"};

// JSON has no infinite numbers.
static json_t *bound_to_json(float bound) {
    if (isinf(bound)) return json_string(bound < 0 ? "-inf" : "inf");
    return isnan(bound) ? json_null() : json_real(bound);
}

static bool bound_from_json(float *bound, const json_t *object, const char *key, Error *err) {
    const json_t *value = json_object_get(object, key);
    const char *text = json_is_string(value) ? json_string_value(value) : "";
    if (json_is_number(value))
        *bound = (float)json_number_value(value);
    else if (text_equal(text, "inf") || text_equal(text, "-inf"))
        *bound = text[0] == '-' ? -INFINITY : INFINITY;
    else
        return bad_input(err, "'%s' must be a number", key);
    return true;
}

static bool name_from_json(char name[SPACES_NAME_SIZE], const json_t *value, Error *err) {
    if (!json_is_string(value) || json_string_length(value) >= SPACES_NAME_SIZE)
        return bad_input(err, "a name must be text of at most %d bytes", SPACES_NAME_SIZE - 1);
    memcpy(name, json_string_value(value), json_string_length(value) + 1);
    return true;
}

static json_t *field_to_json(const Field *field) {
    return json_pack("{ss ss so si so so}", "name", field->name, "type", type_names[field->type],
                     "shape", json_of_sizes(field->shape, field->rank), "history", field->history,
                     "low", bound_to_json(field->low), "high", bound_to_json(field->high));
}

static bool field_from_json(Field *field, const json_t *json, Error *err) {
    int type = 0;
    if (!name_from_json(field->name, json_object_get(json, "name"), err) ||
        !json_get_choice(&type, json, "type", type_names, COUNT_OF(type_names), err))
        return false;
    field->type = (FieldType)type;
    return json_get_sizes(field->shape, &field->rank, json, "shape", SPACES_MAX_RANK, err) &&
           json_get_int(&field->history, json, "history", 1, SPACES_MAX_HISTORY, err) &&
           bound_from_json(&field->low, json, "low", err) &&
           bound_from_json(&field->high, json, "high", err);
}

static json_t *actions_to_json(const ActionSpace *actions) {
    if (!actions->continuous)
        return json_pack("{sb sb so}", "continuous", false, "masked", actions->masked, "choices",
                         json_of_sizes(actions->choices, actions->count));
    json_t *bounds = json_array();
    for (int i = 0; i < actions->count; i++)
        json_add(bounds, json_pack("{so so}", "low", bound_to_json(actions->low[i]), "high",
                                   bound_to_json(actions->high[i])));
    return json_pack("{sb so}", "continuous", true, "bounds", bounds);
}

static bool actions_from_json(ActionSpace *actions, const json_t *json, Error *err) {
    if (!json_get_bool(&actions->continuous, json, "continuous", err)) return false;
    if (!actions->continuous)
        return json_get_bool(&actions->masked, json, "masked", err) &&
               json_get_sizes(actions->choices, &actions->count, json, "choices",
                              SPACES_MAX_ACTIONS, err);
    const json_t *bounds = json_get_array(json, "bounds", SPACES_MAX_ACTIONS, err);
    if (!bounds) return false;
    actions->count = (int)json_array_size(bounds);
    for (int i = 0; i < actions->count; i++)
        if (!bound_from_json(&actions->low[i], json_array_get(bounds, i), "low", err) ||
            !bound_from_json(&actions->high[i], json_array_get(bounds, i), "high", err))
            return false;
    return true;
}

json_t *spaces_to_json(const Spaces *spaces) {
    json_t *fields = json_array(), *metrics = json_array();
    for (int i = 0; i < spaces->field_count; i++)
        json_add(fields, field_to_json(&spaces->fields[i]));
    for (int i = 0; i < spaces->metric_count; i++)
        json_add(metrics, json_string(spaces->metrics[i]));
    return json_made(json_pack("{si so so so}", "agents", spaces->agents, "fields", fields,
                               "actions", actions_to_json(&spaces->actions), "figures", metrics));
}

bool spaces_from_json(Spaces *spaces, const json_t *json, Error *err) {
    memset(spaces, 0, sizeof *spaces);
    if (!json_get_int(&spaces->agents, json, "agents", 1, SPACES_MAX_AGENTS, err)) return false;

    const json_t *fields = json_get_array(json, "fields", SPACES_MAX_FIELDS, err);
    if (!fields) return false;
    spaces->field_count = (int)json_array_size(fields);
    for (int i = 0; i < spaces->field_count; i++)
        if (!field_from_json(&spaces->fields[i], json_array_get(fields, i), err))
            return failure_in(err, "field %d", i);

    if (!actions_from_json(&spaces->actions, json_object_get(json, "actions"), err))
        return failure_in(err, "actions");

    const json_t *metrics = json_get_array(json, "figures", SPACES_MAX_METRICS, err);
    if (!metrics) return false;
    spaces->metric_count = (int)json_array_size(metrics);
    for (int i = 0; i < spaces->metric_count; i++)
        if (!name_from_json(spaces->metrics[i], json_array_get(metrics, i), err))
            return failure_in(err, "metric %d", i);
    return spaces_check(spaces, err);
}
