#include "learner/rounds/placement.h"

#include <math.h>
#include <stdlib.h>

#include "common/base/portable.h"

static const double UNEVEN_STEPS = 1.25; // allows for segments that take longer than their mean
static const double INCUMBENCY = 1.25;
static const double AS_GOOD_AS_BEST = 1.03;

double placement_acting_seconds(const Candidate *candidates, int count) {
    double slowest = 0;
    for (const Candidate *c = candidates; c < candidates + count; c++)
        slowest = fmax(slowest, (double)ceil_div(c->quota, c->threads) * c->segment_seconds);
    return slowest;
}

int placement_holders(const Candidate *candidates, int count) {
    int holders = 0;
    for (int i = 0; i < count; i++) holders += candidates[i].quota > 0;
    return holders;
}

// Learning, sending and acting form a loop with lag + 1 rounds in it.
double placement_period(const Workload *load, const Candidate *candidates, int count) {
    double learning = load->learn_seconds;
    double sending = placement_holders(candidates, count) * load->download_seconds;
    double acting = UNEVEN_STEPS * placement_acting_seconds(candidates, count);
    return fmax(fmax(learning, fmax(sending, acting)),
                (learning + sending + acting) / (load->lag + 1));
}

static int capacity(const Candidate *c, double seconds) {
    return (int)fmin(1e6, c->threads * floor(seconds / c->segment_seconds));
}

// Gives each in turn what it can finish in the time, and returns whether that was every shard.
static bool fill(int shards, Candidate *candidates, int count, double seconds) {
    for (Candidate *c = candidates; c < candidates + count; c++) {
        c->quota = MIN(shards, capacity(c, seconds));
        shards -= c->quota;
    }
    return shards == 0;
}

void placement_spread(int shards, Candidate *candidates, int count) {
    double too_short = 0, enough = (shards + 1) * candidates[0].segment_seconds;
    while (enough - too_short > 1e-3 * enough) {
        double middle = (too_short + enough) / 2;
        *(fill(shards, candidates, count, middle) ? &enough : &too_short) = middle;
    }
    fill(shards, candidates, count, enough);
}

static bool can_relieve(const Candidate *candidates, int count, const bool *may_gain,
                        double seconds) {
    int64_t spare = 0;
    for (const Candidate *c = candidates; c < candidates + count; c++) {
        int room = capacity(c, seconds) - c->quota;
        spare += may_gain[c->actor] ? room : MIN(room, 0);
    }
    return spare >= 0;
}

void placement_relieve(Candidate *candidates, int count, const bool *may_gain) {
    double too_short = 0, enough = 1.001 * placement_acting_seconds(candidates, count);
    while (enough - too_short > 1e-3 * enough) {
        double middle = (too_short + enough) / 2;
        *(can_relieve(candidates, count, may_gain, middle) ? &enough : &too_short) = middle;
    }
    int moving = 0;
    for (Candidate *c = candidates; c < candidates + count; c++) {
        int surplus = MAX(c->quota - capacity(c, enough), 0);
        c->quota -= surplus;
        moving += surplus;
    }
    for (Candidate *c = candidates + count; c-- > candidates;) { // latecomers first
        int gain = may_gain[c->actor] ? MIN(moving, capacity(c, enough) - c->quota) : 0;
        c->quota += gain;
        moving -= gain;
    }
}

static double merit(const Candidate *c) {
    return (c->quota > 0 ? INCUMBENCY : 1) * c->threads / c->segment_seconds;
}

static int best_first(const void *left, const void *right) {
    const Candidate *a = left, *b = right;
    return merit(a) > merit(b) ? -1 : merit(a) < merit(b) ? 1 : a->actor - b->actor;
}

static double try_first(const Workload *load, Candidate *candidates, int count) {
    placement_spread(load->shards, candidates, count);
    return placement_period(load, candidates, count);
}

// Among many actors one more matters little, and trying every number would take quadratic time.
static int next_size(int used, int most) {
    return used == most ? most + 1 : MIN(most, used + 1 + used / 64);
}

void placement_choose(const Workload *load, Candidate *candidates, int count) {
    qsort(candidates, (size_t)count, sizeof *candidates, best_first);
    int most = MIN(count, load->shards);
    double best = INFINITY;
    for (int used = 1; used <= most && (used - 1) * load->download_seconds < best;
         used = next_size(used, most))
        best = fmin(best, try_first(load, candidates, used));

    for (int i = 0; i < count; i++) candidates[i].quota = 0;
    for (int used = 1; used <= most; used = next_size(used, most))
        if (try_first(load, candidates, used) <= AS_GOOD_AS_BEST * best) return;
}
