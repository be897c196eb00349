#include "common/data/spaces.h"

#include <math.h>
#include <string.h>

#include "common/base/text.h"

int field_frame_size(const Field *field) {
    int size = 1;
    for (int i = 0; i < field->rank; i++) size *= field->shape[i];
    return size;
}

int field_frame_bytes(const Field *field) {
    return field_frame_size(field) * (field->type == FIELD_U8 ? 1 : (int)sizeof(float));
}

int spaces_observation_size(const Spaces *spaces) {
    int size = 0;
    for (int i = 0; i < spaces->field_count; i++)
        size += spaces->fields[i].history * field_frame_size(&spaces->fields[i]);
    return size;
}

int spaces_longest_history(const Spaces *spaces) {
    int history = 1;
    for (int i = 0; i < spaces->field_count; i++) history = MAX(history, spaces->fields[i].history);
    return history;
}

int spaces_choice_count(const Spaces *spaces) {
    if (spaces->actions.continuous) return 0;
    int count = 0;
    for (int i = 0; i < spaces->actions.count; i++) count += spaces->actions.choices[i];
    return count;
}

static bool check_range(int value, int min, int max, const char *what, Error *err) {
    if (value >= min && value <= max) return true;
    return bad_input(err, "%s must be from %d to %d, not %d", what, min, max, value);
}

static bool check_name(const char name[SPACES_NAME_SIZE], Error *err) {
    const char *allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    size_t length = strnlen(name, SPACES_NAME_SIZE);
    if (length > 0 && length < SPACES_NAME_SIZE && strspn(name, allowed) == length) return true;
    return bad_input(err, "a name must be 1 to %d letters, digits and '_'", SPACES_NAME_SIZE - 1);
}

// Adds the field's numbers to *total, a double because the product may fit no integer.
static bool check_field(double *total, const Field *field, Error *err) {
    if (!check_name(field->name, err) ||
        !check_range(field->rank, 0, SPACES_MAX_RANK, "the rank", err) ||
        !check_range(field->history, 1, SPACES_MAX_HISTORY, "the history", err))
        return false;
    double size = field->history;
    for (int i = 0; i < field->rank; i++) {
        if (!check_range(field->shape[i], 1, SPACES_MAX_OBSERVATION, "a dimension", err))
            return false;
        size *= field->shape[i];
    }
    *total += size;
    if (!(field->low <= field->high))
        return bad_input(err, "low (%g) must not be above high (%g)", field->low, field->high);
    if (field->type == FIELD_U8 && (field->high < 1 || field->high > UINT8_MAX))
        return bad_input(err, "a u8 field's high must be from 1 to 255, not %g", field->high);
    return true;
}

static bool check_fields(const Spaces *spaces, Error *err) {
    if (!check_range(spaces->field_count, 1, SPACES_MAX_FIELDS, "the number of fields", err))
        return false;
    double total = 0;
    for (int i = 0; i < spaces->field_count; i++) {
        if (!check_field(&total, &spaces->fields[i], err)) return failure_in(err, "field %d", i);
        for (int j = 0; j < i; j++)
            if (text_equal(spaces->fields[i].name, spaces->fields[j].name))
                return bad_input(err, "two fields are named '%s'", spaces->fields[i].name);
    }
    if (total <= SPACES_MAX_OBSERVATION) return true;
    return bad_input(err, "an observation holds at most %d numbers, not %.0f",
                     SPACES_MAX_OBSERVATION, total);
}

static bool check_bounds(const ActionSpace *actions, Error *err) {
    if (actions->masked) return bad_input(err, "continuous actions take no mask");
    for (int i = 0; i < actions->count; i++) {
        float low = actions->low[i], high = actions->high[i];
        if (!isfinite(low) || !isfinite(high) || low >= high)
            return bad_input(err, "action %d needs finite bounds, low below high, not %g to %g", i,
                             low, high);
    }
    return true;
}

static bool check_actions(const Spaces *spaces, Error *err) {
    const ActionSpace *actions = &spaces->actions;
    if (!check_range(actions->count, 1, SPACES_MAX_ACTIONS, "an action's parts", err)) return false;
    if (actions->continuous) return check_bounds(actions, err);
    for (int i = 0; i < actions->count; i++)
        if (!check_range(actions->choices[i], 1, SPACES_MAX_CHOICES, "an action's choices", err))
            return false;
    return check_range(spaces_choice_count(spaces), 1, SPACES_MAX_CHOICES,
                       "the choices of all parts of an action", err);
}

static bool check_metrics(const Spaces *spaces, Error *err) {
    if (!check_range(spaces->metric_count, 0, SPACES_MAX_METRICS, "the number of metrics", err))
        return false;
    for (int i = 0; i < spaces->metric_count; i++) {
        if (!check_name(spaces->metrics[i], err)) return failure_in(err, "metric %d", i);
        for (int j = 0; j < i; j++)
            if (text_equal(spaces->metrics[i], spaces->metrics[j]))
                return bad_input(err, "two metrics are named '%s'", spaces->metrics[i]);
    }
    return true;
}

bool spaces_check(const Spaces *spaces, Error *err) {
    return check_range(spaces->agents, 1, SPACES_MAX_AGENTS, "the number of agents", err) &&
           check_fields(spaces, err) && check_actions(spaces, err) && check_metrics(spaces, err);
}

// Two parts match when their descriptions do, so a message always shows a difference.
typedef struct {
    char text[160];
} SpaceText;

// The bounds of an f32 field are left out: a network never sees them.
static SpaceText describe_field(const Field *field) {
    char shape[64] = "", type[32] = "f32";
    for (int i = 0; i < field->rank; i++) {
        size_t used = strlen(shape);
        text_format(shape + used, sizeof shape - used, "%s%d", i ? ", " : "", field->shape[i]);
    }
    if (field->type == FIELD_U8) text_format(type, sizeof type, "u8 up to %.9g", field->high);
    SpaceText out;
    text_format(out.text, sizeof out.text, "'%s' (%s, shape [%s], history %d)", field->name, type,
                shape, field->history);
    return out;
}

static SpaceText describe_action(const ActionSpace *actions, int part) {
    SpaceText out;
    if (actions->continuous)
        text_format(out.text, sizeof out.text, "a number from %.9g to %.9g",
                    actions->low[part] + 0.0, actions->high[part] + 0.0); // -0 + 0 is 0
    else
        text_format(out.text, sizeof out.text, "one of %d%s choices", actions->choices[part],
                    actions->masked ? " masked" : "");
    return out;
}

static bool match_count(int wanted, int found, const char *what, Error *err) {
    if (wanted == found) return true;
    return bad_input(err, "the number of %s is %d, but the policy needs %d", what, found, wanted);
}

static bool match_part(SpaceText wanted, SpaceText found, const char *what, int index, Error *err) {
    if (text_equal(wanted.text, found.text)) return true;
    return bad_input(err, "%s %d is %s, but the policy needs %s", what, index, found.text,
                     wanted.text);
}

bool spaces_match(const Spaces *wanted, const Spaces *found, Error *err) {
    if (!match_count(wanted->field_count, found->field_count, "fields", err)) return false;
    for (int i = 0; i < wanted->field_count; i++)
        if (!match_part(describe_field(&wanted->fields[i]), describe_field(&found->fields[i]),
                        "field", i, err))
            return false;
    if (!match_count(wanted->actions.count, found->actions.count, "parts in an action", err))
        return false;
    for (int i = 0; i < wanted->actions.count; i++)
        if (!match_part(describe_action(&wanted->actions, i), describe_action(&found->actions, i),
                        "action", i, err))
            return false;
    return true;
}
