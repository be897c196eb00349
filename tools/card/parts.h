// The parts of the card's report.
#pragma once

#include "tools/card/step.h"
#include "tools/card/workloads.h"

typedef struct {
    const char *title;
    const char *preface; // explains its numbers; may be NULL
    int seconds;         // its share of the time
    StepBody *body;
    // The name of a step, or NULL past the last. If this is NULL, the part is one step.
    const char *(*step_name)(const CardRequest *request, int index);
} CardPart;

extern const CardPart machine_part, selftest_part, sanitizer_part; // in checks.c
extern const CardPart updates_part, peers_part, graphs_part, trainings_part, kernels_part,
    tiles_part;

// Trains on each device from the same start, and fails unless all state has the same bits.
bool same_bits_on_both(Device *const devices[2], const Workload *workload, Error *err);

// In kernels.c, for the parts that time single operations.
typedef struct {
    char text[80];
} OperationName;
OperationName gemm_name(const Gemm *gemm);
OperationName convolution_name(const Convolution *convolution);
// The trainer's own marks are forgotten among so many, and its busy time is not wanted there.
double untimed_between(Device *device, Mark first, Mark last);
