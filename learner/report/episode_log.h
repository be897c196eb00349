// episodes.jsonl: a line for each training episode at first, and then for a thinning sample of
// them. Which episodes have a line depends on their numbers alone, so a checkpoint need only count
// them.
#pragma once

#include "common/data/segment.h"
#include "learner/report/jsonl_log.h"

// All the first episodes are logged. After them, each doubling of the count adds as many lines.
enum { EPISODE_LOG_FIRST = 100000, EPISODE_LOG_PER_DOUBLING = 10000 };

#define EPISODE_LOG_NAME "episodes.jsonl"

// Starts as {0}, and must not move while open.
typedef struct {
    JsonlLog file;
    int64_t bytes;
    bool has_failed;
} EpisodeLog;

// Episodes are numbered from 1.
bool episode_is_logged(int64_t number);

// Cuts the file back to the first `episodes`. Close it even if this fails.
bool episode_log_open(EpisodeLog *log, const Folder *run, int64_t episodes, Error *err);
void episode_log_close(EpisodeLog *log);

// Logs the episodes of a round's [shards] segments, which follow the first `before`. The round ends
// after `steps` of the run. This is often the first file to meet a limit on size, and the metrics
// count every episode anyway, so a failed write is said once and does not stop the run.
void episode_log_round(EpisodeLog *log, int64_t before, int64_t steps, const Segment *segments,
                       int shards, const Spaces *spaces);
