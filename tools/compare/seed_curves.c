#include "tools/compare/seed_curves.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/json.h"
#include "common/base/memory.h"
#include "tools/stats/stats.h"

enum { MAX_LINE_BYTES = 1 << 16 };

const char *const curve_axis_names[CURVE_AXES] = {"steps", "seconds"};

// A last line without its end is still being written.
static bool read_samples(SeedCurve *curve, Path path, const char *key, Error *err) {
    if (!file_exists(path.text)) return true;
    FILE *file = fopen(path.text, "re");
    if (!file) return bad_input(err, "cannot open %.900s: %s", path.text, strerror(errno));
    Buffer samples = {0};
    char text[MAX_LINE_BYTES];
    bool ok = true;
    double steps = -1;
    for (int number = 1; ok && fgets(text, sizeof text, file) && !feof(file); number++) {
        json_t *line = json_loads(text, 0, NULL), *value = json_object_get(line, key);
        double before = steps;
        ok = (json_unpack(line, "{sF}", "steps", &steps) == 0 && steps >= before) ||
             bad_input(err, "%.900s: line %d is damaged", path.text, number);
        CurveSample sample = {{steps, NAN}, json_number_value(value)};
        if (json_is_number(value)) buffer_add(&samples, &sample, sizeof sample);
        json_decref(line);
    }
    ok = ok && (!ferror(file) || bad_input(err, "cannot read %.900s", path.text));
    fclose(file);
    curve->samples = (void *)samples.data;
    curve->count = (int)(samples.size / sizeof(CurveSample));
    return ok;
}

// Between the two nearest samples; NaN outside them all.
static double value_at(const SeedCurve *curve, CurveAxis axis, double x) {
    int low = 0;
    for (int high = curve->count; low < high;) {
        int middle = (low + high) / 2;
        if (curve->samples[middle].at[axis] < x)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == curve->count) return NAN;
    CurveSample b = curve->samples[low], a = curve->samples[MAX(low - 1, 0)];
    if (b.at[axis] == x) return b.value;
    if (low == 0) return NAN;
    return a.value + (b.value - a.value) * (x - a.at[axis]) / (b.at[axis] - a.at[axis]);
}

// Only the metrics have times. Before their first line, time passes evenly from 0.
static double seconds_at(const SeedCurve *times, double steps) {
    if (times->count == 0) return NAN;
    CurveSample first = times->samples[0], last = times->samples[times->count - 1];
    if (steps < first.at[AGAINST_STEPS]) return first.value * steps / first.at[AGAINST_STEPS];
    return value_at(times, AGAINST_STEPS, fmin(steps, last.at[AGAINST_STEPS]));
}

bool seed_curve_read(SeedCurve *curve, const SeedRun *run, const char *metric, Error *err) {
    Path metrics = path_join(run->directory, "metrics.jsonl");
    Path evaluations = path_join(run->directory, "evaluations.jsonl");
    SeedCurve times = {0};
    curve->state = run->state;
    bool ok = read_samples(curve, text_starts_with(metric, "train/") ? metrics : evaluations,
                           strchr(metric, '/') + 1, err) &&
              read_samples(&times, metrics, "seconds", err);
    for (int i = 0; ok && i < curve->count; i++)
        curve->samples[i].at[AGAINST_SECONDS] =
            seconds_at(&times, curve->samples[i].at[AGAINST_STEPS]);
    free(times.samples);
    return ok;
}

static bool keeps_last_value(const SeedCurve *curve, CurveAxis axis) {
    return axis == AGAINST_SECONDS && curve->state == SEED_FINISHED;
}

static double end_of(const SeedCurve *curve, CurveAxis axis) {
    return curve->samples[curve->count - 1].at[axis];
}

MeanCurve seed_curves_mean(const SeedCurve *curves, int count, CurveAxis axis) {
    MeanCurve mean = {0};
    double from = 0, to = 0, limit = INFINITY;
    for (int i = 0; i < count; i++) {
        if (curves[i].count == 0) return mean;
        from = fmax(from, curves[i].samples[0].at[axis]);
        to = fmax(to, end_of(&curves[i], axis));
        if (!keeps_last_value(&curves[i], axis)) limit = fmin(limit, end_of(&curves[i], axis));
    }
    to = fmin(to, limit);
    // Seeds are logged at the same steps, but not at the same seconds.
    int logged = 0;
    while (logged < curves->count && curves->samples[logged].at[axis] <= to) logged++;
    bool as_logged = axis == AGAINST_STEPS || count == 1;
    int points = as_logged ? MIN(logged, MEAN_CURVE_POINTS) : to > from ? MEAN_CURVE_POINTS : 1;
    double *values = NEW_ARRAY(double, count);
    for (int p = 0; p < points; p++) {
        double share = points > 1 ? (double)p / (points - 1) : 1;
        double x = as_logged ? curves->samples[lround(share * (logged - 1))].at[axis]
                             : fmin(from + share * (to - from), to);
        for (int i = 0; i < count; i++)
            values[i] = value_at(&curves[i], axis, fmin(x, end_of(&curves[i], axis)));
        Estimate estimate = stats_summarize(values, count, STATS_CURVE_RESAMPLES).mean;
        if (isfinite(estimate.value))
            mean.points[mean.count++] =
                (ChartPoint){x, estimate.value, estimate.low, estimate.high};
    }
    free(values);
    return mean;
}

json_t *mean_curve_json(const MeanCurve *curve) {
    json_t *points = json_made(json_array());
    for (const ChartPoint *point = curve->points; point < curve->points + curve->count; point++)
        json_add(points,
                 json_made(json_pack("{so so so so}", "x", json_of_number(point->x), "value",
                                     json_of_number(point->y), "low", json_of_number(point->low),
                                     "high", json_of_number(point->high))));
    return points;
}
