// What a market tells the user of its data, its spans and its scaling.
#include "actor/env/trading/market_parts.h"
#include "actor/env/trading/spans.h"

void market_note_seen(Buffer *out, const Market *market, int purpose) {
    RowSpan span = market->spans[purpose], share = market->shares[purpose];
    uint32_t all = share.last - share.first, left_out = all - (span.last - span.first);
    const char *name = span_names[purpose];
    const char *how = purpose == RONDO_TEST ? "has already seen" : "was trained on";
    if (market->symbol[0] && market->seen_counts[purpose])
        buffer_print(out, "%s: ", market->symbol);
    if (left_out)
        buffer_print(out, "%u of the %u %s candles are left out: the policy %s those times%s\n",
                     left_out, all, name, how,
                     left_out > market->seen_counts[purpose] ? ", or later ones" : "");
    else if (market->seen_counts[purpose])
        buffer_print(out, "%s is in-sample: the policy %s the times of %u of its %u candles\n",
                     purpose == RONDO_TEST ? "this score" : "validation", how,
                     market->seen_counts[purpose], all);
    if (purpose == RONDO_TEST && market->seen_before.unknown)
        buffer_print(out, "warning: what the policy has seen is unknown, and may overlap these "
                          "candles: it comes from Rondo 0.1.0, and its run was not found\n");
}

// Empty cells at the start are an indicator's warm-up, and need no word.
static void note_empty_cells(Buffer *out, const Market *market, uint32_t column) {
    const Candles *candles = &market->candles;
    const char *name = candles->extra_names.items[column].text;
    if (market->scaling.columns[column].form == FORM_FLAG) return;
    ExtraSummary cells = candles_extra_summary(candles, column);
    size_t early = MAX(cells.first, (size_t)WARM_UP_CANDLES) - WARM_UP_CANDLES;
    if (early)
        buffer_print(out,
                     "env.features: %s is empty for %zu candles after the warm-up, and is taken at "
                     "its centre\n",
                     name, early);
    if (cells.empty > cells.first)
        buffer_print(out, "env.features: %s repeats its last value in %zu empty cell%s%s\n", name,
                     cells.empty - cells.first, cells.empty - cells.first == 1 ? "" : "s",
                     isnan(candles_extra(candles, candles->count - 1, column))
                         ? ", the newest among them"
                         : "");
}

void market_note_source(Buffer *out, const Market *market) {
    const Candles *candles = &market->candles;
    if (market->symbol[0]) buffer_print(out, "%s:\n", market->symbol);
    if (candles->outside)
        buffer_print(out, "env.from and env.until leave out %zu rows\n", candles->outside);
    if (market->is_synthetic) {
        buffer_print(out, "no env.data: a synthetic market of %zu candles, %s\n", candles->count,
                     market->settings.synthetic.pull > 0 ? "with a planted signal"
                                                         : "a random walk");
        return;
    }
    buffer_print(out, "env.data: %zu candles of %s read, %zu row%s dropped, %zu gap%s%s\n",
                 candles->count, candle_interval_label(candles->interval).text, candles->drop_count,
                 candles->drop_count == 1 ? "" : "s", candles->gaps, candles->gaps == 1 ? "" : "s",
                 candles->drop_count ? "; rondo data lists them" : "");
    const char *last = "";
    for (size_t i = 0, listed = 0; i < candles->source_count && listed < 3; i++) {
        const char *unused = candles->sources[i].unused;
        if (!unused[0] || !candles->sources[i].rows || text_equal(unused, last)) continue;
        last = unused;
        buffer_print(out, "env.data: the policy does not see the columns %s\n", unused);
        listed++;
    }
    for (uint32_t i = 0; i < candles->extra_names.count; i++) note_empty_cells(out, market, i);
    if (candles->closes_only)
        buffer_print(out, "the data has closes only, so orders fill at the next close\n");
    int64_t fitted = market->settings.interval;
    if (fitted && fitted != candles->interval)
        buffer_print(out, "warning: the policy and its scaling are for candles of %s\n",
                     candle_interval_label(fitted).text);
}

static void note_spans(Buffer *out, const Market *market) {
    for (int i = 0; i < COUNT_OF(market->spans); i++) {
        RowSpan span = market->spans[i];
        if (span.first < span.last)
            buffer_print(out, "%s: %u candles, %s to %s\n", span_names[i], span.last - span.first,
                         candle_time_label(bar_time(&market->bars[span.first + 1])).text,
                         candle_time_label(bar_time(&market->bars[span.last])).text);
        else if (market->symbol[0] && market->settings.test_share < 1)
            buffer_print(out, "%s: no candles\n", span_names[i]);
    }
    market_note_seen(out, market, RONDO_VALIDATION);
    market_note_seen(out, market, RONDO_TEST);
}

static void note_forms(Buffer *out, const Market *task) {
    for (uint32_t i = 0; i < task->extra_count; i++) {
        const ColumnScaling *column = &task->scaling.columns[i];
        const char *name = task->candles.extra_names.items[i].text;
        if (column->spread > 0)
            buffer_print(out, "env.features: the policy sees %s %s\n", name,
                         column_form_texts[column->form]);
        else
            buffer_print(out, "env.features: %s, %s, never varied in training, and stays 0\n", name,
                         column_form_texts[column->form]);
    }
}

void market_write_notes(Market *task) {
    Buffer *out = &task->notes;
    for (uint32_t i = 0; i < market_count(task); i++) {
        buffer_print(out, "%s", market_at(task, i)->source_notes.data);
        note_spans(out, market_at(task, i));
    }
    note_forms(out, task);
    if (task->refitted)
        buffer_print(out, "env.scaling is fitted anew: the given one %s\n", task->refitted);
    if (!text_equal(task->settings.scaling, "auto"))
        buffer_print(out, "features are scaled as env.scaling gives; env.scaling=auto fits them\n");
}
