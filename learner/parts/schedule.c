#include "learner/parts/schedule.h"

#include <float.h>
#include <string.h>

#include "common/base/fmath.h"
#include "common/base/number.h"

typedef struct {
    double steps, value;
} StepsAndValue;

static bool read_number(double *number, const char **text, const char *stops) {
    char word[64];
    *text += strspn(*text, " ");
    int length = (int)strcspn(*text, stops);
    if (!text_format(word, sizeof word, "%.*s", length, *text)) return false;
    *text += length;
    return number_read_real(number, word) && *number >= 0 && *number <= 1e15;
}

// Moves *list past its first pair. False at the end, or at a mistake, where *list stays.
static bool next_pair(StepsAndValue *pair, const char **list) {
    const char *text = *list;
    if (!read_number(&pair->steps, &text, ":") || *text++ != ':' ||
        !read_number(&pair->value, &text, ","))
        return false;
    *list = text + (*text == ',');
    return true;
}

static bool restarts_are_valid(const char *list) {
    double last = 0;
    for (StepsAndValue pair; next_pair(&pair, &list); last = pair.value)
        if (pair.steps < last || pair.value < pair.steps) return false;
    return !*list;
}

static bool earlier_is_valid(const char *list) {
    double last = 0;
    for (StepsAndValue pair; next_pair(&pair, &list); last = pair.steps)
        if (pair.steps < last || pair.value < FLT_MIN) return false;
    return !*list;
}

static bool factors_are_valid(const char *list) {
    double last = -1;
    for (StepsAndValue pair; next_pair(&pair, &list); last = pair.steps)
        if (pair.steps <= last || pair.value > 1) return false;
    return !*list;
}

bool schedule_check(const Schedule *schedule, const char *key, Error *err) {
    if (!restarts_are_valid(schedule->restarts))
        return bad_input(err, "%s_restarts must be pairs of steps in order, as in 100:250, 250:300",
                         key);
    if (!earlier_is_valid(schedule->earlier))
        return bad_input(err, "%s_earlier must be steps in order with their rates, as in 100:0.01",
                         key);
    if (!factors_are_valid(schedule->factors))
        return bad_input(
            err, "%s_factors must be rising steps with factors from 0 to 1, as in 0:0, 100:1", key);
    if (schedule->kind == SCHEDULE_EXPONENTIAL && MIN(schedule->start, schedule->end) < FLT_MIN)
        return bad_input(err, "an exponential schedule needs both %s and %s_end above 0", key, key);
    return true;
}

static double between(double start, double end, double progress) {
    return start + (end - start) * progress;
}

static float geometric(float start, float end, double progress) {
    float value = fmath_exp((float)between(fmath_log(start), fmath_log(end), progress));
    return fmath_clamp(value, MIN(start, end), MAX(start, end)); // rounding may overshoot
}

static double start_at(const Schedule *schedule, double steps) {
    const char *list = schedule->earlier;
    for (StepsAndValue pair; next_pair(&pair, &list);)
        if (steps < pair.steps) return pair.value;
    return schedule->start;
}

// The progress through its current interval; 1 or more after the end.
static double progress_at(const Schedule *schedule, double steps) {
    double from = 0, to = (double)schedule->length.steps;
    const char *list = schedule->restarts;
    for (StepsAndValue pair; next_pair(&pair, &list) && pair.steps <= steps;) {
        from = pair.steps;
        to = pair.value;
    }
    return steps >= to ? 1 : (steps - from) / (to - from);
}

// Before the first point and after the last, their factors hold.
static double factor_at(const Schedule *schedule, double steps) {
    const char *list = schedule->factors;
    StepsAndValue last;
    if (!next_pair(&last, &list)) return 1;
    for (StepsAndValue pair; last.steps < steps && next_pair(&pair, &list); last = pair)
        if (steps < pair.steps)
            return between(last.value, pair.value,
                           (steps - last.steps) / (pair.steps - last.steps));
    return last.value;
}

static float curve_at(const Schedule *schedule, int64_t steps) {
    double start = start_at(schedule, (double)steps), end = schedule->end;
    double progress = progress_at(schedule, (double)steps);
    if (schedule->kind == SCHEDULE_CONSTANT || steps <= 0 || progress <= 0) return (float)start;
    if (progress >= 1) return (float)end;

    if (schedule->kind == SCHEDULE_EXPONENTIAL)
        return geometric((float)start, (float)end, progress);
    if (schedule->kind == SCHEDULE_COSINE)
        progress = 0.5 - 0.5 * fmath_cos((float)(FMATH_PI * progress));
    return (float)between(start, end, progress);
}

float schedule_at(const Schedule *schedule, int64_t steps) {
    return (float)(curve_at(schedule, steps) * factor_at(schedule, (double)steps));
}

float schedule_first(const Schedule *schedule) { return curve_at(schedule, 0); }

int64_t schedule_last_step(const Schedule *schedule) {
    int64_t last = schedule->length.steps;
    const char *list = schedule->restarts;
    for (StepsAndValue pair; next_pair(&pair, &list);) last = MAX(last, (int64_t)pair.value);
    return last;
}
