// Gymnasium environments, which run in child processes. docs/gymnasium.md is the guide.
#pragma once

#include "actor/env/env.h"
#include "common/base/config.h"

// The environment `name`, with an option for each keyword argument in `config`. It checks no
// permission: see plugin.h. `program` is NULL for the active Python. Nothing starts before the
// result is opened, and it lasts until the process ends.
const RondoEnv *python_env(const char *name, const Config *config, const char *program, Error *err);

// The keyword that a setting's key stands for, or NULL if the setting is Rondo's own.
const char *python_keyword(const char *key);

// Whether a value may reach Python as, or with, a string: not just numbers, flags and lists of
// them.
bool python_value_has_text(const char *value);

// What an environment renders, before `draw` stretches it.
typedef struct {
    uint32_t width, height;
    double frames_per_second; // 0 if it does not say
} PythonPicture;

// Of a vector's first environment, which has been reset.
bool python_measure_picture(PythonPicture *picture, void *vector, Error *err);
