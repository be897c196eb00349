#include "learner/device_choice.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/host.h"
#include "common/base/text.h"
#include "common/compute/cpu/arithmetic.h"
#include "common/compute/cpu/cpu.h"
#include "common/compute/cuda/loader.h"
#include "learner/report/console.h"

bool device_name_settle(char name[CONFIG_VALUE_SIZE], const char *what, Error *err) {
    static const char *const plain[] = {"auto", "cpu", "cuda"};
    for (int i = 0; i < COUNT_OF(plain); i++)
        if (strcasecmp(name, plain[i]) == 0) return text_copy(name, CONFIG_VALUE_SIZE, plain[i]);
    size_t prefix = strlen("cuda:");
    const char *index = strncasecmp(name, "cuda:", prefix) == 0 ? name + prefix : "";
    size_t digits = strspn(index, "0123456789");
    if (digits == 0 || digits > 3 || index[digits])
        return bad_input(err, "%s must be auto, cpu, cuda or cuda:N, not \"%.80s\"", what, name);
    return text_format(name, CONFIG_VALUE_SIZE, "cuda:%ld", strtol(index, NULL, 10));
}

bool device_name_of_card(char name[CONFIG_VALUE_SIZE], const char *given, Error *err) {
    text_copy(name, CONFIG_VALUE_SIZE, given ? given : "cuda");
    return (device_name_settle(name, "--device", err) && text_starts_with(name, "cuda")) ||
           bad_input(err, "--device must be cuda or cuda:N, not \"%.80s\"", name);
}

static void say_fallback(const char *reason) { console_warn("%s", reason); }

static Device *open_gpu(const RunSettings *settings, Error *err) {
    const char *colon = strchr(settings->device, ':');
    return cuda_open(
        &(CudaOptions){.card = colon ? (int)strtol(colon + 1, NULL, 10) : 0,
                       .tf32 = settings->tf32,
                       .graphs = settings->graphs,
                       .arithmetic = settings->arithmetic[0] ? settings->arithmetic : NULL,
                       .on_fallback = settings->may_fall_back ? say_fallback : NULL},
        err);
}

// A run that has used pairs keeps them, and so its bits, where AMX would be faster.
static Arithmetic choose_arithmetic(const RunSettings *settings, Isa isa) {
    if (settings->precision == PRECISION_FP32) return ARITHMETIC_FP32;
    if (text_equal(settings->arithmetic, cpu_arithmetic_name(ARITHMETIC_BF16_PAIRS)))
        return ARITHMETIC_BF16_PAIRS;
    return cpu_best_bf16(isa);
}

Device *device_open(const RunSettings *settings, Error *err) {
    if (text_starts_with(settings->device, "cuda")) {
        if (settings->precision == PRECISION_BF16) {
            error_set(err, EXIT_BAD_INPUT, "run.precision=bf16 is for the CPU, and not for %s",
                      settings->device);
            return NULL;
        }
        Device *gpu = open_gpu(settings, err);
        if (!gpu) error_prefix(err, "cannot use %s", settings->device);
        return gpu;
    }
    Isa isa;
    if (!cpu_choose_isa(&isa, err)) return NULL;
    int threads = settings->threads ? (int)settings->threads : host_cores();
    return cpu_open_with(isa, choose_arithmetic(settings, isa), threads, err);
}

static DeviceReason choose_by_size(Device **device, const RunSettings *settings, double size) {
    DeviceReason reason;
    text_format(reason.text, sizeof reason.text,
                "an update has %s multiply-adds, and a GPU should pay from %s",
                label_count(size).text, label_count(GPU_MULTIPLY_ADDS).text);
    if (size < GPU_MULTIPLY_ADDS) return reason;
    Error why;
    Device *gpu = open_gpu(settings, &why);
    if (gpu) {
        (*device)->close(*device);
        *device = gpu;
    } else {
        text_format(reason.text, sizeof reason.text,
                    "an update of %s multiply-adds suits a GPU, but %s", label_count(size).text,
                    why.text);
    }
    return reason;
}

DeviceReason device_choose(Device **device, Experiment *experiment, const Spaces *spaces) {
    RunSettings *settings = &experiment->run;
    DeviceReason reason = {0};
    Plan plan;
    Error refusal; // the trainer will meet it too, and report it
    if (text_equal(settings->device, "auto") &&
        experiment->algorithm->plan(&plan, experiment->algorithm_config, &experiment->shape, spaces,
                                    &refusal))
        reason = choose_by_size(device, settings, plan.multiply_adds);
    text_copy(settings->device, sizeof settings->device, (*device)->name);
    return reason;
}
