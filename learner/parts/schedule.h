// A value that moves from `start` to `end` over a number of steps, and then stays. It has the same
// bits on every machine.
#pragma once

#include "common/config/settings.h"

typedef enum {
    SCHEDULE_CONSTANT, // stays at `start`
    SCHEDULE_LINEAR,
    SCHEDULE_COSINE,
    SCHEDULE_EXPONENTIAL, // by the same factor at each step
} ScheduleKind;

#define SCHEDULE_CHOICES "constant|linear|cosine|exponential"

typedef struct {
    int kind; // a ScheduleKind, as a setting reads it
    double start, end;
    Span length;
    // These are lists of pairs, in order of their steps, and may be empty.
    char restarts[CONFIG_VALUE_SIZE]; // "100:250, 250:300": it moves again from step 100 to 250
    char earlier[CONFIG_VALUE_SIZE];  // "100:0.5": before step 100, `start` was 0.5
    // "0:0, 100:1, 500:0.5": the value is multiplied by the straight lines through these points.
    char factors[CONFIG_VALUE_SIZE];
} Schedule;

// `key` is the setting of its start, such as "algo.lr"; that of its end is key + "_end".
bool schedule_check(const Schedule *schedule, const char *key, Error *err);

float schedule_at(const Schedule *schedule, int64_t steps);
float schedule_first(const Schedule *schedule); // at step 0, without its factor

// Where its length ends, or its last restart.
int64_t schedule_last_step(const Schedule *schedule);
