// The checks of the device table. Between them they use every operation.
#pragma once

#include "tools/selftest/probe.h"

typedef struct {
    const char *name; // NULL ends the table
    void (*run)(Probe *probe);
    const void *variant; // of a type that `run` knows, if it takes any
} OperationCheck;

extern const OperationCheck operation_checks[];

bool operation_run(CheckOutputs *outputs, const OperationCheck *check, Device *device, Error *err);
