#include "tools/selftest/selftest.h"
#include "common/base/text.h"
#include "learner/device_choice.h"
#include "tools/rondo/commands.h"

static const Option options[] = {
    {"device", "cuda:N", "the card to check (default: cuda:0)"},
    {"only", "TEXT", "run just the checks whose names contain this"},
    {"small", NULL, "leave out the checks at the presets' full sizes"},
    {0},
};

const Command selftest_command = {
    .name = "rondo selftest",
    .summary = "Checks that a GPU computes what the CPU does: every operation and every "
               "algorithm's updates, in fp32 and TF32, with and without CUDA graphs.",
    .options = options,
};

static bool open_devices(Device **devices, RunSettings *gpu, Error *err) {
    static const RunSettings cpu = {.device = "cpu"}; // on every core, which changes no bit
    for (DeviceRole role = ROLE_REFERENCE; role < ROLE_COUNT; role++) {
        gpu->tf32 = role == ROLE_TF32;
        gpu->graphs = role != ROLE_EAGER;
        devices[role] = device_open(role == ROLE_REFERENCE ? &cpu : gpu, err);
        if (!devices[role]) return false;
    }
    return true;
}

// A check that is asked for by name runs on any card.
static SelftestScope read_scope(const Arguments *arguments, const Device *gpu) {
    const char *only = options_get(arguments, "only");
    bool small = options_get(arguments, "small") != NULL;
    return (SelftestScope){only, .full_size = !small && (only || selftest_is_full_size(gpu))};
}

bool command_selftest(const Arguments *arguments, Error *err) {
    const char *word = options_word(arguments, 0);
    if (word)
        return bad_input(
            err, "selftest takes only options, such as --device, but was given \"%.80s\"", word);
    RunSettings gpu = {0};
    Device *devices[ROLE_COUNT] = {0};
    bool passed = device_name_of_card(gpu.device, options_get(arguments, "device"), err) &&
                  open_devices(devices, &gpu, err) &&
                  selftest_run(devices, read_scope(arguments, devices[ROLE_FP32]), stdout, err);
    for (int i = 0; i < ROLE_COUNT; i++)
        if (devices[i]) devices[i]->close(devices[i]);
    return passed;
}
