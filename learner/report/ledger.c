#include "learner/report/ledger.h"

#include <math.h>
#include <string.h>

#include "common/base/text.h"

const char *const journal_names[JOURNAL_KINDS] = {"metrics.jsonl", "evaluations.jsonl"};
const char *const wait_names[WAIT_KINDS] = {"actor_wait_seconds", "evaluation_wait_seconds",
                                            "checkpoint_stall_seconds"};

static bool is_count(int64_t number) { return number >= 0 && number < INT64_MAX / 2; }

// It becomes a key in JSON, which takes only UTF-8.
static bool is_gauge_name(const char name[GAUGE_NAME_SIZE]) {
    int length = 0;
    while (length < GAUGE_NAME_SIZE && name[length] >= ' ' && name[length] <= '~') length++;
    return length < GAUGE_NAME_SIZE && name[length] == '\0';
}

static bool stretch_is_sound(const Stretch *stretch) {
    return is_count(stretch->rounds) && is_count(stretch->steps) && is_count(stretch->updates);
}

bool ledger_is_sound(const Ledger *ledger) {
    bool sound = stretch_is_sound(&ledger->run) && stretch_is_sound(&ledger->line) &&
                 is_count(ledger->episodes) && ledger->gauge_count >= 0 &&
                 ledger->gauge_count <= TRAINER_MAX_GAUGES;
    for (int i = 0; i < TRAINER_MAX_GAUGES; i++) sound &= is_gauge_name(ledger->gauge_names[i]);
    for (int i = 0; i < JOURNAL_KINDS; i++) sound &= is_count(ledger->journal_bytes[i]);
    return sound;
}

void stretch_add(Stretch *sum, const Stretch *part) {
    sum->rounds += part->rounds;
    sum->steps += part->steps;
    sum->updates += part->updates;
    sum->seconds += part->seconds;
    sum->busy_seconds += part->busy_seconds;
    for (int i = 0; i < WAIT_KINDS; i++) sum->waited_seconds[i] += part->waited_seconds[i];
    for (int i = 0; i < TRAINER_MAX_GAUGES; i++) sum->gauge_sums[i] += part->gauge_sums[i];
}

double stretch_rate(const Stretch *stretch, double amount) {
    return stretch->seconds > 0 ? amount / stretch->seconds : 0;
}

// A device works ahead of the host, so some of a round's work may predate the stretch.
double stretch_busy(const Stretch *stretch) {
    return fmin(stretch_rate(stretch, stretch->busy_seconds), 1);
}

static void note_episodes(Ledger *ledger, const Segment *segment, int width) {
    const float *episode = segment->episodes;
    for (uint32_t i = 0; i < segment->header.episode_count; i++, episode += width)
        memcpy(ledger->recent[ledger->episodes++ % RECENT_EPISODES], episode,
               (size_t)width * sizeof *episode);
    if (segment->header.flags & SEGMENT_EPISODES_LOST) ledger->episodes_lost = true;
}

// By name, since an older Rondo that began the run may have had other gauges. TRAINER_MAX_GAUGES if
// there is no room.
static int place_of_gauge(Ledger *ledger, const char *name) {
    int place = 0;
    while (place < ledger->gauge_count &&
           strncmp(ledger->gauge_names[place], name, GAUGE_NAME_SIZE - 1) != 0)
        place++;
    if (place == ledger->gauge_count && place < TRAINER_MAX_GAUGES)
        text_copy(ledger->gauge_names[ledger->gauge_count++], GAUGE_NAME_SIZE, name);
    return place;
}

Stretch ledger_note_round(Ledger *ledger, const RoundResult *result, const Segment *segments,
                          const RunShape *shape, int width) {
    for (int s = 0; s < shape->shards; s++) note_episodes(ledger, &segments[s], width);
    ledger->exploration = result->exploration;
    Stretch round = {.rounds = result->version - ledger->run.rounds,
                     .updates = result->updates - ledger->run.updates,
                     .busy_seconds = result->busy_seconds};
    round.steps = round.rounds * round_steps(shape);
    for (int i = 0; i < result->gauge_count; i++) {
        int place = place_of_gauge(ledger, result->gauges[i].name);
        if (place < TRAINER_MAX_GAUGES)
            round.gauge_sums[place] = result->gauges[i].value * (double)round.updates;
    }
    return round;
}

double ledger_recent_mean(const Ledger *ledger, int column) {
    int count = (int)MIN(ledger->episodes, RECENT_EPISODES);
    return episodes_mean((const float *)ledger->recent, count, EPISODE_MAX_WIDTH, column);
}

Evaluation evaluation_of(int64_t steps, const float *scores, int64_t count, int width) {
    Evaluation evaluation = {.steps = steps, .exists = true};
    for (int column = 0; column < width; column++)
        evaluation.means[column] = episodes_mean(scores, count, width, column);
    double squares = 0;
    for (int64_t i = 0; i < count; i++) {
        double distance = scores[i * width + EPISODE_RETURN] - evaluation.means[EPISODE_RETURN];
        squares += distance * distance;
    }
    evaluation.standard_error = sqrt(squares / (double)(MAX(count - 1, 1) * count));
    return evaluation;
}
