// One metric over the course of each seed, and its mean across a group.
#pragma once

#include "tools/chart/chart.h"
#include "tools/compare/run_groups.h"

typedef enum { AGAINST_STEPS, AGAINST_SECONDS, CURVE_AXES } CurveAxis;
extern const char *const curve_axis_names[CURVE_AXES];

typedef struct {
    double at[CURVE_AXES], value;
} CurveSample;

// Starts as {0}. The samples are in the order of their steps.
typedef struct {
    CurveSample *samples;
    int count;
    SeedState state;
} SeedCurve;

// Reads every line. The metric is eval/KEY of evaluations.jsonl or train/KEY of metrics.jsonl; one
// that the run lacks gives no samples. Free `samples`, also after a failure.
bool seed_curve_read(SeedCurve *curve, const SeedRun *run, const char *metric, Error *err);

enum { MEAN_CURVE_POINTS = 100 };

typedef struct {
    ChartPoint points[MEAN_CURVE_POINTS];
    int count;
} MeanCurve;

// The mean of all the seeds with its 95% interval, wherever each has a value. Against seconds, a
// finished seed keeps its last value while slower ones go on.
MeanCurve seed_curves_mean(const SeedCurve *curves, int count, CurveAxis axis);

// An array of {x, value, low, high}.
json_t *mean_curve_json(const MeanCurve *curve);
