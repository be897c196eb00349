#include "learner/checkpoint/fields.h"

_Static_assert(RECENT_EPISODES == 100, "it decides which stored row is which episode");

// One walk serves both directions, so that writing and reading cannot disagree.
typedef struct {
    Buffer *out; // NULL when reading
    Reader *in;
} Walk;

static void walk_bytes(Walk walk, void *data, size_t bytes) {
    if (walk.out)
        buffer_add(walk.out, data, bytes);
    else
        reader_copy(walk.in, data, bytes);
}

static void walk_i64(Walk walk, int64_t *value) { walk_bytes(walk, value, sizeof *value); }
static void walk_f64(Walk walk, double *value) { walk_bytes(walk, value, sizeof *value); }
static void walk_f32(Walk walk, float *value) { walk_bytes(walk, value, sizeof *value); }

// Reading a count above `most` gives 0, and counts as an overrun.
static int walk_count(Walk walk, int count, int most) {
    int64_t stored = count;
    walk_i64(walk, &stored);
    if (stored >= 0 && stored <= most) return (int)stored;
    CHECK(walk.in);
    walk.in->overrun = true;
    return 0;
}

static void walk_flag(Walk walk, bool *flag) { *flag = walk_count(walk, *flag, 1); }

// Its length comes first, so an array may grow: what an older file lacks stays zero.
#define WALK_ARRAY(walk, array) \
    walk_bytes(walk, array,     \
               sizeof *(array) * (size_t)walk_count(walk, COUNT_OF(array), COUNT_OF(array)))

static void walk_exploration(Walk walk, Exploration *exploration) {
    walk_f32(walk, &exploration->epsilon);
    walk_f32(walk, &exploration->epsilon_spread);
    walk_f32(walk, &exploration->temperature);
    walk_f32(walk, &exploration->deviation);
}

static void walk_stretch(Walk walk, Stretch *stretch) {
    walk_i64(walk, &stretch->rounds);
    walk_i64(walk, &stretch->steps);
    walk_i64(walk, &stretch->updates);
    walk_f64(walk, &stretch->seconds);
    walk_f64(walk, &stretch->busy_seconds);
    WALK_ARRAY(walk, stretch->waited_seconds);
    WALK_ARRAY(walk, stretch->gauge_sums);
}

static void walk_evaluation(Walk walk, Evaluation *evaluation) {
    walk_flag(walk, &evaluation->exists);
    walk_i64(walk, &evaluation->steps);
    WALK_ARRAY(walk, evaluation->means);
    walk_f64(walk, &evaluation->standard_error);
}

static void walk_ledger(Walk walk, Ledger *ledger) {
    walk_stretch(walk, &ledger->run);
    walk_stretch(walk, &ledger->line);
    walk_i64(walk, &ledger->episodes);
    for (int i = 0; i < MIN(ledger->episodes, RECENT_EPISODES); i++)
        WALK_ARRAY(walk, ledger->recent[i]);
    walk_flag(walk, &ledger->episodes_lost);
    walk_exploration(walk, &ledger->exploration);
    ledger->gauge_count = walk_count(walk, ledger->gauge_count, TRAINER_MAX_GAUGES);
    for (int i = 0; i < ledger->gauge_count; i++) WALK_ARRAY(walk, ledger->gauge_names[i]);
    walk_evaluation(walk, &ledger->latest);
    walk_evaluation(walk, &ledger->best);
    WALK_ARRAY(walk, ledger->journal_bytes);
}

void exploration_encode(Buffer *out, const Exploration *exploration) {
    Exploration copy = *exploration;
    walk_exploration((Walk){.out = out}, &copy);
}

bool exploration_decode(Exploration *exploration, Reader *reader) {
    *exploration = (Exploration){0};
    walk_exploration((Walk){.in = reader}, exploration);
    return !reader->overrun;
}

void ledger_encode(Buffer *out, const Ledger *ledger) {
    Ledger copy = *ledger;
    walk_ledger((Walk){.out = out}, &copy);
}

bool ledger_decode(Ledger *ledger, Reader *reader) {
    *ledger = (Ledger){0};
    walk_ledger((Walk){.in = reader}, ledger);
    return !reader->overrun && ledger_is_sound(ledger);
}
