// The checks of the device table. Between them they use every operation.
#pragma once

#include "tools/selftest/outcome.h"

typedef struct Probe Probe;

typedef struct {
    const char *name; // NULL ends the table
    void (*run)(Probe *probe, unsigned variant);
    unsigned variant;
} OperationCheck;

extern const OperationCheck operation_checks[];

bool operation_run(Outcome *outcome, const OperationCheck *check, Device *device, Error *err);
