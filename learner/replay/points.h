// A rollout as kernels see it. A point is an observation, with the step taken from it if there is
// one (rollout.h). The points of stream s are before[s].points to before[s + 1].points - 1.
#pragma once

#include "learner/replay/ring.h"

// How the step from a point ended. STEP_NONE marks an observation kept only for bootstrapping.
typedef enum { STEP_NONE, STEP_CONTINUES, STEP_TERMINATES, STEP_TRUNCATES } StepOutcome;

typedef struct {
    int32_t points, steps;
} PointCount;

typedef struct {
    PointCount *before; // [streams + 1]  in all earlier streams; the last is the total
    ObsRef *refs;       // [points]
    uint8_t *outcome;   // [points]  a StepOutcome
    float *reward;      // [points]  of the step from here
    float *log_prob;    // [points]  of its action, under the policy that acted
    int streams;
} Points;

// The points that the rows of a chunk (minibatch.h) stand for.
typedef struct {
    const int32_t *each; // [rows]  -1 for a row that has none; NULL if they follow each other
    int first;
} ChunkPoints;

HD int chunk_point(const ChunkPoints *points, int row) {
    return points->each ? points->each[row] : points->first + row;
}

// V(next observation). A time limit is not part of the task, so only termination stops
// bootstrapping.
HD float bootstrap_value(const Points *points, const float *values, int point) {
    return points->outcome[point] == STEP_TERMINATES ? 0.0f : values[point + 1];
}
