#include "learner/checkpoint/fields.h"

_Static_assert(RECENT_EPISODES == 100, "it decides which stored row is which episode");

// Each walk_* function both writes and reads its struct, so the two cannot disagree.
typedef struct {
    Buffer *out; // NULL when reading
    Reader *in;
} FieldWalk;

static void walk_bytes(FieldWalk walk, void *data, size_t bytes) {
    if (walk.out)
        buffer_add(walk.out, data, bytes);
    else
        reader_copy(walk.in, data, bytes);
}

static void walk_i64(FieldWalk walk, int64_t *value) { walk_bytes(walk, value, sizeof *value); }
static void walk_f64(FieldWalk walk, double *value) { walk_bytes(walk, value, sizeof *value); }
static void walk_f32(FieldWalk walk, float *value) { walk_bytes(walk, value, sizeof *value); }

// Reading a count above `most` gives 0, and counts as an overrun.
static int walk_count(FieldWalk walk, int count, int most) {
    int64_t stored = count;
    walk_i64(walk, &stored);
    if (stored >= 0 && stored <= most) return (int)stored;
    CHECK(walk.in);
    walk.in->overrun = true;
    return 0;
}

static void walk_flag(FieldWalk walk, bool *flag) { *flag = walk_count(walk, *flag, 1); }

// Its length comes first, so an array may grow: what an older file lacks stays zero.
#define WALK_ARRAY(walk, array) \
    walk_bytes(walk, array,     \
               sizeof *(array) * (size_t)walk_count(walk, COUNT_OF(array), COUNT_OF(array)))

static void walk_exploration(FieldWalk walk, Exploration *exploration) {
    walk_f32(walk, &exploration->epsilon);
    walk_f32(walk, &exploration->epsilon_spread);
    walk_f32(walk, &exploration->temperature);
    walk_f32(walk, &exploration->std);
}

static void walk_interval(FieldWalk walk, Interval *interval) {
    walk_i64(walk, &interval->rounds);
    walk_i64(walk, &interval->steps);
    walk_i64(walk, &interval->updates);
    walk_f64(walk, &interval->seconds);
    walk_f64(walk, &interval->busy_seconds);
    WALK_ARRAY(walk, interval->waited_seconds);
    WALK_ARRAY(walk, interval->train_metric_sums);
}

static void walk_evaluation(FieldWalk walk, EvalSummary *evaluation) {
    walk_flag(walk, &evaluation->exists);
    walk_i64(walk, &evaluation->steps);
    WALK_ARRAY(walk, evaluation->means);
    walk_f64(walk, &evaluation->standard_error);
}

static void walk_run_stats(FieldWalk walk, RunStats *run_stats) {
    walk_interval(walk, &run_stats->run);
    walk_interval(walk, &run_stats->line);
    walk_i64(walk, &run_stats->episodes);
    for (int i = 0; i < MIN(run_stats->episodes, RECENT_EPISODES); i++)
        WALK_ARRAY(walk, run_stats->recent[i]);
    walk_flag(walk, &run_stats->episodes_lost);
    walk_exploration(walk, &run_stats->exploration);
    run_stats->train_metric_count =
        walk_count(walk, run_stats->train_metric_count, MAX_TRAIN_METRICS);
    for (int i = 0; i < run_stats->train_metric_count; i++)
        WALK_ARRAY(walk, run_stats->train_metric_names[i]);
    walk_evaluation(walk, &run_stats->latest);
    walk_evaluation(walk, &run_stats->best);
    WALK_ARRAY(walk, run_stats->jsonl_log_bytes);
}

static void walk_match_results(FieldWalk walk, RunStats *run_stats) {
    for (int i = 0; i < 2 * SIDES; i++) {
        SideResults *side = &(i < SIDES ? &run_stats->latest : &run_stats->best)->sides[i % SIDES];
        side->wins = walk_count(walk, (int)side->wins, RUN_MAX_EPISODES);
        side->draws = walk_count(walk, (int)side->draws, RUN_MAX_EPISODES);
        side->losses = walk_count(walk, (int)side->losses, RUN_MAX_EPISODES);
        walk_f64(walk, &side->mean_return);
    }
}

void exploration_encode(Buffer *out, const Exploration *exploration) {
    Exploration copy = *exploration;
    walk_exploration((FieldWalk){.out = out}, &copy);
}

bool exploration_decode(Exploration *exploration, Reader *reader) {
    *exploration = (Exploration){0};
    walk_exploration((FieldWalk){.in = reader}, exploration);
    return !reader->overrun;
}

void run_stats_encode(Buffer *out, const RunStats *run_stats) {
    RunStats copy = *run_stats;
    walk_run_stats((FieldWalk){.out = out}, &copy);
}

bool run_stats_decode(RunStats *run_stats, Reader *reader) {
    *run_stats = (RunStats){0};
    walk_run_stats((FieldWalk){.in = reader}, run_stats);
    return !reader->overrun && run_stats_is_valid(run_stats);
}

void match_results_encode(Buffer *out, const RunStats *run_stats) {
    RunStats copy = *run_stats;
    walk_match_results((FieldWalk){.out = out}, &copy);
}

bool match_results_decode(RunStats *run_stats, Reader *reader) {
    walk_match_results((FieldWalk){.in = reader}, run_stats);
    return !reader->overrun;
}
