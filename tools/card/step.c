#include "tools/card/step.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/host.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "learner/device_choice.h"
#include "tools/launch/child.h"

static const double GRACE_SECONDS = 0.5; // from SIGTERM to SIGKILL
enum { POLL_MILLISECONDS = 20 };

// What the child leaves in shared memory. A child that dies leaves `returned` false.
typedef struct {
    bool returned;
    StepResult result;
    Error err;
} Answer;

static bool explain_status(int status, const char *name, Error *err) {
    if (WIFSIGNALED(status))
        return failure(err, "%s died of signal %d (%s)", name, WTERMSIG(status),
                       strsignal(WTERMSIG(status)));
    return failure(err, "%s exited with status %d", name, WEXITSTATUS(status));
}

__attribute__((noreturn)) static void be_child(StepBody *body, const Step *step, int output,
                                               Answer *answer) {
    CHECK(dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0);
    CHECK(setvbuf(stdout, NULL, _IONBF, 0) == 0); // so that a crash loses no line
    answer->result = body(step, &answer->err);
    answer->returned = true;
    _exit(EXIT_DONE);
}

// Returns whether there was anything to copy.
static bool copy_output(int from, int milliseconds, FILE *report) {
    char text[4096];
    struct pollfd pipe = {.fd = from, .events = POLLIN};
    ssize_t bytes = poll(&pipe, 1, milliseconds) > 0 ? read(from, text, sizeof text) : 0;
    if (bytes <= 0) return false;
    FILE *const streams[] = {stdout, report};
    for (int i = 0; report && i < COUNT_OF(streams); i++) {
        (void)fwrite(text, 1, (size_t)bytes, streams[i]); // both are checked once, at the end
        (void)fflush(streams[i]);
    }
    return true;
}

// Returns whether the child ended by itself.
static bool follow(pid_t child, int output, double deadline, FILE *report, int *status) {
    while (host_seconds() < deadline - GRACE_SECONDS && !signals_caught()) {
        if (child_ended(child, status)) return true;
        (void)copy_output(output, POLL_MILLISECONDS, report);
    }
    child_signal_all(child, SIGTERM);
    host_sleep(GRACE_SECONDS);
    // It is not waited for, since a process that is stuck in the driver may never end.
    child_signal_all(child, SIGKILL);
    return false;
}

static StepResult child_result(const Answer *answer, bool ended, int status, double seconds,
                               Error *err) {
    if (answer->returned) {
        *err = answer->err;
        return answer->result;
    }
    if (ended) return step_result(explain_status(status, "its process", err));
    error_set(err, EXIT_FAILED, "it was stopped after %.1f s", seconds);
    return STEP_OUT_OF_TIME;
}

StepResult step_run(StepBody *body, const Step *step, double deadline, FILE *report, Error *err) {
    double start = host_seconds();
    if (start >= deadline - GRACE_SECONDS) {
        error_set(err, EXIT_FAILED, "no time was left for it");
        return STEP_OUT_OF_TIME;
    }
    Answer *answer =
        mmap(NULL, sizeof *answer, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int output[2], status = 0;
    CHECK(answer != MAP_FAILED && pipe2(output, O_CLOEXEC) == 0);
    (void)fflush(NULL); // or the child would write it again
    pid_t child;
    StepResult result = STEP_FAILED;
    if (child_fork(&child, err)) {
        if (child == 0) be_child(body, step, output[1], answer);
        bool ended = follow(child, output[0], deadline, report, &status);
        while (copy_output(output[0], 0, report)) continue;
        result = child_result(answer, ended, status, host_seconds() - start, err);
    }
    close(output[0]);
    close(output[1]);
    munmap(answer, sizeof *answer);
    return result;
}

Device *step_open_card(const Step *step, bool graphs, Error *err) {
    RunSettings settings = {.tf32 = true, .graphs = graphs};
    text_copy(settings.device, sizeof settings.device, step->request->device);
    return device_open(&settings, err);
}

StepResult step_spawn(pid_t *pid, const char *const *argv, int output, Error *err) {
    posix_spawn_file_actions_t actions;
    CHECK(posix_spawn_file_actions_init(&actions) == 0);
    CHECK(output < 0 || posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) == 0);
    int cause = posix_spawnp(pid, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (!cause) return STEP_PASSED;
    error_set(err, EXIT_FAILED, "cannot start %s: %s", argv[0], strerror(cause));
    return cause == ENOENT ? STEP_SKIPPED : STEP_FAILED;
}

bool step_await(pid_t pid, const char *name, Error *err) {
    int status = 0;
    CHECK(TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid);
    return status == 0 || explain_status(status, name, err);
}
