// actor --replay: runs the job that stopped a run, from the file that the learner wrote.
#pragma once

#include "actor/worker_pool.h"

// True if the job now ends well. If the environment crashes, so does this process.
bool rerun_job(const char *path, const WorkerPoolSetup *setup, Error *err);
