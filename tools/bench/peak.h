// The most arithmetic that the processor can do, which the other figures are held against.
#pragma once

#include "common/base/error.h"

// Prints the GFLOP/s of fused multiply-adds on registers, with one thread and with all.
bool bench_peak(Error *err);
