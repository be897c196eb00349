// A file of its own, so that tests/cuda can link another in its place.
#include "common/compute/cpu/cpu.h"
#include "tests/support/testing.h"
#include "tests/support/training.h"

Device *test_device(void) {
    Error err;
    Device *device = cpu_open(cpu_best_isa(), 1, &err);
    assert_ok(device, err);
    return device;
}
