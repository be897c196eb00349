// An environment for tests, which uses every part of the interface. It either follows a script, or
// improvises turns, rewards and masks from its seed and the actions.
//
// Its fields are "pixels" (3 bytes, all V) and "level" (one float, V + 0.5). Under a script, V is
// 100 + 10 * beat + agent, and the only action that the mask allows is (beat % 3, 1). Its metric
// "beats" is the number of steps that the environment itself took.
#pragma once

#include "actor/env/task.h"

enum { SCRIPT_MAX_AGENTS = 3 };

// What a reset (beat 0) or a step writes. Statuses are a character for each agent: '.' idle,
// 'A' acts, 'T' terminated, 'X' truncated, '?' not a status.
typedef struct {
    const char *statuses;
    float rewards[SCRIPT_MAX_AGENTS];
} Beat;

typedef enum {
    FAULT_NONE,
    FAULT_NAN_FRAME, // these four strike the vector's last environment at `fault_beat`
    FAULT_EMPTY_MASK,
    FAULT_INFINITE_METRIC,
    FAULT_FAILS,
    FAULT_CREATE_FAILS,
    FAULT_SAVE_FAILS,
    FAULT_SAVE_OVERSTATES,
    FAULT_LOAD_FAILS,
    FAULT_LOAD_LOSES,
    FAULT_CANNOT_SAVE,
} Fault;

typedef struct {
    int agents; // for these three, 0 means 1
    int pixel_history, level_history;
    int past; // a first observation reaches this far back, with V - 1, V - 2...; then repeats
    const Beat *beats; // NULL to improvise
    bool masked, continuous;
    uint32_t flags;
    Fault fault;
    int fault_beat;
} Script;

Task *scripted_task(const Script *script);
