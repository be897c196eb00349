// An opened environment: its settings checked and resolved, and its spec.
#pragma once

#include "actor/env/env.h"
#include "actor/env/pixels.h"
#include "common/config/data_files.h"
#include "common/config/settings.h"

typedef struct {
    const RondoEnv *env;
    void *handle; // what env->open made
    PixelSettings view;
    PixelTask *pixels; // NULL without env.pixels
    int64_t history;   // env.history, unless that is the environment's own; see history.h
    bool resets_late; // a reset may leave an environment idle, and the next step begins its episode
    RondoSpec spec;   // of task_player
    Config resolved;  // every env.* setting, env.name first, in canonical spelling
    Config asked;     // the same, before the environment resolved any; `values` borrow from it
    RondoValue *values;
    RondoSetup setup;
    RondoFile *own_files; // after task_open_with_data
    Blob *pack;           // which they borrow from
} Task;

// Reads the env.* keys of `config`, and ignores the others. `files` must outlive the task.
Task *task_open(const RondoEnv *env, const Config *config, const RondoFile *files, int file_count,
                Error *err);
// The same, for files in a pack, which the task shares.
Task *task_open_with_data(const RondoEnv *env, const Config *config, const DataFiles *data,
                          Error *err);
// Only the values of `setup`: the environment is not opened, and needs just a name and options.
Task *task_read_settings(const RondoEnv *env, const Config *config, Error *err);
void task_close(Task *task);

// What makes and steps the task's vectors: the environment itself, or the wrapper of env.pixels.
OpenEnv task_player(const Task *task);

// The environment's options as a table of settings, for help and reference pages. Free it.
Setting *task_settings(const RondoEnv *env);
