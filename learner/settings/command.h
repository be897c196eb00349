// The learner's command line, which `rondo train` shares.
#pragma once

#include <stdlib.h>

#include "common/config/options.h"

extern const Command learner_command;

// In this variable `rondo train` leaves the options that only its actors take, as shell words with
// a space before each, so that the commands which the learner prints are whole.
#define ACTOR_OPTIONS_VARIABLE "RONDO_ACTOR_OPTIONS"

// In this one it leaves what its actors may load: a plug-in's absolute path, a Python name, or "".
#define PERMITTED_ENV_VARIABLE "RONDO_PERMITTED_ENV"

static inline const char *learner_actor_options(void) {
    const char *words = getenv(ACTOR_OPTIONS_VARIABLE);
    return words ? words : "";
}
