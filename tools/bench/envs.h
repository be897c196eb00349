// Built-in environments alone, under random play.
#pragma once

#include "common/base/error.h"

// Prints a table on standard output.
bool bench_envs(Error *err);

// One environment, named on the command line, at three widths. `python` is NULL for the active one.
bool bench_env(const char *name, const char *python, Error *err);
