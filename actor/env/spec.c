#include "actor/env/spec.h"

#include <math.h>
#include <string.h>

#include "common/base/text.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static bool check_sized_name(const char *name, size_t size, const char *kind, uint32_t index,
                             Error *err) {
    size_t length = strnlen(name, size);
    if (length > 0 && length < size && strspn(name, NAME_LETTERS) == length) return true;
    return bad_input(err, "the name of %s %u must be 1 to %zu letters, digits or '_'", kind, index,
                     size - 1);
}

static bool check_name(const char *name, const char *kind, uint32_t index, Error *err) {
    return check_sized_name(name, RONDO_NAME_SIZE, kind, index, err);
}

static bool check_count(uint64_t count, const char *what, int min, int max, Error *err) {
    if (count >= (uint64_t)min && count <= (uint64_t)max) return true;
    return bad_input(err, "%s is %llu, and must be from %d to %d", what, (unsigned long long)count,
                     min, max);
}

// The RondoEnv ------------------------------------------------------------------------------------

static bool check_option(const RondoOption *options, uint32_t index, Error *err) {
    const RondoOption *option = &options[index];
    const char *name = option->name;
    if (!check_sized_name(name, SPEC_OPTION_NAME_SIZE, "option", index, err)) return false;
    if (text_equal(name, "name")) return bad_input(err, "no option may be called name");
    for (uint32_t i = 0; i < index; i++)
        if (text_equal(options[i].name, name))
            return bad_input(err, "two options are called %s", name);

    if (option->type > RONDO_OPTION_TEXT)
        return bad_input(err, "option %s has the unknown type %u", name, option->type);
    if (!option->initial) return bad_input(err, "option %s has no initial value", name);
    if (option->type == RONDO_OPTION_CHOICE && (!option->choices || !option->choices[0]))
        return bad_input(err, "option %s has no choices", name);
    if (!(option->min <= option->max))
        return bad_input(err, "option %s has the empty range %g to %g", name, option->min,
                         option->max);
    return true;
}

static const char *missing_function(const RondoEnv *env) {
    if (!env->open) return "open";
    if (!env->close) return "close";
    if (!env->create) return "create";
    if (!env->destroy) return "destroy";
    if (!env->reset) return "reset";
    if (!env->step) return "step";
    if (!env->save && env->load) return "save";
    if (!env->load && env->save) return "load";
    return NULL;
}

static bool check_functions(const RondoEnv *env, Error *err) {
    const char *missing = missing_function(env);
    if (missing) return bad_input(err, "it has no %s function", missing);
    for (uint32_t i = 0; env->options && env->options[i].name; i++) {
        if (i == SPEC_MAX_OPTIONS)
            return bad_input(err, "it has more than %d options", SPEC_MAX_OPTIONS);
        if (!check_option(env->options, i, err)) return false;
    }
    return true;
}

bool spec_check_env(const RondoEnv *env, Error *err) {
    if (env->version != RONDO_ENV_VERSION)
        return bad_input(err, "the environment was built for version %u of env.h, and this is %d",
                         env->version, RONDO_ENV_VERSION);
    if (env->size < sizeof(RondoEnv))
        return bad_input(err, "the environment gives its size as %u, and a RondoEnv has %zu bytes",
                         env->size, sizeof(RondoEnv));
    if (!env->name || !env->name[0]) return bad_input(err, "the environment has no name");
    return check_functions(env, err) || failure_in(err, "environment %s", env->name);
}

// The RondoSpec -----------------------------------------------------------------------------------

// In double, which no shape can overflow.
static double frame_bytes(const RondoField *field) {
    double bytes = field->type == RONDO_F32 ? sizeof(float) : 1;
    for (uint32_t axis = 0; axis < field->rank; axis++) bytes *= field->shape[axis];
    return bytes;
}

size_t spec_frame_bytes(const RondoField *field) { return (size_t)frame_bytes(field); }

