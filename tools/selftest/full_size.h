// Checks at the sizes of the GPU presets, where cuBLAS picks other algorithms than for small ones,
// and a convolution may go in parts. They would take an emulated card hours.
#pragma once

#include "tools/selftest/operations.h"
#include "tools/workload/workload.h"

extern const OperationCheck full_size_operations[];
extern const Workload full_size_updates[];
