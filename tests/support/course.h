// Any algorithm's trainer on test_device(), fed by hand.
#pragma once

#include "tests/support/training.h"
#include "tools/workload/workload.h"

// It must not move while open.
typedef struct {
    Workload workload;
    Device *device;
    SyntheticRun run;
} Course;

// `settings` are words as `rondo train` takes them.
void course_open(Course *course, const char *settings, Spaces spaces);
void course_close(Course *course);

// Trains a run of one shard on these records, and on the hidden states of run.segments.
RoundResult course_train(Course *course, const Buffer *records);

// A piece of state in device memory. The caller frees what it gets.
float *course_get(const Course *course, const char *name, int *count);
void course_set(const Course *course, const char *name, const float *values);
