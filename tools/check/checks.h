// The checks of `rondo check-env`. Each returns false with a mistake, or leaves a remark.
#pragma once

#include "tools/check/play.h"

enum { EXAM_ENVS = INSPECTOR_MAX_ENVS };

typedef struct {
    const Task *task;
    CrashMonitor *monitor;
    int steps;                   // asked for; the first check lowers it for a slow environment
    Digest (*record)[EXAM_ENVS]; // [steps + 1]  that check's play, which others must repeat
} Exam;

typedef struct {
    enum { REMARK_OK, REMARK_WARNING, REMARK_SKIPPED } kind;
    char text[256];
} Remark;

// Returns true, so that a check can end with `return` of it.
bool remark(Remark *out, int kind, const char *format, ...) PRINTF_LIKE(3, 4);

// Begins the script on a new vector. Close it whether or not this succeeds.
bool exam_begin(ScriptedPlay *play, const Exam *exam, PlayScript script, Error *err);

typedef bool Check(Exam *exam, Remark *out, Error *err);

// check_play.c: what one vector does.
Check check_steps, check_purposes, check_endings, check_time_limit, check_drawing, check_speed;

// check_repeats.c: whether two do the same.
Check check_same_seed, check_other_seed, check_reset, check_whole_frames, check_independence,
    check_threads, check_saving, check_damage;

// Prints a line for each check, and fails if any found a mistake.
bool exam_run(const Task *task, CrashMonitor *monitor, int steps, Error *err);
