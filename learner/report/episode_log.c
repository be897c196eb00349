#include "learner/report/episode_log.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/rng.h"
#include "learner/report/console.h"
#include "learner/report/metrics.h"

// One episode of each block is logged. Its place varies, since a fixed one could fall on the same
// environment or agent every time.
bool episode_is_logged(int64_t number) {
    uint64_t index = (uint64_t)number - 1, block = EPISODE_LOG_FIRST / EPISODE_LOG_PER_DOUBLING;
    if (index < EPISODE_LOG_FIRST) return true;
    for (uint64_t start = EPISODE_LOG_FIRST; index >= 2 * start; start *= 2) block *= 2;
    return index % block == rng_mix(index - index % block) % block;
}

static bool is_among_first(const char *line, const void *episodes) {
    static const char key[] = "\"episode\":";
    const char *found = strstr(line, key);
    return found && strtoll(found + sizeof key - 1, NULL, 10) <= *(const int64_t *)episodes;
}

bool episode_log_open(EpisodeLog *log, const Folder *run, int64_t episodes, Error *err) {
    return jsonl_log_open_at_line(&log->file, run, EPISODE_LOG_NAME, &log->bytes, is_among_first,
                                  &episodes, err);
}

void episode_log_close(EpisodeLog *log) { jsonl_log_close(&log->file); }

void episode_log_round(EpisodeLog *log, int64_t before, int64_t steps, const Segment *segments,
                       int shards, const Spaces *spaces) {
    int64_t number = before;
    for (const Segment *segment = segments; segment < segments + shards; segment++)
        for (size_t i = 0; i < segment->header.episode_count; i++) {
            if (!episode_is_logged(++number)) continue;
            Metrics metrics;
            metrics_of_episode(&metrics, number, steps,
                               segment->episodes + i * (size_t)episode_width(spaces), spaces);
            jsonl_log_add(&log->file, metrics_to_json(&metrics));
        }
    Error err;
    if (jsonl_log_write_line(&log->file, &err) || log->has_failed) return;
    log->has_failed = true;
    console_warn("%s; training goes on, and episodes that do not fit are left out", err.text);
}