static bool check_field(const RondoField *field, Error *err) {
    if (field->type != RONDO_U8 && field->type != RONDO_F32)
        return bad_input(err, "its type is %u, not RONDO_U8 or RONDO_F32", field->type);
    if (!check_count(field->rank, "rank", 1, RONDO_MAX_RANK, err) ||
        !check_count(field->history, "history", 1, RONDO_MAX_HISTORY, err))
        return false;
    if (frame_bytes(field) == 0) return bad_input(err, "its shape has an axis of length 0");
    if (!(field->low < field->high))
        return bad_input(err, "low (%g) must be below high (%g)", field->low, field->high);
    if (field->type == RONDO_U8 && (field->low < 0 || field->high > UINT8_MAX))
        return bad_input(err, "the bounds %g to %g do not fit in a u8", field->low, field->high);
    return true;
}

static bool check_fields(const RondoSpec *spec, Error *err) {
    if (!check_count(spec->field_count, "field_count", 1, RONDO_MAX_FIELDS, err)) return false;
    double bytes = 0;
    for (uint32_t f = 0; f < spec->field_count; f++) {
        const RondoField *field = &spec->fields[f];
        if (!check_name(field->name, "field", f, err)) return false;
        for (uint32_t other = 0; other < f; other++)
            if (text_equal(spec->fields[other].name, field->name))
                return bad_input(err, "two fields are called %s", field->name);
        if (!check_field(field, err)) return failure_in(err, "field %s", field->name);
        bytes += frame_bytes(field) * field->history;
    }
    if (bytes <= SPEC_MAX_OBSERVATION_BYTES) return true;
    return bad_input(err, "an observation has %.0f bytes, and the limit is %d", bytes,
                     SPEC_MAX_OBSERVATION_BYTES);
}

static bool check_discrete(const RondoActions *actions, Error *err) {
    uint64_t total = 0;
    for (uint32_t a = 0; a < actions->count; a++) {
        if (actions->choices[a] == 0) return bad_input(err, "action %u has no choices", a);
        total += actions->choices[a];
    }
    return check_count(total, "the number of choices", 1, SPEC_MAX_CHOICES, err);
}

static bool check_continuous(const RondoActions *actions, Error *err) {
    if (actions->masked) return bad_input(err, "continuous actions cannot be masked");
    for (uint32_t a = 0; a < actions->count; a++) {
        float low = actions->low[a], high = actions->high[a];
        if (!(low < high && isfinite(high - low)))
            return bad_input(err, "action %u needs finite bounds with low below high, not %g to %g",
                             a, low, high);
    }
    return true;
}

static bool check_actions(const RondoActions *actions, Error *err) {
    if (!check_count(actions->count, "actions.count", 1, RONDO_MAX_ACTIONS, err)) return false;
    if (actions->kind == RONDO_DISCRETE) return check_discrete(actions, err);
    if (actions->kind == RONDO_CONTINUOUS) return check_continuous(actions, err);
    return bad_input(err, "actions.kind is %u, not RONDO_DISCRETE or RONDO_CONTINUOUS",
                     actions->kind);
}

static bool check_metrics(const RondoSpec *spec, Error *err) {
    if (!check_count(spec->figure_count, "figure_count", 0, RONDO_MAX_FIGURES, err)) return false;
    for (uint32_t f = 0; f < spec->figure_count; f++) {
        if (!check_name(spec->figures[f], "metric", f, err)) return false;
        for (uint32_t other = 0; other < f; other++)
            if (text_equal(spec->figures[other], spec->figures[f]))
                return bad_input(err, "two metrics are called %s", spec->figures[f]);
    }
    return true;
}

bool spec_check(const RondoSpec *spec, Error *err) {
    if (spec->flags & ~(uint32_t)(RONDO_COSTLY_LOAD | RONDO_UNREPEATABLE))
        return bad_input(err, "the flags %#x include unknown ones", spec->flags);
    return check_count(spec->agents, "agents", 1, RONDO_MAX_AGENTS, err) &&
           check_fields(spec, err) && check_actions(&spec->actions, err) &&
           check_metrics(spec, err) &&
           check_count(spec->state_bytes, "state_bytes", 0, SPEC_MAX_STATE_BYTES, err);
}
