#include "actor/env/trading/leaks.h"

#include <math.h>
#include <stdlib.h>

#include "actor/env/trading/indicators.h"
#include "actor/env/trading/partial_fit.h"
#include "common/base/dmath.h"
#include "common/base/memory.h"
#include "common/base/rng.h"

enum { MOST_ROWS = 1024, FURTHEST_RETURN = 1000, FURTHEST_CANDLE = 48, SINGLE_RETURNS = 50 };
static const double LEAK = 0.95;

// What may be known of a later candle, as a log ratio to the close now.
typedef enum {
    LATER_CLOSE,
    LATER_RETURN, // to the close before it instead
    LATER_HIGH,
    LATER_LOW,
    HIGHEST, // of all the candles up to it
    LOWEST,
    NEXT_OPEN,
    NEXT_BODY, // to its own open instead
} Later;

typedef struct {
    Later kind;
    size_t ahead;
} LeakTarget;

static double extreme_after(const Candle *now, LeakTarget target) {
    double high = 0, low = INFINITY;
    for (const Candle *later = now + 1; later <= now + target.ahead; later++) {
        high = MAX(high, later->high);
        low = MIN(low, later->low);
    }
    return target.kind == HIGHEST ? high : low;
}

static double target_at(const Candle *now, LeakTarget target) {
    const Candle *later = now + target.ahead;
    switch (target.kind) {
    case LATER_RETURN: return dmath_log(later->close / later[-1].close);
    case NEXT_OPEN: return dmath_log(later->open / now->close);
    case LATER_HIGH: return dmath_log(later->high / now->close);
    case LATER_LOW: return dmath_log(later->low / now->close);
    case HIGHEST:
    case LOWEST: return dmath_log(extreme_after(now, target) / now->close);
    case NEXT_BODY: return dmath_log(later->close / later->open);
    default: return dmath_log(later->close / now->close);
    }
}

// A later price shows only over the close, and one that was standardized only in its changes.
enum { VIEW_VALUE, VIEW_RATIO, VIEW_CHANGE, VIEW_CHANGE_RATIO, VIEWS };

static double view_at(const Candles *candles, size_t row, uint32_t column, int view) {
    double value = candles_extra(candles, row, column);
    if (view >= VIEW_CHANGE) value -= candles_extra(candles, row - 1, column);
    return view == VIEW_RATIO || view == VIEW_CHANGE_RATIO ? value / candles->rows[row].close
                                                           : value;
}

// Correlations ------------------------------------------------------------------------------------

// Both are NaN where a cell is empty.
typedef struct {
    double values[MOST_ROWS], ranks[MOST_ROWS];
} Sample;

typedef struct {
    double value;
    size_t at;
} Placed;

static int by_value(const void *a, const void *b) {
    double x = ((const Placed *)a)->value, y = ((const Placed *)b)->value;
    return (x > y) - (x < y);
}

// From 0 to 1. Equal values share their mean rank.
static void find_ranks(Sample *sample, size_t rows) {
    Placed sorted[MOST_ROWS];
    size_t count = 0;
    for (size_t i = 0; i < rows; i++) {
        sample->ranks[i] = NAN;
        if (!isnan(sample->values[i])) sorted[count++] = (Placed){sample->values[i], i};
    }
    qsort(sorted, count, sizeof *sorted, by_value);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && sorted[end].value == sorted[first].value) end++;
        for (size_t i = first; i < end; i++)
            sample->ranks[sorted[i].at] = (double)(first + end) / (double)(2 * count);
    }
}

typedef struct {
    double count, correlation, gradient; // without their signs
} Fit;

static Fit fit_line(const double *x, const double *y, size_t rows) {
    double count = 0, sx = 0, sy = 0, xx = 0, xy = 0, yy = 0, origin = NAN;
    for (size_t i = 0; i < rows; i++) {
        if (isnan(x[i])) continue;
        if (count++ == 0) origin = x[i];
        double a = x[i] - origin, b = y[i] - y[0];
        sx += a, sy += b;
        xx += a * a, xy += a * b, yy += b * b;
    }
    xx = count * xx - sx * sx, yy = count * yy - sy * sy, xy = fabs(count * xy - sx * sy);
    return xx > 0 && yy > 0 ? (Fit){count, xy / sqrt(xx) / sqrt(yy), xy / xx} : (Fit){0};
}

