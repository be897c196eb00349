// A rollout (rollout.h) as kernels see it.
#pragma once

#include "learner/replay/ring.h"

// What came of the action at a point.
typedef enum { STEP_NONE, STEP_GOES_ON, STEP_TERMINATES, STEP_TRUNCATES } StepOutcome;

typedef struct {
    int32_t points, steps;
} PointCount;

typedef struct {
    PointCount *before; // [streams + 1]  in all earlier streams; the last is the total
    Moment *moments;    // [points]
    uint8_t *outcome;   // [points]  a StepOutcome
    float *reward;      // [points]  of the step from here
    float *log_prob;    // [points]  of its action, under the policy that acted
    int streams;
} Points;

// A time limit is not part of the task, so only termination stops bootstrapping.
HD float point_next(const Points *points, const float *values, int point) {
    return points->outcome[point] == STEP_TERMINATES ? 0.0f : values[point + 1];
}
