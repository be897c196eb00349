// The env.* settings that reach a Python environment as keyword arguments. Text in one could name a
// file or a module to run, so it needs leave from the command line: --allow-env KEY=VALUE.
#pragma once

#include "common/base/config.h"

// The keyword that a setting's key stands for, or NULL if the setting is Rondo's own.
const char *env_keyword(const char *key);

// Whether a value may reach Python as, or with, a string: not just numbers, flags and lists of
// them.
bool env_value_has_text(const char *value);

// Whether the environment `name` takes this setting only with leave.
bool env_setting_needs_leave(const char *name, const ConfigEntry *setting);

// Adds that leave, as shell words with a space before each.
void env_print_leave(Buffer *out, const ConfigEntry *setting);