// The correlation of the ranks, or that of the values where the ranks agree, since one bad price
// can make it alone. A label has too many ties to correlate fully, but then the gradient of the
// ranks is 1 (Somers' D). What chance could give in so few rows counts as 0.
static double likeness(const Sample *column, const Sample *target, size_t rows) {
    Fit ranks = fit_line(column->ranks, target->ranks, rows);
    if (ranks.correlation * sqrt(ranks.count) < 6) return 0;
    double linear =
        ranks.correlation > 0.5 ? fit_line(column->values, target->values, rows).correlation : 0;
    return MIN(MAX(MAX(ranks.correlation, ranks.gradient), linear), 1);
}

// The search --------------------------------------------------------------------------------------

typedef struct {
    double likeness;
    LeakTarget target;
} Match;

typedef struct {
    const Candles *candles;
    size_t rows[MOST_ROWS], count;
    Sample *views; // [columns, VIEWS]
    Sample target;
    Match best[CANDLES_MAX_EXTRAS];
} LeakSearch;

static void try_target(LeakSearch *search, LeakTarget target) {
    for (size_t i = 0; i < search->count; i++)
        search->target.values[i] = target_at(&search->candles->rows[search->rows[i]], target);
    find_ranks(&search->target, search->count);
    for (uint32_t i = 0; i < search->candles->extra_names.count * VIEWS; i++) {
        double found = likeness(&search->views[i], &search->target, search->count);
        if (found > search->best[i / VIEWS].likeness + 1e-9)
            search->best[i / VIEWS] = (Match){found, target};
    }
}

// One row from each of `count` equal parts, at random so as to keep step with no daily pattern.
static void take_sample(LeakSearch *search, size_t rows) {
    search->count = MIN(rows, (size_t)MOST_ROWS);
    for (size_t i = 0; i < search->count; i++) {
        size_t first = i * rows / search->count, end = (i + 1) * rows / search->count;
        search->rows[i] = WARM_UP_CANDLES + first + rng_below(rng_mix(i), (uint32_t)(end - first));
    }
    for (uint32_t i = 0; i < search->candles->extra_names.count * VIEWS; i++) {
        for (size_t at = 0; at < search->count; at++)
            search->views[i].values[at] =
                view_at(search->candles, search->rows[at], i / VIEWS, (int)(i % VIEWS));
        find_ranks(&search->views[i], search->count);
    }
}

// Mixtures of past and later prices ---------------------------------------------------------------
// In a centred mean, or an indicator that was shifted, the past hides the later prices. So the
// column is fitted on past returns, and what that leaves is held against its fit on later ones.

// Adds the moves from the close now to ever further ones, each from where the last ended. They are
// not logarithms, and the latest are single candles, so that a mean of closes fits exactly.
static int add_returns(double *inputs, int count, const Candle *now, size_t furthest, int sign) {
    for (size_t near = 0, far; near < furthest; near = far) {
        size_t length = sign < 0 && near < SINGLE_RETURNS ? 1 : MAX(near / 4, (size_t)1);
        far = MIN(near + length, furthest);
        CHECK(count < FIT_MAX_INPUTS);
        inputs[count++] =
            (now[sign * (ptrdiff_t)far].close - now[sign * (ptrdiff_t)near].close) / now->close;
    }
    return count;
}

static FitRows returns_around(const LeakSearch *search, size_t furthest) {
    FitRows all = {.inputs = memory_resize(NULL, search->count * sizeof *all.inputs),
                   .rows = search->count};
    size_t back = MIN(furthest, (size_t)WARM_UP_CANDLES);
    for (size_t i = 0; i < all.rows; i++) {
        const Candle *now = &search->candles->rows[search->rows[i]];
        all.inputs[i][0] = 1;
        all.earlier = add_returns(all.inputs[i], 1, now, back, -1);
        all.count = add_returns(all.inputs[i], all.earlier, now, (back + 1) / 2, 1);
    }
    return all;
}

