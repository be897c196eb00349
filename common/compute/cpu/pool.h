// Threads that help one caller with large operations.
//
// Each thread begins with the same part of every operation, whose data is then already in its
// cache. But the cores are shared with actors, so a helper may start late or never. Tasks are
// therefore claimed one at a time, a thread that is done takes over another's, and the caller waits
// only for tasks that have begun.
#pragma once

#include "common/base/error.h"

typedef struct Pool Pool;

// `worker` is below the pool's number of threads, and no two running tasks have the same one.
typedef void PoolTask(const void *context, int task, int worker);

// `threads` counts the caller's.
Pool *pool_new(int threads, Error *err);
void pool_free(Pool *pool);

int pool_threads(const Pool *pool);

// Within a task that shares the pool with others, these are 1 and that task's worker. Elsewhere
// they are all the threads, and 0.
int pool_free_threads(const Pool *pool);
int pool_worker(void);

// Runs tasks 0 to count - 1, each once, and returns when all are done. A task may call it too.
void pool_run(Pool *pool, PoolTask *task, const void *context, int count);
