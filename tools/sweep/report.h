// The page of a sweep: its trials, which settings mattered, and the winner's score on fresh seeds.
#pragma once

#include "tools/sweep/sweep.h"

// Also for a sweep that has not finished.
void sweep_report_print(Buffer *out, const Sweep *sweep);

bool sweep_report_write(const Sweep *sweep, const Folder *folder, Error *err); // report.html
