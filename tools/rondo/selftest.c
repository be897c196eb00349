#include "tools/selftest/selftest.h"
#include "common/base/text.h"
#include "learner/device_choice.h"
#include "tools/rondo/commands.h"

static const Option options[] = {
    {"device", "cuda:N", "the card to check (default: cuda:0)"},
    {0},
};

static const Command selftest_command = {
    .name = "rondo selftest",
    .summary = "Checks that a GPU computes what the CPU does: every operation and every "
               "algorithm's updates, in fp32 and TF32, with and without CUDA graphs.",
    .options = options,
};

static bool read_card(RunSettings *gpu, const Arguments *arguments, Error *err) {
    for (int i = 0; i < arguments->count; i++)
        if (!arguments->items[i].name)
            return bad_input(err, "selftest takes only --device, but was given \"%.80s\"",
                             arguments->items[i].value);
    const char *given = options_get(arguments, "device");
    text_copy(gpu->device, sizeof gpu->device, given ? given : "cuda");
    return (device_name_settle(gpu->device, "--device", err) &&
            text_starts_with(gpu->device, "cuda")) ||
           bad_input(err, "--device must be cuda or cuda:N, not \"%.80s\"", gpu->device);
}

static bool open_devices(Device **devices, RunSettings *gpu, Error *err) {
    static const RunSettings cpu = {.device = "cpu", .threads = 1};
    for (Role role = ROLE_REFERENCE; role < ROLE_COUNT; role++) {
        gpu->tf32 = role == ROLE_TF32;
        gpu->graphs = role != ROLE_EAGER;
        devices[role] = device_open(role == ROLE_REFERENCE ? &cpu : gpu, err);
        if (!devices[role]) return false;
    }
    return true;
}

bool command_selftest(int argc, char **argv, Error *err) {
    Arguments arguments;
    if (!options_parse(&arguments, &selftest_command, argc, argv, err)) return false;
    if (arguments.answered) return true;
    RunSettings gpu = {0};
    Device *devices[ROLE_COUNT] = {0};
    bool passed = read_card(&gpu, &arguments, err) && open_devices(devices, &gpu, err) &&
                  selftest_run(devices, stdout, err);
    for (int i = 0; i < ROLE_COUNT; i++)
        if (devices[i]) devices[i]->close(devices[i]);
    return passed;
}
