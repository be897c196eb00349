#include "learner/algo/schedule.h"

#include <float.h>

#include "common/base/fmath.h"

bool schedule_check(const Schedule *schedule, const char *key, Error *err) {
    if (schedule->kind == SCHEDULE_EXPONENTIAL && MIN(schedule->start, schedule->end) < FLT_MIN)
        return bad_input(err, "an exponential schedule needs both %s and %s_end above 0", key, key);
    return true;
}

static double between(double start, double end, double share) {
    return start + (end - start) * share;
}

static float geometric(float start, float end, double share) {
    float value = fmath_exp((float)between(fmath_log(start), fmath_log(end), share));
    return fmath_clamp(value, MIN(start, end), MAX(start, end)); // rounding may overshoot
}

float schedule_at(const Schedule *schedule, int64_t steps) {
    double start = schedule->start, end = schedule->end;
    if (schedule->kind == SCHEDULE_CONSTANT || steps <= 0) return (float)start;
    if (steps >= schedule->length.steps) return (float)end;

    double share = (double)steps / (double)schedule->length.steps;
    if (schedule->kind == SCHEDULE_EXPONENTIAL) return geometric((float)start, (float)end, share);
    if (schedule->kind == SCHEDULE_COSINE) share = 0.5 - 0.5 * fmath_cos((float)(FMATH_PI * share));
    return (float)between(start, end, share);
}
