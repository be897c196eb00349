#include "common/base/text.h"
#include "common/compute/cpu/arithmetic.h"
#include "common/compute/cpu/cpu.h"
#include "learner/report/console.h"
#include "learner/run/run.h"

// bf16 is suggested for an update of this many multiply-adds, if it would round this share of them.
static const double SUGGESTED_MULTIPLY_ADDS = 100e6, SUGGESTED_SHARE = 0.75;

static Isa chosen_isa(void) {
    Isa isa;
    CHECK(cpu_choose_isa(&isa, &(Error){0})); // the device was opened with it
    return isa;
}

static Arithmetic bf16_in_use(const Device *device) {
    bool amx = text_equal(device->arithmetic, cpu_arithmetic_name(ARITHMETIC_BF16_AMX));
    return amx ? ARITHMETIC_BF16_AMX : ARITHMETIC_BF16_PAIRS;
}

bool run_check_precision(const Run *run, Error *err) {
    Device *device = run->device;
    if (run->experiment->run.precision == PRECISION_FP32) return true;
    if (!device->is_host)
        return bad_input(err,
                         "run.precision=bf16 is for the CPU, and run.device=auto chose %s; leave "
                         "it out, or add run.device=cpu",
                         device->name);
    return run->resume.found || cpu_rounded_share(device, bf16_in_use(device)) > 0 ||
           bad_input(err,
                     "run.precision=bf16 has no effect here: no layer is large enough for %s at "
                     "this batch size; leave it out",
                     device->arithmetic);
}

static void suggest_bf16(const Run *run) {
    if (trainer_plan(run->trainer)->multiply_adds < SUGGESTED_MULTIPLY_ADDS) return;
    Arithmetic best = cpu_best_bf16(chosen_isa());
    double share = cpu_rounded_share(run->device, best);
    if (cpu_gains_by(chosen_isa(), best) && share >= SUGGESTED_SHARE)
        console_say("run.precision=bf16 should make the updates faster: this CPU has %s, which "
                    "suits %.0f%% of the network's products",
                    cpu_arithmetic_name(best), 100 * share);
}

static void say_what_changed(const Run *run) {
    const Snapshot *snapshot = &run->resume.snapshot;
    const char *earlier = config_get(&snapshot->settings, "run.device");
    if (earlier && !text_equal(earlier, run->device->name))
        console_warn("it ran on %s before; devices may round differently", earlier);
    else if (!text_equal(snapshot->arithmetic, run->device->arithmetic))
        console_warn("its arithmetic was \"%s\", which is not available here; it goes on with "
                     "\"%s\", so its bits will differ from those of an unbroken run",
                     snapshot->arithmetic, run->device->arithmetic);
}

void run_say_arithmetic(const Run *run) {
    if (run->resume.found) say_what_changed(run);
    if (!run->device->is_host) return;
    if (run->experiment->run.precision == PRECISION_FP32) {
        if (!run->resume.found) suggest_bf16(run);
    } else if (!cpu_gains_by(chosen_isa(), bf16_in_use(run->device))) {
        console_warn("this CPU has no fast instruction for %s, so run.precision=bf16 is slower "
                     "than fp32 here",
                     run->device->arithmetic);
    }
}
