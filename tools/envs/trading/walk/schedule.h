// The dates of a walk-forward's folds. They follow from the candles' times alone, and later candles
// change no earlier fold's training.
#pragma once

#include "common/base/error.h"
#include "common/base/text.h"

enum { WALK_MAX_FOLDS = 1000, FOLD_MIN_CANDLES = 10 }; // in each span

typedef enum { LENGTH_HOURS, LENGTH_DAYS, LENGTH_WEEKS, LENGTH_MONTHS, LENGTH_YEARS } LengthUnit;

// A length on the calendar, in UTC. It is not set if its count is 0.
typedef struct {
    int count;
    LengthUnit unit;
} SpanLength;

bool length_parse(SpanLength *length, const char *text, Error *err); // "90d", "2 weeks", "6months"
Label length_label(SpanLength length);

#define START_NOT_SET INT64_MIN

typedef struct {
    SpanLength train, validation, test;
    bool expanding; // every train span begins where the first does
    int64_t start;  // of the first test span
} FoldSchedule;

// Its train, validation and test lengths, and the options that give them.
enum { SCHEDULE_LENGTHS = 3 };
extern const char *const length_options[SCHEDULE_LENGTHS];
SpanLength *schedule_length(FoldSchedule *schedule, int index);

// Unix seconds. Each span ends where the next begins.
typedef struct {
    int64_t from; // of the candles that warm up the indicators
    int64_t train_from, validation_from, test_from, until;
} Fold;

typedef struct {
    int64_t *times; // of the candles, rising
    size_t count;
    size_t lead_in; // candles that must come before a train span; fewer than `count`
} WalkTimeline;

// Gives what is not set a value that suits the data.
void schedule_complete(FoldSchedule *schedule, const WalkTimeline *timeline);

// Where a gap leaves a fold too few candles, the fold before it goes on. The last may be
// unfinished, and begins once it has FOLD_MIN_CANDLES to test on. `folds` has room for
// WALK_MAX_FOLDS.
bool schedule_folds(Fold *folds, int *count, const FoldSchedule *schedule,
                    const WalkTimeline *timeline, Error *err);

size_t timeline_find(const WalkTimeline *timeline, int64_t time); // the first candle at or after it
