#include "learner/report/job_lines.h"

#include <stdlib.h>

#include "common/base/stderr.h"

bool job_lines_wanted(void) { return getenv(JOB_VARIABLE) != NULL; }

void job_lines_started(bool on_gpu, double memory) {
    if (job_lines_wanted())
        stderr_print("%s%.0f\n", on_gpu ? JOB_LINE_ON_GPU : JOB_LINE_ON_CPU, memory);
}

void job_lines_progress(double share) {
    if (job_lines_wanted() && !stderr_is_stalled()) stderr_print(JOB_LINE_PROGRESS "%.4f\n", share);
}
