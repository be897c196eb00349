// Where the learner trains. A named device is opened before anything else, so that a missing GPU is
// refused at once. `auto` begins on the CPU, and is settled when the size of an update is known.
#pragma once

#include "learner/settings/experiment.h"

// From this many multiply-adds in an update, `auto` wants a GPU. It is an estimate: about what a
// CPU computes in the time that a GPU needs just to start an update's few dozen kernels. It depends
// on nothing about the machine, so that the number of threads cannot change a run's result.
#define GPU_MULTIPLY_ADDS 20e6

// Opens settings->device, which device_name_settle has accepted.
Device *device_open(const RunSettings *settings, Error *err);

// Checks "auto", "cpu", "cuda" or "cuda:N", and leaves it in one spelling. `what` names its source.
bool device_name_settle(char name[CONFIG_VALUE_SIZE], const char *what, Error *err);
// The same for a --device that must be a GPU, and is the first if `given` is NULL.
bool device_name_of_card(char name[CONFIG_VALUE_SIZE], const char *given, Error *err);

typedef struct {
    char text[1280]; // why `auto` chose as it did; empty for a named device
} DeviceReason;

// With `auto`, may replace *device. In any case the experiment's run.device then names the device
// in use, so that config.ini repeats the run.
DeviceReason device_choose(Device **device, Experiment *experiment, const Spaces *spaces);
