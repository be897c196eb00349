// Gymnasium environments, which run in child processes. docs/gymnasium.md is the guide.
#pragma once

#include "actor/env/env.h"
#include "common/base/config.h"

// The environment `name`, with an option for each keyword argument in `config`. It checks no
// permission: see plugin.h. `program` is NULL for the active Python. A call fails after `timeout`
// seconds, unless that is 0. Nothing starts before the result is opened, and it lasts until the
// process ends.
const RondoEnv *python_env(const char *name, const Config *config, const char *program, int timeout,
                           Error *err);

// What an environment renders, before `draw` stretches it.
typedef struct {
    uint32_t width, height;
    double frames_per_second; // 0 if it does not say
} PythonPicture;

// Of a vector's first environment, which has been reset.
bool python_measure_picture(PythonPicture *picture, void *vector, Error *err);
