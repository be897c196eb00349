// Each reason for which no card can be opened has a message of its own.
#include "common/compute/cuda/backend.h"
#include "tests/cuda/backend_rig.h"

#define REAL_LIBRARY BUILD_DIR "/lib/rondo/librondo_cuda.so"
#define EMULATED_LIBRARY BUILD_DIR "/emulated/lib/rondo/librondo_cuda.so"

static Error refusal(const char *library, int card) {
    Error err;
    assert_null(cuda_open_library(library, &(CudaOptions){.card = card}, &err));
    assert_int_equal(emulator_live_objects(), 0);
    emulator_reset();
    return err;
}

static void assert_refused(const char *library, const char *reason) {
    Error err = refusal(library, 0);
    assert_contains(err.text, reason);
    assert_int_equal(err.status, EXIT_FAILED);
}

static void put_file(const char *name, const void *data, size_t bytes) {
    Error err;
    Path path = scratch_path(name);
    assert_ok(directory_make(path_parent(path.text).text, &err), err);
    assert_ok(file_write(path.text, data, bytes, &err), err);
}

static void put_text(const char *name, const char *text) { put_file(name, text, strlen(text)); }

// A copy of the emulated library, with the first `old` in it replaced.
static Path altered_library(const char *name, const void *old, const void *with, size_t bytes) {
    Error err;
    Buffer file = {0};
    assert_ok(file_read(&file, EMULATED_LIBRARY, 1 << 28, &err), err);
    void *place = memmem(file.data, file.size, old, bytes);
    assert_non_null(place);
    memcpy(place, with, bytes);
    put_file(name, file.data, file.size);
    buffer_free(&file);
    return scratch_path(name);
}

TEST(a_build_without_the_back_end_says_whether_there_is_a_card) {
    Error err = refusal(scratch_path("absent.so").text, 0);
    assert_contains(err.text, "this build has no CUDA back end");
    assert_int_equal(strstr(err.text, "has an NVIDIA card") != NULL, cuda_card_present());
}

TEST(a_library_that_cannot_be_used) {
    assert_refused(altered_library("a.so", "libstdc++.so.6", "libcublas.so.0", 14).text,
                   "the cuBLAS library is missing (libcublas.so.0");

    size_t ours[] = {CUDA_BACKEND_VERSION, sizeof(Device)};
    size_t newer[] = {CUDA_BACKEND_VERSION + 1, sizeof(Device)};
    assert_refused(altered_library("b.so", ours, newer, sizeof ours).text, "another version");

    put_text("c.so", "not a library");
    assert_refused(scratch_path("c.so").text, "cannot load the CUDA back end");
}

TEST(a_driver_that_is_missing_or_old) {
    emulator_settings()->driver_version = 0;
    assert_refused(EMULATED_LIBRARY, "no NVIDIA driver is installed");
    emulator_settings()->driver_version = 11040;
    assert_refused(EMULATED_LIBRARY, "driver is too old: it serves CUDA 11.4");
}

TEST(a_card_that_is_missing_old_or_full) {
    emulator_settings()->cards = 0;
    assert_refused(EMULATED_LIBRARY, "finds no card");
    emulator_settings()->compute_capability = 52;
    assert_refused(EMULATED_LIBRARY, "too old for this build: it has compute capability 5.2");
    emulator_settings()->memory = DEVICE_UPLOAD_BYTES + 1;
    assert_refused(EMULATED_LIBRARY, "cuda:0 failed in cudaMalloc: out of memory");

    emulator_settings()->cards = 2;
    Error err = refusal(EMULATED_LIBRARY, 2);
    assert_contains(err.text, "no card cuda:2; this machine has 2");
    assert_int_equal(err.status, EXIT_BAD_INPUT);
}

TEST(the_real_library_loads_and_asks_nvidias_runtime) {
    if (cuda_card_present()) skip();
    assert_refused(REAL_LIBRARY, "NVIDIA driver");
}

TEST(the_details_give_the_card_and_each_version) {
    Error err;
    emulator_settings()->compute_capability = 90;
    emulator_settings()->driver_version = 14020;
    Device *device = cuda_open(&(CudaOptions){0}, &err);
    assert_ok(device, err);
    assert_contains(device->details, "emulated card 0, 4");
    assert_contains(device->details, "sm_90, CUDA 1");
    assert_contains(device->details, "driver for CUDA 14.2, cuBLAS 1");
    device->close(device);
    emulator_reset();
}

TEST(tf32_is_claimed_only_on_cards_that_have_it) {
    const struct {
        int capability;
        bool wanted;
        const char *shown;
    } cases[] = {{80, true, "TF32"}, {80, false, "FP32"}, {75, true, "FP32"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Error err;
        emulator_settings()->compute_capability = cases[i].capability;
        Device *device = cuda_open(&(CudaOptions){.tf32 = cases[i].wanted}, &err);
        assert_ok(device, err);
        assert_string_equal(device->name, "cuda:0");
        assert_contains(device->details, cases[i].shown);
        device->close(device);
    }
    emulator_reset();
}

TEST(a_card_is_seen_without_a_driver_or_without_a_bus) {
    put_text("pc/sys/bus/pci/devices/other/vendor", "0x8086\n");
    put_text("pc/sys/bus/pci/devices/other/class", "0x030000\n");
    put_text("pc/sys/bus/pci/devices/ours/vendor", "0x10de\n");
    put_text("pc/sys/bus/pci/devices/ours/class", "0x040300\n"); // audio
    assert_false(cuda_card_present_under(scratch_path("pc").text));
    put_text("pc/sys/bus/pci/devices/ours/class", "0x030200\n");
    assert_true(cuda_card_present_under(scratch_path("pc").text));

    assert_false(cuda_card_present_under(scratch_path("sandbox").text));
    put_text("sandbox/dev/nvidiactl", "");
    assert_true(cuda_card_present_under(scratch_path("sandbox").text));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_build_without_the_back_end_says_whether_there_is_a_card),
        cmocka_unit_test(a_library_that_cannot_be_used),
        cmocka_unit_test(a_driver_that_is_missing_or_old),
        cmocka_unit_test(a_card_that_is_missing_old_or_full),
        cmocka_unit_test(the_real_library_loads_and_asks_nvidias_runtime),
        cmocka_unit_test(the_details_give_the_card_and_each_version),
        cmocka_unit_test(tf32_is_claimed_only_on_cards_that_have_it),
        cmocka_unit_test(a_card_is_seen_without_a_driver_or_without_a_bus),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
