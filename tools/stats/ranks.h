// Scores in order. One that is not finite is a run that diverged, and ranks last.
#pragma once

// In rising order, with -infinity for each that diverged. The caller frees it.
double *scores_sorted(const double *scores, int count);

// Twice the rank of each score, from 0 for the lowest. Ties share the mean of their ranks, which is
// whole when doubled. The caller frees it.
int *scores_doubled_ranks(const double *scores, int count);
