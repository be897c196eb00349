#include "learner/parts/fill.h"

#include "learner/parts/fill_kernels.h"

void set_floats(Device *device, float *floats, int count, float value) {
    fill_floats(device, count, (FillFloats){floats, value});
}
