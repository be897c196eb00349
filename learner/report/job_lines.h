// What a learner tells the pool that runs it (tools/jobs). It goes by standard error, since that
// alone reaches through srun.
#pragma once

#include "common/base/portable.h"

#define JOB_VARIABLE "RONDO_JOB" // the pool sets it

#define JOB_LINE_ON_CPU "[rondo job] cpu "        // then the most bytes of host memory
#define JOB_LINE_ON_GPU "[rondo job] gpu "        // likewise
#define JOB_LINE_PROGRESS "[rondo job] progress " // then a share from 0 to 1

bool job_lines_wanted(void);

// These print nothing outside a pool.
void job_lines_started(bool on_gpu, double memory);
void job_lines_progress(double share);
