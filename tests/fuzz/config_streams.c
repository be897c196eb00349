// The commands of --control, and what a job prints to its pool.
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/memory.h"
#include "learner/report/job_lines.h"
#include "learner/run/run.h"
#include "tests/fuzz/config_parts.h"
#include "tests/support/testing.h"
#include "tests/support/training.h"
#include "tests/unit/policy/examples.h"
#include "tools/jobs/job_output.h"

// So that the socket holds all the answers, and the pipe all the lines.
enum { CONTROL_BYTES = 256, OUTPUT_BYTES = 4096 };

// A run that is held before its first round. It has no trainer, so `checkpoint` writes only the
// policy.
static Run *held_run(void) {
    static Experiment experiment;
    static Spaces spaces;
    static Run run = {.experiment = &experiment, .versions.count = 1, .abandoned = true};
    static PolicySpec spec;
    static Replay replay;
    if (run.report) return &run;
    Error err;
    spaces = learnable_spaces();
    CHECK(
        experiment_load(&experiment, &(Arguments){{{.value = "cartpole-ppo"}}, .count = 1}, &err));
    const Folder *folder = test_folder(scratch_path("held").text);
    spec = example_policy(1);
    size_t bytes = (size_t)policy_weight_count(&spec) * sizeof(float);
    void *zeros = memory_zeroed(bytes, 1);
    run.versions.items[0].weights = blob_copy(zeros, bytes);
    free(zeros);
    run.latest_file = policy_writer_at(folder, "policy", &spec, &experiment.env, &experiment.shape);
    run.saver = saver_new(&(CheckpointStore){0}, &replay, &(KeptCheckpoint){0});
    run.device = test_device();
    run.report = report_open(&(ReportSetup){.directory = folder,
                                            .experiment = &experiment,
                                            .spaces = &spaces,
                                            .device = run.device},
                             &err);
    CHECK(run.report);
    return &run;
}

// The socket has room for one policy.
bool run_control(Blob *input) {
    const uint8_t *policy = memmem(input->data, input->size, "policy", 6);
    if (input->size > CONTROL_BYTES ||
        (policy &&
         memmem(policy + 1, (size_t)(input->data + input->size - policy - 1), "policy", 6)))
        return false;
    Run *run = held_run();
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 &&
          write(ends[0], input->data, input->size) == (ssize_t)input->size &&
          shutdown(ends[0], SHUT_WR) == 0 && run_open_control(run, ends[1], &(Error){0}));
    run_hold_if_due(run);
    int64_t hold = run->control.hold_version;
    CHECK(hold == INT64_MAX || (hold >= 0 && hold <= run->experiment->rounds));
    close(ends[0]);
    close(ends[1]);
    return !run->control.stop.status;
}

void seed_control(void) {
    static const char *const lines[] = {"until 0\nevaluations\nuntil 5000\n", "go\n",
                                        "policy\ncheckpoint\ngo\n"};
    for (int i = 0; i < COUNT_OF(lines); i++) seed_add(lines[i], strlen(lines[i]));
}

// The job has no directory, and so gets no log.
bool run_job_output(Blob *input) {
    int ends[2];
    size_t bytes = MIN(input->size, OUTPUT_BYTES);
    CHECK(pipe2(ends, O_NONBLOCK) == 0 && write(ends[1], input->data, bytes) == (ssize_t)bytes);
    close(ends[1]);
    Path nowhere = scratch_path("no-run");
    JobOutput output = {.pipe = ends[0], .directory = nowhere.text};
    Config shown = {0};
    while (output.pipe >= 0) job_output_read(&output, &shown);
    job_output_close(&output, &shown);
    config_free(&shown);
    return output.started;
}

void seed_job_output(void) {
    static const char lines[] = "open" JOB_LINE_ON_CPU "1e6\n" JOB_LINE_PROGRESS
                                "0.5\n[rondo warning] slow\nlearner: broken\n";
    seed_add(lines, sizeof lines - 1);
}
