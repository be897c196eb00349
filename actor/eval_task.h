// The second task of a run with eval.env.* settings, in which its evaluations are played.
#pragma once

#include "actor/env/plugin.h"
#include "actor/rollout/env_runner.h"
#include "common/policy/handshake.h"

// Sets *out to NULL if there are no such settings. `training` must have been opened from the same
// handshake: env_load has then checked the permission for eval.env.* too.
bool eval_task_open(Task **out, const Task *training, const Handshake *handshake,
                    const AllowedEnvs *allowed, Error *err);

// Adds it to the training's description, so that an actor or a resumed run for which it differs is
// refused.
bool eval_task_describe(Description *description, const Task *task, const Handshake *handshake,
                        WatchdogCounter *watchdog_counter, Error *err);
