// The parts that say what the machine is, and whether its card computes rightly.
#include <gnu/libc-version.h>
#include <sys/utsname.h>

#include "common/base/host.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "tools/card/parts.h"

static StepResult run_program(const char *const *argv, Error *err) {
    pid_t pid;
    StepResult started = step_spawn(&pid, argv, -1, err);
    return started == STEP_PASSED ? step_result(step_await(pid, path_name(argv[0]), err)) : started;
}

static StepResult describe_machine(const Step *step, Error *err) {
    struct utsname system;
    CHECK(uname(&system) == 0);
    printf("Rondo %s, compiled by %s\n%s %s on %s, glibc %s\n", RONDO_VERSION, __VERSION__,
           system.sysname, system.release, system.machine, gnu_get_libc_version());
    printf("%d cores, %s of memory available\n", host_cores(),
           label_bytes((double)host_memory_available()).text);
    Device *card = step_open_card(step, true, err);
    if (!card) return STEP_FAILED;
    printf("%s: %s; %s free\n", card->name, card->details,
           label_bytes((double)card->memory_free(card)).text);
    const char *argv[] = {"nvidia-smi", "--format=csv",
                          "--query-gpu=index,name,driver_version,power.limit,clocks.max.sm,"
                          "pcie.link.gen.max,pcie.link.width.max,utilization.gpu",
                          NULL};
    Error why; // containers often lack it, and the card works all the same
    if (run_program(argv, &why) != STEP_PASSED) printf("%s\n", why.text);
    return STEP_PASSED;
}

const CardPart machine_part = {.title = "Machine", .seconds = 15, .body = describe_machine};

static StepResult run_selftest(const Step *step, Error *err) {
    Path rondo = host_program();
    const CardRequest *request = step->request;
    const char *argv[] = {
        rondo.text, "selftest", "--device", request->device, request->small ? "--small" : NULL,
        NULL};
    return run_program(argv, err);
}

const CardPart selftest_part = {.title = "Self-test", .seconds = 170, .body = run_selftest};

static StepResult run_sanitizer(const Step *step, Error *err) {
    Path rondo = host_program();
    const char *argv[] = {
        "compute-sanitizer", "--error-exitcode",    "1",       rondo.text, "selftest",
        "--device",          step->request->device, "--small", NULL};
    return run_program(argv, err);
}

const CardPart sanitizer_part = {
    .title = "compute-sanitizer",
    .preface = "The self-test at small sizes, with each memory access checked.\n",
    .seconds = 60,
    .body = run_sanitizer,
};
