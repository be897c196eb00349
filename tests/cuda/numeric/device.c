// Linked with a test of tests/numeric, this moves it to the emulated card.
#include <stdio.h>
#include <stdlib.h>

#include "tests/cuda/backend_rig.h"
#include "tests/support/training.h"

static void fail_on_fault(void) {
    if (!*emulator_first_fault()) return;
    (void)fprintf(stderr, "the emulator found a fault: %s\n", emulator_first_fault());
    _Exit(EXIT_FAILURE);
}

Device *test_device(void) {
    static bool watching;
    Device *device = open_card();
    if (!watching) watching = atexit(fail_on_fault) == 0;
    assert_true(watching);
    return device;
}
