// env.history: an observation of the last N frames, for an environment that gives one at a time.
// The environment knows nothing of it: the Agent stacks the frames that it writes.
#pragma once

#include "actor/env/task.h"

extern const Setting history_settings[]; // its target is an int64_t

// False if the environment has an option of that name. A Python one has an option for each key that
// is given, and says only once it is open whether it takes this one.
bool history_offered(const RondoEnv *env);

// For an open task whose fields are final. Sets task->history if Python has left the setting to
// Rondo, and refuses one that the fields cannot take.
bool history_settle(Task *task, Error *err);

// The frames in an observation of a field.
static inline uint32_t task_history(const Task *task, uint32_t field) {
    return task->history > 1 ? (uint32_t)task->history : task->spec.fields[field].history;
}
