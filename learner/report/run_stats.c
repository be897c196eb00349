#include "learner/report/run_stats.h"

#include <math.h>
#include <string.h>

#include "common/base/text.h"

const char *const jsonl_log_names[JSONL_LOG_KINDS] = {"metrics.jsonl", "evaluations.jsonl"};
const char *const wait_names[WAIT_KINDS] = {"actor_wait_seconds", "evaluation_wait_seconds",
                                            "checkpoint_stall_seconds"};

static bool is_count(int64_t number) { return number >= 0 && number < INT64_MAX / 2; }

// It becomes a key in JSON, which takes only UTF-8.
static bool is_train_metric_name(const char name[TRAIN_METRIC_NAME_SIZE]) {
    int length = 0;
    while (length < TRAIN_METRIC_NAME_SIZE && name[length] >= ' ' && name[length] <= '~') length++;
    return length < TRAIN_METRIC_NAME_SIZE && name[length] == '\0';
}

static bool interval_is_valid(const Interval *interval) {
    return is_count(interval->rounds) && is_count(interval->steps) && is_count(interval->updates);
}

bool run_stats_is_valid(const RunStats *run_stats) {
    bool valid = interval_is_valid(&run_stats->run) && interval_is_valid(&run_stats->line) &&
                 is_count(run_stats->episodes) && run_stats->train_metric_count >= 0 &&
                 run_stats->train_metric_count <= MAX_TRAIN_METRICS;
    for (int i = 0; i < MAX_TRAIN_METRICS; i++)
        valid &= is_train_metric_name(run_stats->train_metric_names[i]);
    for (int i = 0; i < JSONL_LOG_KINDS; i++) valid &= is_count(run_stats->jsonl_log_bytes[i]);
    return valid;
}

void interval_add(Interval *sum, const Interval *part) {
    sum->rounds += part->rounds;
    sum->steps += part->steps;
    sum->updates += part->updates;
    sum->seconds += part->seconds;
    sum->busy_seconds += part->busy_seconds;
    for (int i = 0; i < WAIT_KINDS; i++) sum->waited_seconds[i] += part->waited_seconds[i];
    for (int i = 0; i < MAX_TRAIN_METRICS; i++)
        sum->train_metric_sums[i] += part->train_metric_sums[i];
}

double interval_rate(const Interval *interval, double amount) {
    return interval->seconds > 0 ? amount / interval->seconds : 0;
}

// A device works ahead of the host, so some of a round's work may predate the interval.
double interval_busy(const Interval *interval) {
    return fmin(interval_rate(interval, interval->busy_seconds), 1);
}

static void note_episodes(RunStats *run_stats, const Segment *segment, int width) {
    const float *episode = segment->episodes;
    for (uint32_t i = 0; i < segment->header.episode_count; i++, episode += width)
        memcpy(run_stats->recent[run_stats->episodes++ % RECENT_EPISODES], episode,
               (size_t)width * sizeof *episode);
    if (segment->header.flags & SEGMENT_EPISODES_LOST) run_stats->episodes_lost = true;
}

// By name, since an older Rondo that began the run may have had other training metrics.
// MAX_TRAIN_METRICS if there is no room.
static int place_of_train_metric(RunStats *run_stats, const char *name) {
    int place = 0;
    while (place < run_stats->train_metric_count &&
           strncmp(run_stats->train_metric_names[place], name, TRAIN_METRIC_NAME_SIZE - 1) != 0)
        place++;
    if (place == run_stats->train_metric_count && place < MAX_TRAIN_METRICS)
        text_copy(run_stats->train_metric_names[run_stats->train_metric_count++],
                  TRAIN_METRIC_NAME_SIZE, name);
    return place;
}

Interval run_stats_note_round(RunStats *run_stats, const RoundResult *result,
                              const Segment *segments, const RunShape *shape, int width) {
    for (int s = 0; s < shape->shards; s++) note_episodes(run_stats, &segments[s], width);
    run_stats->exploration = result->exploration;
    Interval round = {.rounds = result->version - run_stats->run.rounds,
                      .updates = result->updates - run_stats->run.updates,
                      .busy_seconds = result->busy_seconds};
    round.steps = round.rounds * round_steps(shape);
    for (int i = 0; i < result->train_metric_count; i++) {
        int place = place_of_train_metric(run_stats, result->train_metrics[i].name);
        if (place < MAX_TRAIN_METRICS)
            round.train_metric_sums[place] = result->train_metrics[i].value * (double)round.updates;
    }
    return round;
}

double run_stats_recent_mean(const RunStats *run_stats, int column) {
    int count = (int)MIN(run_stats->episodes, RECENT_EPISODES);
    return episodes_mean((const float *)run_stats->recent, count, EPISODE_MAX_WIDTH, column);
}

double run_stats_recent_return(const RunStats *run_stats) {
    double total = 0, steps = 0;
    int count = 0;
    while (count < MIN(run_stats->episodes, RECENT_EPISODES) &&
           steps <= (double)run_stats->run.steps / 10) {
        const float *episode = run_stats->recent[(run_stats->episodes - ++count) % RECENT_EPISODES];
        total += episode[EPISODE_RETURN];
        steps += episode[EPISODE_LENGTH];
    }
    return count > 0 ? total / count : NAN;
}

EvalSummary eval_summary_of(int64_t steps, const float *scores, int64_t count, int width) {
    EvalSummary evaluation = {.steps = steps, .exists = true};
    for (int column = 0; column < MIN(width, EPISODE_MAX_WIDTH); column++)
        evaluation.means[column] = episodes_mean(scores, count, width, column);
    double squares = 0;
    for (int64_t i = 0; i < count; i++) {
        double distance = scores[i * width + EPISODE_RETURN] - evaluation.means[EPISODE_RETURN];
        squares += distance * distance;
    }
    evaluation.standard_error = sqrt(squares / (double)(MAX(count - 1, 1) * count));
    return evaluation;
}
