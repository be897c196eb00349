#include "tests/cuda/backend_rig.h"

static StreamOrder order;
static int64_t objects_before;

Device *open_card(void) {
    Error err;
    Device *device = cuda_open(&(CudaOptions){.graphs = true}, &err);
    assert_ok(device, err);
    return device;
}

static int set_up(void **state) {
    (void)state;
    emulator_reset();
    emulator_settings()->order = order;
    objects_before = emulator_live_objects();
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    assert_string_equal(emulator_first_fault(), "");
    assert_int_equal(emulator_live_objects(), objects_before);
    return 0;
}

int run_in_each_order(struct CMUnitTest *tests, int count) {
    for (int i = 0; i < count; i++) {
        tests[i].setup_func = set_up;
        tests[i].teardown_func = tear_down;
    }
    int failed = 0;
    for (order = 0; order < ORDER_COUNT; order++) {
        print_message("streams run in the order: %s\n", emulator_order_name(order));
        failed += _cmocka_run_group_tests(emulator_order_name(order), tests, count, NULL, NULL);
    }
    return failed;
}
