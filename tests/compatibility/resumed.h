// A run directory's newest checkpoint, loaded into a trainer as the learner loads it.
#pragma once

#include "learner/run/resume.h"
#include "tests/compatibility/releases.h"
#include "tests/support/training.h"

// It must not move while open.
typedef struct {
    Resume resume;
    Experiment experiment;
    Device *device;
    Trainer *trainer;
} Resumed;

static inline void resumed_open(Resumed *run, const char *path) {
    *run = (Resumed){.device = test_device()};
    Resume *resume = &run->resume;
    Experiment *experiment = &run->experiment;
    Error err;
    assert_ok(resume_find(resume, test_folder(path), &err) && resume->found, err);
    assert_ok(
        experiment_resume(experiment, &(Arguments){0}, &resume->snapshot.settings, 0, false, &err),
        err);
    run->trainer = trainer_new(experiment->algorithm, experiment->algorithm_config,
                               &experiment->shape, &resume->description.spaces, run->device, &err);
    assert_ok(run->trainer && resume_restore(resume, run->trainer, &experiment->shape, &err), err);
    assert_int_equal(resume->tried, 0); // it did not fall back to an older checkpoint
}

static inline void resumed_close(Resumed *run) {
    trainer_free(run->trainer);
    run->device->close(run->device);
    experiment_free(&run->experiment);
    resume_free(&run->resume);
}
