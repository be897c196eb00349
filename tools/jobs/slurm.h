// The Slurm allocation that this process may spread its jobs over, each as a step of one task.
#pragma once

#include "common/base/text.h"

enum { SLURM_MAX_WORDS = 12 };

typedef struct {
    // 0 if jobs are to run here: outside Slurm, with one task, or within a step of srun's.
    int tasks;
    Label words[SLURM_MAX_WORDS]; // that go before a job's command
    int count;
} SlurmAllocation;

SlurmAllocation slurm_allocation(bool may_use_gpu);
