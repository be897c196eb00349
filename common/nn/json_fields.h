// Members of a JSON object that came from a file or a peer. One that is missing, of another type or
// out of range is bad input, and the message names its key.
#pragma once

#include <jansson.h>

#include "common/base/error.h"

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
void json_add(json_t *array, json_t *item); // takes the item
json_t *json_of_sizes(const int *sizes, int count);
