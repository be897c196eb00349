// actor --replay: runs the job that stopped a run, from the file that the learner wrote.
#pragma once

#include "actor/workshop.h"

// True if the job now ends well. If the environment crashes, so does this process.
bool rerun_job(const char *path, const WorkshopSetup *setup, Error *err);
