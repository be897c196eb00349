// Checks of what an environment declares. A plug-in may declare anything.
#pragma once

#include "actor/env/env.h"
#include "common/base/error.h"
#include "common/base/text.h"

enum {
    SPEC_MAX_OPTIONS = 128,
    SPEC_OPTION_NAME_SIZE = 64,           // Python's keyword arguments can be long
    SPEC_MAX_CHOICES = 1 << 16,           // of all discrete actions together
    SPEC_MAX_OBSERVATION_BYTES = 1 << 26, // of one agent: all fields, with their history
    SPEC_MAX_STATE_BYTES = 1 << 26,       // of one environment
};

// Its version, size, functions and options.
bool spec_check_env(const RondoEnv *env, Error *err);

// What `open` has filled in.
bool spec_check(const RondoSpec *spec, Error *err);

// Of a field that has passed the check.
size_t spec_frame_bytes(const RondoField *field);

// For a function of a RondoEnv: gives the reason, and is RONDO_FAILED.
#define refuse(why, ...) (text_format((why)->text, sizeof(why)->text, __VA_ARGS__), RONDO_FAILED)
