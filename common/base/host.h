// What this machine and this process have: time, cores, memory, entropy.
#pragma once

#include "common/base/files.h"

double host_seconds(void); // monotonic, from an arbitrary start
void host_sleep(double seconds);

// These two respect a container's limits.
int host_cores(void);
size_t host_memory_available(void);

size_t host_memory_resident(void);

// For identifiers. Nothing that affects a result may come from here.
uint64_t host_random(void);

// The running program's own file.
Path host_program(void);