// Each half of the span is tried with the other's fit, so neither chance nor a bad price can pass.
static double partial_likeness(FitRows all, const Sample *view) {
    FitRows halves[2] = {all, all};
    halves[0].rows = halves[1].rows = all.rows / 2;
    halves[0].outputs = view->values;
    halves[1].outputs = view->values + all.rows / 2;
    halves[1].inputs += all.rows / 2;
    Sample left, predicted;
    double least = 1;
    for (int i = 0; i < 2 && least > LEAK; i++) {
        if (!partial_fit(left.values, predicted.values, halves[i], halves[!i])) return 0;
        find_ranks(&left, all.rows / 2);
        find_ranks(&predicted, all.rows / 2);
        double found = likeness(&left, &predicted, all.rows / 2);
        least = MIN(least, found);
    }
    return least;
}

static bool refuse_mixtures(const LeakSearch *search, size_t furthest, Error *err) {
    const ExtraNames *names = &search->candles->extra_names;
    FitRows all = returns_around(search, furthest);
    bool ok = true;
    for (uint32_t i = 0; ok && i < names->count * VIEWS; i++) {
        double found = partial_likeness(all, &search->views[i]);
        ok = found <= LEAK ||
             bad_input(err,
                       "env.features: \"%s\" leaks the future, as a centred or shifted mean does: "
                       "in the train span, given the past returns, it has a correlation of %.2f "
                       "with later ones. A row may hold only what is known at its close",
                       names->items[i / VIEWS].text, found);
    }
    free(all.inputs);
    return ok;
}

static bool refuse_column(const char *name, Match match, Error *err) {
    static const char *const names[] = {
        [LATER_CLOSE] = "return", [LATER_RETURN] = "return",
        [LATER_HIGH] = "high",    [LATER_LOW] = "low",
        [HIGHEST] = "high",       [LOWEST] = "low",
        [NEXT_OPEN] = "open",     [NEXT_BODY] = "move from open to close"};
    Later kind = match.target.kind;
    char what[64];
    if (match.target.ahead == 1)
        text_format(what, sizeof what, "the next candle's %s",
                    kind == LATER_CLOSE ? "close or return" : names[kind]);
    else if (kind >= LATER_RETURN && kind <= LATER_LOW)
        text_format(what, sizeof what, "the %s of the candle %zu later", names[kind],
                    match.target.ahead);
    else
        text_format(what, sizeof what, "the %s over the next %zu candles", names[kind],
                    match.target.ahead);
    return bad_input(err,
                     "env.features: \"%s\" leaks the future: in the train span it has a "
                     "correlation of %.2f with %s. A row may hold only what is known at its close",
                     name, match.likeness, what);
}

bool leaks_refuse(TrainRows train, Error *err) {
    const ExtraNames *names = &train.candles->extra_names;
    if (names->count == 0 || train.end < WARM_UP_CANDLES + 2) return true;
    // Long returns overlap, and a span with few of them can match anything.
    size_t rows = train.end - WARM_UP_CANDLES;
    size_t furthest = MAX(MIN(rows / 20, (size_t)FURTHEST_RETURN), (size_t)1);
    LeakSearch *search = NEW(LeakSearch);
    search->candles = train.candles;
    search->views = NEW_ARRAY(Sample, names->count * VIEWS);
    take_sample(search, rows - furthest);
    // Returns whose lengths differ by a twelfth or less have a correlation above 0.96.
    for (size_t ahead = 1; ahead <= furthest; ahead += MAX(ahead / 12, (size_t)1)) {
        try_target(search, (LeakTarget){LATER_CLOSE, ahead});
        for (Later kind = LATER_HIGH; ahead <= FURTHEST_CANDLE && kind <= LOWEST; kind++)
            try_target(search, (LeakTarget){kind, ahead});
    }
    for (size_t ahead = 2; ahead <= MIN(furthest, (size_t)FURTHEST_CANDLE); ahead++)
        try_target(search, (LeakTarget){LATER_RETURN, ahead});
    try_target(search, (LeakTarget){NEXT_OPEN, 1});
    try_target(search, (LeakTarget){NEXT_BODY, 1});
    bool ok = true;
    for (uint32_t i = 0; ok && i < names->count; i++)
        ok = search->best[i].likeness <= LEAK ||
             refuse_column(names->items[i].text, search->best[i], err);
    ok = ok && refuse_mixtures(search, furthest, err);
    free(search->views);
    free(search);
    return ok;
}
