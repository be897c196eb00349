// What Jansson leaves to its users: checked reading, and writing that cannot fail unnoticed.
#pragma once

#include <jansson.h>

#include "common/base/error.h"

// Values of an object that came from a file or a peer. One that is missing, of another type or out
// of range is bad input, and the message names its key.
bool json_get_bool(bool *out, const json_t *object, const char *key, Error *err);
bool json_get_int(int *out, const json_t *object, const char *key, int min, int max, Error *err);

// A string that is one of `names`, as its index.
bool json_get_choice(int *out, const json_t *object, const char *key, const char *const *names,
                     int count, Error *err);

// An array of at most `max` items, or NULL.
const json_t *json_get_array(const json_t *object, const char *key, int max, Error *err);

// An array of at most `max` positive integers.
bool json_get_sizes(int *out, int *count, const json_t *object, const char *key, int max,
                    Error *err);

// For writing. As in memory.h, running out of memory for something this small ends the process.
json_t *json_made(json_t *value);
void json_add(json_t *array, json_t *item);                    // takes the item
void json_put(json_t *object, const char *key, json_t *value); // takes the value

// Names and paths are any bytes, but JSON is UTF-8: in a text that is not, all but ASCII becomes
// '?'.
json_t *json_of_text(const char *text);
// JSON has no infinity and no NaN; they become null.
json_t *json_of_number(double value);
json_t *json_of_sizes(const int *sizes, int count);
