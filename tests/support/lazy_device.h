// A CPU device that behaves as a GPU does: operations run only when the host waits for them, a
// DeviceGraph's body is called once, a Fork's second branch goes first, device memory is closed to
// the host, and old marks lose their times. Code that breaks a rule of device.h crashes on it, or
// gets other numbers than on the CPU.
#pragma once

#include "common/compute/device.h"

// Its clock advances by one second for each run of a DeviceGraph, and by nothing else.
Device *lazy_device_open(size_t device_memory);

// How often the host has had to wait for work.
int lazy_device_stalls(const Device *device);
