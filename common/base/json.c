#include "common/base/json.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "common/base/memory.h"
#include "common/base/text.h"

static bool is_int_within(const json_t *value, int min, int max) {
    return json_is_integer(value) && json_integer_value(value) >= min &&
           json_integer_value(value) <= max;
}

bool json_get_bool(bool *out, const json_t *object, const char *key, Error *err) {
    const json_t *value = json_object_get(object, key);
    if (!json_is_boolean(value)) return bad_input(err, "'%s' must be true or false", key);
    *out = json_is_true(value);
    return true;
}

bool json_get_int(int *out, const json_t *object, const char *key, int min, int max, Error *err) {
    const json_t *value = json_object_get(object, key);
    if (!is_int_within(value, min, max))
        return bad_input(err, "'%s' must be a whole number from %d to %d", key, min, max);
    *out = (int)json_integer_value(value);
    return true;
}

bool json_get_choice(int *out, const json_t *object, const char *key, const char *const *names,
                     int count, Error *err) {
    const char *text = json_string_value(json_object_get(object, key));
    if (!text) return bad_input(err, "'%s' must be text", key);
    for (*out = 0; *out < count; ++*out)
        if (text_equal(text, names[*out])) return true;
    return bad_input(err, "unknown %s '%.40s'", key, text);
}

const json_t *json_get_array(const json_t *object, const char *key, int max, Error *err) {
    const json_t *array = json_object_get(object, key);
    if (json_is_array(array) && json_array_size(array) <= (size_t)max) return array;
    error_set(err, EXIT_BAD_INPUT, "'%s' must be a list of at most %d items", key, max);
    return NULL;
}

bool json_get_sizes(int *out, int *count, const json_t *object, const char *key, int max,
                    Error *err) {
    const json_t *array = json_get_array(object, key, max, err);
    if (!array) return false;
    *count = (int)json_array_size(array);
    for (int i = 0; i < *count; i++) {
        const json_t *item = json_array_get(array, i);
        if (!is_int_within(item, 1, INT_MAX))
            return bad_input(err, "'%s' must hold whole numbers from 1 to %d", key, INT_MAX);
        out[i] = (int)json_integer_value(item);
    }
    return true;
}

json_t *json_made(json_t *value) {
    CHECK(value);
    return value;
}

void json_add(json_t *array, json_t *item) { CHECK(json_array_append_new(array, item) == 0); }

void json_put(json_t *object, const char *key, json_t *value) {
    CHECK(json_object_set_new(object, key, value) == 0);
}

json_t *json_of_text(const char *text) {
    json_t *json = json_string(text);
    if (json) return json;
    char *plain = memory_text(text);
    for (char *at = plain; *at; at++)
        if ((unsigned char)*at > 0x7f) *at = '?';
    json = json_made(json_string(plain));
    free(plain);
    return json;
}

json_t *json_of_number(double value) { return isfinite(value) ? json_real(value) : json_null(); }

json_t *json_of_sizes(const int *sizes, int count) {
    json_t *array = json_array();
    for (int i = 0; i < count; i++) json_add(array, json_integer(sizes[i]));
    return array;
}
