// Sets floats in device memory, in order with other operations. Inside a DeviceGraph the value
// would be frozen, so scheduled numbers are set before it and read by it.
#pragma once

#include "common/compute/device.h"

void set_floats(Device *device, float *floats, int count, float value);

static inline void set_scalar(Device *device, float *scalar, float value) {
    set_floats(device, scalar, 1, value);
}
