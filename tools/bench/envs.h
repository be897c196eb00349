// Built-in environments alone, under random play.
#pragma once

#include "common/base/error.h"

// Prints a table on standard output.
bool bench_envs(Error *err);
