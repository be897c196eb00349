// What this machine and this process have: time, cores, memory, entropy.
#pragma once

#include "common/base/files.h"

double host_seconds(void); // monotonic, from an arbitrary start
void host_sleep(double seconds);

// The number that follows `label` in a small file of the kernel's, or 0.
double host_read_number(const char *path, const char *label);

// These two respect the limits of a container, a Slurm job or a systemd unit.
int host_cores(void);
size_t host_memory_available(void);

size_t host_memory_resident(void);

// For identifiers. Nothing that affects a result may come from here.
uint64_t host_random(void);

// The running program's own file, or the one that has replaced it.
Path host_program(void);
