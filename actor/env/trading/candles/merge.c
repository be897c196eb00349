// Puts the rows of all the sources in the order of time.
#include <stdlib.h>

#include "actor/env/trading/candles/loader.h"

enum { MOST_STEPS = 4096, WEEK = 7 * 86400, SHORTEST_MONTH = 4 * WEEK };

static const char APART[] = "give the files of one symbol and interval, as with a pattern, or take "
                            "several symbols with env.symbol=all";

static const char *source_name(const CandleLoader *loader, uint32_t source) {
    return loader->sources.items[source].report.name;
}

// Intervals ---------------------------------------------------------------------------------------

typedef struct {
    int64_t usual, least;
} Steps;

static int by_value(const void *a, const void *b) {
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

// Between neighbouring rows. The usual one is the commonest in a sample.
static Steps measure_steps(const Candle *rows, size_t count) {
    Steps steps = {0};
    int64_t sample[MOST_STEPS];
    size_t taken = 0, stride = (count / MOST_STEPS + 1) | 1, longest_run = 0;
    for (size_t i = 1, next = 1; i < count; i++) {
        int64_t step = llabs(rows[i].time - rows[i - 1].time);
        if (step == 0) continue; // a repeat, which is dropped later
        if (!steps.least || step < steps.least) steps.least = step;
        if (i < next) continue;
        sample[taken++] = step;
        next = i + stride;
    }
    qsort(sample, taken, sizeof *sample, by_value);
    for (size_t i = 0, run = 0; i < taken; i++) {
        run = i > 0 && sample[i] == sample[i - 1] ? run + 1 : 1;
        if (run > longest_run) steps.usual = sample[i];
        longest_run = MAX(longest_run, run);
    }
    return steps;
}

int64_t candles_interval(const Candle *rows, size_t count) {
    return measure_steps(rows, count).usual;
}

// A source with gaps still has some steps as short as another's usual one.
static bool check_intervals(const CandleLoader *loader, Error *err) {
    Steps finest = {0}, coarsest = {0};
    uint32_t fine = 0, coarse = 0;
    for (size_t i = 0, next = 0; i < loader->origin_count; i = next) {
        Origin start = loader->origins[i];
        while (next < loader->origin_count && loader->origins[next].source == start.source) next++;
        size_t end = next < loader->origin_count ? loader->origins[next].row : loader->out->count;
        if (end - start.row < 3) continue;
        Steps steps = measure_steps(loader->out->rows + start.row, end - start.row);
        if (!finest.usual || steps.usual < finest.usual) finest = steps, fine = start.source;
        if (steps.least > coarsest.least) coarsest = steps, coarse = start.source;
    }
    if (coarsest.least <= finest.usual || finest.usual >= SHORTEST_MONTH) return true;
    return bad_input(err, "%s has an interval of %s, but %s has %s; %s", source_name(loader, fine),
                     candle_interval_label(finest.usual).text, source_name(loader, coarse),
                     candle_interval_label(coarsest.usual).text, APART);
}

// Months and days with a change of clocks are not all as long, hence the rounding.
static void find_gaps(Candles *candles) {
    int64_t interval = candles_interval(candles->rows, candles->count), longest = 0;
    candles->interval = interval;
    for (size_t i = 1; interval > 0 && i < candles->count; i++) {
        int64_t step = candles->rows[i].time - candles->rows[i - 1].time;
        if (2 * step < 3 * interval) continue;
        candles->gaps++;
        candles->missing += (size_t)((step + interval / 2) / interval - 1);
        if (step > longest) candles->longest_gap = i;
        longest = MAX(longest, step);
    }
}

// Order -------------------------------------------------------------------------------------------

static int by_time(const void *a, const void *b, void *rows) {
    uint32_t i = *(const uint32_t *)a, j = *(const uint32_t *)b;
    int sign = by_value(&((Candle *)rows)[i].time, &((Candle *)rows)[j].time);
    return sign ? sign : (i > j) - (i < j);
}

static bool is_monotone(const Candle *rows, size_t count, int sign) {
    for (size_t i = 1; i < count; i++)
        if (by_value(&rows[i].time, &rows[i - 1].time) != sign) return false;
    return true;
}

static void find_order(uint32_t *order, Candle *rows, size_t count) {
    bool reversed = is_monotone(rows, count, -1);
    for (size_t i = 0; i < count; i++) order[i] = (uint32_t)(reversed ? count - 1 - i : i);
    if (!reversed) qsort_r(order, count, sizeof *order, by_time, rows);
}

// With its extras.
static void swap_rows(Candles *candles, size_t a, size_t b) {
    Candle candle = candles->rows[a];
    candles->rows[a] = candles->rows[b];
    candles->rows[b] = candle;
    size_t width = candles->extra_names.count;
    for (size_t i = 0; i < width; i++) {
        double cell = candles->extras[a * width + i];
        candles->extras[a * width + i] = candles->extras[b * width + i];
        candles->extras[b * width + i] = cell;
    }
}

// Moves the rows along the cycles of `order`, so that no second copy of them is needed.
static void apply_order(Candles *candles, uint32_t *order) {
    for (uint32_t start = 0; start < candles->count; start++)
        for (uint32_t to = start, from; (from = order[to]) != to; to = from) {
            if (from != start) swap_rows(candles, to, from);
            order[to] = to;
        }
}

// Files that do not name their symbols give themselves away where they meet.
static bool check_seam(const CandleLoader *loader, uint32_t before, uint32_t after, Error *err) {
    const Candle *a = &loader->out->rows[before], *b = &loader->out->rows[after];
    double most = a->time == b->time ? 1.5 : 3;
    if ((a->close < most * b->close && b->close < most * a->close) || b->time - a->time > WEEK)
        return true;
    Origin first = loader_origin(loader, before), second = loader_origin(loader, after);
    return first.source == second.source ||
           bad_input(err,
                     "%s:%u closes at %g and %s:%u at %g, so they seem to be different symbols; %s",
                     source_name(loader, first.source), first.line, a->close,
                     source_name(loader, second.source), second.line, b->close, APART);
}

// Moves the row to keep to the front of those with its time.
static bool drop_duplicates(CandleLoader *loader, uint32_t *order, Error *err) {
    const Candle *rows = loader->out->rows;
    for (size_t i = 1, kept = 0; i < loader->out->count; i++) {
        const Candle *row = &rows[order[i]], *last = &rows[order[kept]];
        if (!check_seam(loader, order[kept], order[i], err)) return false;
        if (row->time != last->time) {
            kept = i;
            continue;
        }
        if (candle_supersedes(row, last)) {
            uint32_t earlier = order[kept];
            order[kept] = order[i];
            order[i] = earlier;
        }
        size_t width = loader->out->extra_names.count;
        if (width)
            loader_fill_extras(loader, order[kept], &rows[order[i]],
                               &loader->out->extras[order[i] * width]);
        if (!loader_add_duplicate(loader, loader_origin(loader, order[i]), row, last, err))
            return false;
    }
    return true;
}

static void close_ranks(Candles *candles) {
    size_t kept = 1;
    for (size_t i = 1; i < candles->count; i++)
        if (candles->rows[i].time != candles->rows[kept - 1].time) swap_rows(candles, kept++, i);
    candles->count = kept;
    Candle *fitted = realloc(candles->rows, kept * sizeof *fitted);
    if (fitted) candles->rows = fitted;
}

static int by_place(const void *a, const void *b) {
    const CandleDrop *x = a, *y = b;
    return x->source != y->source ? (x->source > y->source) - (x->source < y->source)
                                  : (x->line > y->line) - (x->line < y->line);
}

// A few come from an unfinished candle or a change of clocks. Many mean two series.
static bool check_conflicts(const CandleLoader *loader, Error *err) {
    const Candles *candles = loader->out;
    const CandleDrop *first = NULL;
    size_t conflicts = 0;
    for (size_t i = 0; i < candles->drop_count; i++)
        if (candles->drops[i].reason == DROP_CONFLICT && conflicts++ == 0)
            first = &candles->drops[i];
    if (conflicts < 3 || conflicts <= candles->count / 4) return true;
    return bad_input(err,
                     "%s:%u: %zu rows repeat a time with other values, first %s, so the data mixes "
                     "symbols or intervals, or has lost its times of day; %s",
                     source_name(loader, first->source), first->line, conflicts, first->value,
                     APART);
}

static bool put_in_order(CandleLoader *loader, Error *err) {
    Candles *candles = loader->out;
    if (is_monotone(candles->rows, candles->count, 1)) {
        for (size_t i = 1; i < loader->origin_count; i++)
            if (!check_seam(loader, loader->origins[i].row - 1, loader->origins[i].row, err))
                return false;
        return true;
    }
    uint32_t *order = malloc(candles->count * sizeof *order);
    if (!order) return failure(err, "no memory to sort %zu candles", candles->count);
    find_order(order, candles->rows, candles->count);
    bool ok = drop_duplicates(loader, order, err);
    if (ok) apply_order(candles, order);
    free(order);
    return ok;
}

bool loader_merge(CandleLoader *loader, Error *err) {
    Candles *candles = loader->out;
    if (!check_intervals(loader, err) || !put_in_order(loader, err)) return false;
    close_ranks(candles);
    find_gaps(candles);
    if (candles->drop_count)
        qsort(candles->drops, candles->drop_count, sizeof(CandleDrop), by_place);
    return check_conflicts(loader, err);
}
