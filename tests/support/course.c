#include "tests/support/course.h"

#include "tests/support/testing.h"

void course_open(Course *course, const char *settings, Spaces spaces) {
    *course = (Course){.workload = {"test", settings, spaces}, .device = test_device()};
    Error err;
    assert_ok(synthetic_run_open(&course->run, &course->workload, course->device, &err), err);
}

void course_close(Course *course) {
    synthetic_run_close(&course->run);
    course->device->close(course->device);
}

RoundResult course_train(Course *course, const Buffer *records) {
    const Spaces *spaces = course->run.spaces;
    Segment segment = {.records = (const uint8_t *)records->data,
                       .hidden = course->run.segments->hidden};
    segment.header.record_count = (uint32_t)(records->size / (size_t)record_layout(spaces).bytes);
    assert_int_equal(course->run.experiment.shape.shards, 1);
    trainer_queue(course->run.trainer, &segment);
    RoundResult result;
    Error err;
    assert_ok(trainer_collect(course->run.trainer, &result, &err), err);
    return result;
}

float *course_get(const Course *course, const char *name, int *count) {
    const StatePiece *piece = state_find(trainer_state(course->run.trainer), name);
    CHECK(piece);
    *count = (int)(piece->bytes / sizeof(float));
    return fetch(course->device, piece->data, piece->bytes);
}

void course_set(const Course *course, const char *name, const float *values) {
    rig_set(&(Rig){.device = course->device, .trainer = course->run.trainer}, name, values);
}
