// What `rondo report` shows of a run's best policy, for the environments that have something to
// show.
#pragma once

#include <jansson.h>

#include "common/base/config.h"

// Adds "trading" or "flights" to `run`, or nothing. No plug-in or Python is ever loaded for it.
bool report_policy(json_t *run, const char *directory, const Config *settings, Error *err);
