// The sum of a series over one history, such as a trader's log returns, averaged over seeds.
#pragma once

#include "tools/stats/stats.h"

// `steps` is the seeds' mean at each step, and `sums` each seed's own sum. The interval covers the
// luck of the history, which all the seeds share, and that of the seeds. Two steps are needed.
Estimate stats_series_sum(const double *steps, size_t count, const double *sums, int seeds);
