#include "tools/envs/trading/walk/schedule.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "actor/env/trading/candles/candles.h"

enum { HOUR = 3600, DAY = 24 * HOUR, MAX_LENGTH_COUNT = 100000 };
enum { TESTS_IN_DATA = 16, TESTS_IN_TRAIN = 6 }; // so the usual walk has about ten folds

static const struct {
    const char *name;
    int seconds, months;
} units[] = {
    [LENGTH_HOURS] = {"hours", HOUR, 0},    [LENGTH_DAYS] = {"days", DAY, 0},
    [LENGTH_WEEKS] = {"weeks", 7 * DAY, 0}, [LENGTH_MONTHS] = {"months", 0, 1},
    [LENGTH_YEARS] = {"years", 0, 12},
};

bool length_parse(SpanLength *length, const char *text, Error *err) {
    char *name;
    long count = strtol(text, &name, 10);
    name += strspn(name, " ");
    for (int unit = 0; unit < COUNT_OF(units) && name[0]; unit++) {
        if (count < 1 || count > MAX_LENGTH_COUNT ||
            strncasecmp(name, units[unit].name, strlen(name)) != 0)
            continue;
        *length = (SpanLength){(int)count, (LengthUnit)unit};
        return true;
    }
    return bad_input(err,
                     "expected a whole number of hours, days, weeks, months or years, such as 90d "
                     "or 6months, not \"%.80s\"",
                     text);
}

Label length_label(SpanLength length) {
    Label label;
    const char *name = units[length.unit].name;
    text_format(label.text, sizeof label.text, "%d %.*s", length.count,
                (int)strlen(name) - (length.count == 1), name);
    return label;
}

// A day that the new month lacks becomes its last.
static int64_t shifted(int64_t time, SpanLength length, int times) {
    int64_t count = (int64_t)length.count * times;
    if (!units[length.unit].months) return time + count * units[length.unit].seconds;
    struct tm parts;
    CHECK(gmtime_r(&(time_t){time}, &parts));
    int day = parts.tm_mday;
    parts.tm_mon += (int)count * units[length.unit].months;
    time = timegm(&parts);
    return parts.tm_mday == day ? time : time - (int64_t)parts.tm_mday * DAY;
}

// The next whole hour, midnight or first of a month.
static int64_t rounded_up(int64_t time, LengthUnit unit) {
    struct tm parts;
    CHECK(gmtime_r(&(time_t){time - 1}, &parts));
    parts.tm_sec = parts.tm_min = 0;
    parts.tm_hour = unit == LENGTH_HOURS ? parts.tm_hour + 1 : 24;
    if (units[unit].months) parts.tm_mon++, parts.tm_mday = 0;
    return timegm(&parts);
}

static SpanLength usual_test(int64_t first, int64_t last) {
    static const SpanLength choices[] = {
        {1, LENGTH_HOURS},  {3, LENGTH_HOURS},  {6, LENGTH_HOURS},  {12, LENGTH_HOURS},
        {1, LENGTH_DAYS},   {2, LENGTH_DAYS},   {4, LENGTH_DAYS},   {1, LENGTH_WEEKS},
        {2, LENGTH_WEEKS},  {1, LENGTH_MONTHS}, {2, LENGTH_MONTHS}, {3, LENGTH_MONTHS},
        {6, LENGTH_MONTHS}, {1, LENGTH_YEARS},  {2, LENGTH_YEARS},  {5, LENGTH_YEARS}};
    int chosen = COUNT_OF(choices) - 1;
    while (chosen > 0 && shifted(first, choices[chosen], TESTS_IN_DATA) > last) chosen--;
    return choices[chosen];
}

const char *const length_options[SCHEDULE_LENGTHS] = {"--train", "--validation", "--test"};

SpanLength *schedule_length(FoldSchedule *schedule, int index) {
    return (SpanLength *[]){&schedule->train, &schedule->validation, &schedule->test}[index];
}

void schedule_complete(FoldSchedule *schedule, const WalkTimeline *timeline) {
    int64_t first = timeline->times[timeline->lead_in];
    if (!schedule->test.count)
        schedule->test = usual_test(first, timeline->times[timeline->count - 1]);
    if (!schedule->validation.count) schedule->validation = schedule->test;
    if (!schedule->train.count)
        schedule->train = (SpanLength){TESTS_IN_TRAIN * schedule->test.count, schedule->test.unit};
    if (schedule->start == START_NOT_SET)
        schedule->start =
            rounded_up(shifted(shifted(first, schedule->train, 1), schedule->validation, 1),
                       schedule->test.unit);
}

size_t timeline_find(const WalkTimeline *timeline, int64_t time) {
    size_t low = 0, high = timeline->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (timeline->times[middle] < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static Fold fold_at(const FoldSchedule *schedule, const WalkTimeline *timeline, int index) {
    Fold fold = {.test_from = shifted(schedule->start, schedule->test, index),
                 .until = shifted(schedule->start, schedule->test, index + 1)};
    fold.validation_from = shifted(fold.test_from, schedule->validation, -1);
    int64_t end = schedule->expanding ? shifted(schedule->start, schedule->validation, -1)
                                      : fold.validation_from;
    fold.train_from = MAX(shifted(end, schedule->train, -1), timeline->times[timeline->lead_in]);
    fold.from = timeline->times[timeline_find(timeline, fold.train_from) - timeline->lead_in];
    return fold;
}

// Returns the name of the first span with too few candles, or NULL.
static const char *short_span(const Fold *fold, const WalkTimeline *timeline) {
    static const char *const names[] = {"train", "validation", "test"};
    int64_t ends[] = {fold->train_from, fold->validation_from, fold->test_from, fold->until};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (timeline_find(timeline, ends[i + 1]) <
            timeline_find(timeline, ends[i]) + FOLD_MIN_CANDLES)
            return names[i];
    return NULL;
}

static bool refuse_first(const char *span, const FoldSchedule *schedule,
                         const WalkTimeline *timeline, Error *err) {
    return bad_input(err,
                     "the first fold's %s span has fewer than %d candles: after the warm-up, the "
                     "data runs from %s to %s, and a fold takes %s to train, %s to validate and %s "
                     "to test, the first from %s; change --train, --validation, --test or "
                     "env.test_from",
                     span, FOLD_MIN_CANDLES,
                     candle_time_label(timeline->times[timeline->lead_in]).text,
                     candle_time_label(timeline->times[timeline->count - 1]).text,
                     length_label(schedule->train).text, length_label(schedule->validation).text,
                     length_label(schedule->test).text, candle_time_label(schedule->start).text);
}

bool schedule_folds(Fold *folds, int *count, const FoldSchedule *schedule,
                    const WalkTimeline *timeline, Error *err) {
    int64_t last = timeline->times[timeline->count - 1];
    *count = 0;
    for (int index = 0; shifted(schedule->start, schedule->test, index) <= last; index++) {
        Fold fold = fold_at(schedule, timeline, index);
        const char *span = short_span(&fold, timeline);
        if (span && index == 0) return refuse_first(span, schedule, timeline, err);
        if (!span && *count == WALK_MAX_FOLDS)
            return bad_input(err, "there may be at most %d folds; lengthen --test", WALK_MAX_FOLDS);
        if (!span)
            folds[(*count)++] = fold;
        else if (fold.until <= last || !text_equal(span, "test"))
            folds[*count - 1].until = fold.until;
    }
    return *count > 0 || refuse_first("test", schedule, timeline, err);
}
