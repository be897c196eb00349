// The limits of this process's control group and of those above it, in cgroup v1 and v2: what a
// container, a Slurm job or a systemd unit may use. Each is infinite where there is none.
#pragma once

#include "common/base/portable.h"

// `root` is put before /proc and /sys, and is "" but in tests.
double cgroup_cores(const char *root);
double cgroup_memory_free(const char *root); // bytes; caches that can be reclaimed count as free
