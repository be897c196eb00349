// The tables of `rondo bench`. Each is printed on standard output.
#pragma once

#include "tools/workload/workload.h"

// Built-in environments alone, under random play.
bool bench_envs(Error *err);
// One environment, named on the command line, at three widths. `python` is NULL for the active one.
bool bench_env(const char *name, const char *python, int timeout, Error *err);

// The GFLOP/s of fused multiply-adds on registers, with one thread and with all: the peak that the
// other benchmarks are compared with.
bool bench_peak(Error *err);

// Our matrix product on the shapes of typical layers, beside OpenBLAS's if that is installed. Call
// it before starting other threads: it sets variables in the environment for OpenBLAS to read.
bool bench_gemm(Error *err);

// The critics' part of an update on one thread and on all, as one model and as separate networks.
bool bench_critics(Error *err);

// A whole update in the real trainer, with its share of a round's upload and of the weights' way
// back: on settings->device, or on each device present if that is "auto".
bool bench_updates(const RunSettings *settings, const char *filter, Error *err);
// A filter that no workload's name contains is bad input.
bool bench_updates_match(const char *filter, Error *err);
// That table's heading, and one of its rows.
void bench_updates_heading(void);
bool bench_update(double *seconds_each, const Workload *workload, Device *device, Error *err);
