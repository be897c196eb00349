#pragma once

#include "common/base/error.h"

// Prints the time of the critics' part of an update on one thread and on all, as one model and as
// separate networks.
bool bench_critics(Error *err);
