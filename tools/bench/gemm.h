// Our matrix product beside OpenBLAS's, on the shapes of typical layers.
#pragma once

#include "common/base/error.h"

// Prints a table on standard output. Without OpenBLAS, it has our figures alone. Call it before
// starting other threads: it sets variables in the environment for OpenBLAS to read.
bool bench_gemm(Error *err);
