// The env.* settings that reach a Python environment as keyword arguments. Text in one could name a
// file or a module to run, so it needs permission from the command line: --allow-env KEY=VALUE.
#pragma once

#include "common/config/config.h"

// How a gym: environment's observations and wrappers are converted. A run and its policies keep the
// number that they began with: 1 is what 0.1.0 did.
#define CONVERSIONS_OPTION "rondo_conversions"
#define CONVERSIONS_KEY "env." CONVERSIONS_OPTION

// One that trains on other rewards than its own reports its return as a last metric of this name.
#define RETURN_METRIC "unwrapped_return"

bool env_name_is_gymnasium(const char *name); // may be NULL

// Completes the settings of a run or a policy that 0.1.0 stored. `history` is the longest in its
// spaces.
void env_settings_upgrade(Config *stored, int history);

// No user's setting: it goes with the env.* settings of a run that holds one copy at a time, so
// that nothing else makes a second one either.
#define ONE_COPY_KEY "run.one_copy"

// This setting goes with them too if it is true, so that PettingZoo's state() is called.
#define CRITIC_STATE_KEY "net.critic_state"

// The keyword that a setting's key stands for, or NULL if the setting is Rondo's own.
const char *env_keyword(const char *key);

// Whether a value may reach Python as, or with, a string: not just numbers, flags and lists of
// them.
bool env_value_has_text(const char *value);

// Whether the environment `name` takes this setting only with permission.
bool env_setting_needs_permission(const char *name, const ConfigEntry *setting);

// Adds that permission, as shell words with a space before each.
void env_print_permission(Buffer *out, const ConfigEntry *setting);
