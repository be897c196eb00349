#include "learner/rounds/placement.h"

#include <math.h>
#include <stdlib.h>

#include "common/base/portable.h"

static const double UNEVEN_STEPS = 1.25; // allows for segments that take longer than their mean
static const double HOLDER_BONUS = 1.25;
static const double AS_GOOD_AS_BEST = 1.03;

double placement_acting_seconds(const ActorCandidate *candidates, int count) {
    double slowest = 0;
    for (const ActorCandidate *c = candidates; c < candidates + count; c++)
        slowest = fmax(slowest, (double)ceil_div(c->quota, c->threads) * c->segment_seconds);
    return slowest;
}

int placement_holders(const ActorCandidate *candidates, int count) {
    int holders = 0;
    for (int i = 0; i < count; i++) holders += candidates[i].quota > 0;
    return holders;
}

// Learning, sending and acting form a loop with lag + 1 rounds in it.
double placement_period(const RoundCosts *costs, const ActorCandidate *candidates, int count) {
    double learning = costs->learn_seconds;
    double sending = placement_holders(candidates, count) * costs->download_seconds;
    double acting = UNEVEN_STEPS * placement_acting_seconds(candidates, count);
    return fmax(fmax(learning, fmax(sending, acting)),
                (learning + sending + acting) / (costs->lag + 1));
}

static int capacity(const ActorCandidate *c, double seconds) {
    return (int)fmin(1e6, c->threads * floor(seconds / c->segment_seconds));
}

// Gives each in turn what it can finish in the time, and returns whether that was every shard.
static bool fill(int shards, ActorCandidate *candidates, int count, double seconds) {
    for (ActorCandidate *c = candidates; c < candidates + count; c++) {
        c->quota = MIN(shards, capacity(c, seconds));
        shards -= c->quota;
    }
    return shards == 0;
}

void placement_spread(int shards, ActorCandidate *candidates, int count) {
    double too_short = 0, enough = (shards + 1) * candidates[0].segment_seconds;
    while (enough - too_short > 1e-3 * enough) {
        double middle = (too_short + enough) / 2;
        *(fill(shards, candidates, count, middle) ? &enough : &too_short) = middle;
    }
    fill(shards, candidates, count, enough);
}

static bool can_relieve(const ActorCandidate *candidates, int count, const bool *may_gain,
                        double seconds) {
    int64_t spare = 0;
    for (const ActorCandidate *c = candidates; c < candidates + count; c++) {
        int room = capacity(c, seconds) - c->quota;
        spare += may_gain[c->actor] ? room : MIN(room, 0);
    }
    return spare >= 0;
}

void placement_relieve(ActorCandidate *candidates, int count, const bool *may_gain) {
    double too_short = 0, enough = 1.001 * placement_acting_seconds(candidates, count);
    while (enough - too_short > 1e-3 * enough) {
        double middle = (too_short + enough) / 2;
        *(can_relieve(candidates, count, may_gain, middle) ? &enough : &too_short) = middle;
    }
    int moving = 0;
    for (ActorCandidate *c = candidates; c < candidates + count; c++) {
        int surplus = MAX(c->quota - capacity(c, enough), 0);
        c->quota -= surplus;
        moving += surplus;
    }
    for (ActorCandidate *c = candidates + count; c-- > candidates;) { // latecomers first
        int gain = may_gain[c->actor] ? MIN(moving, capacity(c, enough) - c->quota) : 0;
        c->quota += gain;
        moving -= gain;
    }
}

static double throughput(const ActorCandidate *c) {
    return (c->quota > 0 ? HOLDER_BONUS : 1) * c->threads / c->segment_seconds;
}

static int best_first(const void *left, const void *right) {
    const ActorCandidate *a = left, *b = right;
    return throughput(a) > throughput(b)   ? -1
           : throughput(a) < throughput(b) ? 1
                                           : a->actor - b->actor;
}

static double try_first(const RoundCosts *costs, ActorCandidate *candidates, int count) {
    placement_spread(costs->shards, candidates, count);
    return placement_period(costs, candidates, count);
}

// Among many actors one more matters little, and trying every number would take quadratic time.
static int next_size(int used, int most) {
    return used == most ? most + 1 : MIN(most, used + 1 + used / 64);
}

void placement_choose(const RoundCosts *costs, ActorCandidate *candidates, int count) {
    qsort(candidates, (size_t)count, sizeof *candidates, best_first);
    int most = MIN(count, costs->shards);
    double best = INFINITY;
    for (int used = 1; used <= most && (used - 1) * costs->download_seconds < best;
         used = next_size(used, most))
        best = fmin(best, try_first(costs, candidates, used));

    for (int i = 0; i < count; i++) candidates[i].quota = 0;
    for (int used = 1; used <= most; used = next_size(used, most))
        if (try_first(costs, candidates, used) <= AS_GOOD_AS_BEST * best) return;
}
