// What a Python environment was made of, as rondo_bridge/sources.py records it:
//   {"modules": {NAME: HASH}, "packages": {NAME: VERSION}, "one_copy": BOOL, "spaces": TEXT}
// It is NULL for any other environment, and in the files of 0.1.0.
#pragma once

#include <jansson.h>

#include "common/base/error.h"

#define ALLOW_CHANGED_ENV "allow-changed-env"
#define ALLOW_CHANGED_ENV_OPTION \
    { ALLOW_CHANGED_ENV, NULL, "go on although a Python environment's code or packages changed" }

// If they differ, names what does. Only what both have is compared: which modules get loaded varies
// with the machine, and a new import is a change to the module that makes it.
bool provenance_match(const json_t *recorded, const json_t *found, Error *err);

// Whether the run never held two copies of the environment at once.
bool provenance_has_one_copy(const json_t *provenance);

// Gymnasium's spaces and their conversions, as the JSON of rondo_bridge/stored_spaces.py; or NULL.
const char *provenance_spaces(const json_t *provenance);
