// The CPU back end. Its results are the same bits for any instruction set and number of threads.
#pragma once

#include "common/compute/device.h"

// The best that this processor has.
Isa cpu_best_isa(void);

// The best, unless the variable RONDO_ISA (portable, avx2 or avx512) asks for another. A name that
// is unknown, or that this processor lacks, is bad input.
bool cpu_choose_isa(Isa *isa, Error *err);

const char *cpu_isa_name(Isa isa);

// `threads` counts the caller's. The others help with large operations only. No operation
// allocates.
Device *cpu_open(Isa isa, int threads, Error *err);
