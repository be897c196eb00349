// `rondo eval` and `rondo report` for a trading policy: one pass over each symbol's test span,
// beside simple strategies.
#include <stdlib.h>

#include "common/base/json.h"
#include "common/base/memory.h"
#include "common/base/output.h"
#include "common/base/text.h"
#include "tools/chart/markup.h"
#include "tools/envs/trading/trading_backtest.h"
#include "tools/envs/trading/trading_extras.h"
#include "tools/envs/trading/trading_play.h"

typedef enum { BY_POLICY, BY_HOLDING, BY_CHANCE, BY_SCRIPT, STRATEGIES } Strategy;
static const char *const strategy_names[] = {"policy", "buy_and_hold", "random", "scripted"};

// Of a symbol, or of the whole.
typedef struct {
    Performance rows[STRATEGIES];
} StrategyTable;

typedef struct {
    const Market *task;
    uint32_t count, *symbols; // those with candles to test on
    uint8_t *orders;          // with room for any one's
    Backtest *own, *held;     // [count]  of the policy, and of buying and holding
    StrategyTable *tables;    // [count + 1]  the whole is last
} Backtests;

static const Market *market_of(const Backtests *tests, uint32_t index) {
    return market_at(tests->task, tests->symbols[index]);
}

static Backtests backtests_open(const Market *task) {
    uint32_t all = market_count(task), longest = 1;
    Backtests tests = {.task = task,
                       .symbols = NEW_ARRAY(uint32_t, all),
                       .own = NEW_ARRAY(Backtest, all),
                       .held = NEW_ARRAY(Backtest, all),
                       .tables = NEW_ARRAY(StrategyTable, all + 1)};
    for (uint32_t symbol = 0; symbol < all; symbol++) {
        RowSpan span = market_at(task, symbol)->spans[RONDO_TEST];
        if (span.first < span.last) tests.symbols[tests.count++] = symbol;
        longest = MAX(longest, span.last - span.first);
    }
    tests.orders = NEW_ARRAY(uint8_t, longest);
    return tests;
}

static void backtests_free(Backtests *tests) {
    for (uint32_t i = 0; i < tests->count; i++) {
        backtest_free(&tests->own[i]);
        backtest_free(&tests->held[i]);
    }
    free(tests->symbols);
    free(tests->orders);
    free(tests->own);
    free(tests->held);
    free(tests->tables);
}

// Playing -----------------------------------------------------------------------------------------

// Adds one of a strategy's `runs` to their mean.
static void add_run(Backtests *tests, Strategy strategy, const Backtest *each, int runs) {
    for (uint32_t i = 0; i <= tests->count; i++) {
        Performance one =
            i < tests->count ? backtest_result(&each[i], 1) : backtest_result(each, tests->count);
        for (int kind = 0; kind < RESULT_KINDS; kind++)
            tests->tables[i].rows[strategy].values[kind] += one.values[kind] / runs;
    }
}

static Backtest run_orders(const Backtests *tests, const Market *market, Buffer *csv) {
    Backtest test = backtest_open(market);
    backtest_run(&test, market, market->spans[RONDO_TEST], tests->orders, csv);
    return test;
}

static bool play_policy(Backtests *tests, EvalReport *report, Buffer *csv, Error *err) {
    float *results = NEW_ARRAY(float, (size_t)tests->count *TRADING_RESULTS);
    bool ok = true;
    for (uint32_t i = 0; ok && i < tests->count; i++) {
        ok = trading_play_episode(tests->orders, results + (size_t)i * TRADING_RESULTS,
                                  report->trained, tests->symbols[i], &report->setup, err);
        if (ok) tests->own[i] = run_orders(tests, market_of(tests, i), csv);
    }
    if (ok) {
        add_run(tests, BY_POLICY, tests->own, 1);
        if (report->setup.results)
            buffer_add(report->setup.results, results,
                       tests->count * sizeof(float[TRADING_RESULTS]));
        report->setup.episodes = (int)tests->count;
        report->scores = scores_of(results, (int)tests->count, TRADING_RESULTS, INT64_MAX);
        report->scores.standard_error = NAN; // markets move together
    }
    free(results);
    return ok;
}

static void play_holding(Backtests *tests) {
    for (uint32_t i = 0; i < tests->count; i++) {
        const Market *market = market_of(tests, i);
        tests->held[i] = backtest_open(market);
        backtest_hold(&tests->held[i], market, market->spans[RONDO_TEST]);
    }
    add_run(tests, BY_HOLDING, tests->held, 1);
}

static void play_rule(Backtests *tests, Strategy strategy, uint64_t seed) {
    int runs = strategy == BY_CHANCE ? RANDOM_RUNS : 1;
    Backtest *each = NEW_ARRAY(Backtest, tests->count);
    for (int run = 0; run < runs; run++) {
        for (uint32_t i = 0; i < tests->count; i++) {
            const Market *market = market_of(tests, i);
            if (strategy == BY_CHANCE)
                orders_at_random(tests->orders, market, seed,
                                 (uint64_t)i * RANDOM_RUNS + (uint64_t)run);
            else
                orders_from_signal(tests->orders, market);
            each[i] = run_orders(tests, market, NULL);
        }
        add_run(tests, strategy, each, runs);
        for (uint32_t i = 0; i < tests->count; i++) backtest_free(&each[i]);
    }
    free(each);
}

static bool has_script(const Market *market) {
    return market->is_synthetic && market->settings.synthetic.pull > 0;
}

// Reporting ---------------------------------------------------------------------------------------

static const struct {
    const char *title, *unit;
    int decimals;
} columns[RESULT_KINDS] = {
    [RESULT_RETURN] = {"return", "%", 2},          [RESULT_LOG_RETURN] = {"log return", "", 4},
    [RESULT_DRAWDOWN] = {"drawdown", "%", 2},      [RESULT_SHARPE] = {"Sharpe", "", 2},
    [RESULT_TRADES] = {"trades", "", 0},           [RESULT_FEES] = {"fees", "", 2},
    [RESULT_NET_WORTH] = {"net worth", "", 2},     [RESULT_INTEREST] = {"interest", "", 2},
    [RESULT_LIQUIDATIONS] = {"liquidated", "", 0},
};

static Label cell_of(int column, double value) {
    Label cell;
    const char *unit = columns[column].unit;
    if (unit[0]) value *= 100;
    if (fabs(value) < 1e7)
        text_format(cell.text, sizeof cell.text, "%.*f%s", columns[column].decimals, value, unit);
    else
        text_format(cell.text, sizeof cell.text, "%.2e%s", value, unit);
    return cell;
}

// Returns the same as JSON.
static json_t *print_table(Buffer *text, const Market *task, const StrategyTable *table) {
    int shown = positions_borrow(&task->settings.positions) ? RESULT_KINDS : RESULT_INTEREST;
    buffer_print(text, "  %-12s", "");
    for (int i = 0; i < shown; i++) buffer_print(text, " %11s", columns[i].title);
    buffer_print(text, "\n");
    json_t *json = json_object();
    for (int strategy = 0; strategy < (has_script(task) ? STRATEGIES : BY_SCRIPT); strategy++) {
        json_t *row = json_object();
        buffer_print(text, "  %-12s", strategy_names[strategy]);
        for (int i = 0; i < shown; i++) {
            double value = table->rows[strategy].values[i];
            buffer_print(text, " %11s", cell_of(i, value).text);
            json_put(row, result_keys[i], json_of_number(value));
        }
        buffer_print(text, "\n");
        json_put(json, strategy_names[strategy], row);
    }
    return json;
}

typedef enum { SAMPLE_TEST, SAMPLE_SEEN, SAMPLE_UNKNOWN } SpanKind;

static const struct {
    const char *key, *title;
} samples[] = {
    [SAMPLE_TEST] = {"test", "test span"},
    [SAMPLE_SEEN] = {"in_sample", "in-sample span"},
    [SAMPLE_UNKNOWN] = {"unknown", "span"},
};

static SpanKind sample_of(const Market *market) {
    if (market->settings.in_sample && market->seen_counts[RONDO_TEST]) return SAMPLE_SEEN;
    return market->seen_before.unknown ? SAMPLE_UNKNOWN : SAMPLE_TEST;
}

// Prints the candles of a back-test, and puts their times in `json`.
static void add_times(Buffer *text, json_t *json, const Backtest *test) {
    Label from = candle_time_label(test->moments[0].time);
    Label to = candle_time_label(test->moments[test->count - 1].time);
    buffer_print(text, "%zu candles, %s to %s\n", test->count, from.text, to.text);
    json_put(json, "test_from", json_string(from.text));
    json_put(json, "test_to", json_string(to.text));
}

static void write_notes(Buffer *notes, const Market *task) {
    for (uint32_t symbol = 0; symbol < market_count(task); symbol++) {
        const Market *market = market_at(task, symbol);
        buffer_print(notes, "%s", market->source_notes.data);
        market_note_seen(notes, market, RONDO_TEST);
        if (market->spans[RONDO_TEST].first == market->spans[RONDO_TEST].last)
            buffer_print(notes, "%s has no candles to test on, and is left out\n", market->symbol);
    }
}

static void print_terms(Buffer *text, const Backtests *tests) {
    Costs costs = tests->task->settings.costs;
    buffer_print(text, "from a net worth of %d", STARTING_WORTH);
    if (tests->count > 1) buffer_print(text, " in equal parts for %u symbols", tests->count);
    buffer_print(text, ", with a fee of %g%% and slippage of %g%%", 100 * costs.fee,
                 100 * costs.slippage);
    if (positions_borrow(&tests->task->settings.positions))
        buffer_print(text, ", loans at %g%% a year and a margin of %g%%", 100 * costs.borrow_rate,
                     100 * costs.margin);
    buffer_print(text, ":\n");
}

static int64_t start_time(const Market *market) {
    return bar_time(&market->bars[market->spans[RONDO_TEST].first]);
}

static json_t *plot_symbol(const Backtests *tests, uint32_t index) {
    const Market *market = market_of(tests, index);
    json_t *plot = trading_plot(&tests->own[index], &tests->held[index], start_time(market));
    trading_plot_prices(plot, market, &tests->own[index]);
    return plot;
}

static json_t *plot_whole(const Backtests *tests, const Backtest *own) {
    if (market_count(tests->task) == 1) return plot_symbol(tests, 0);
    int64_t start = INT64_MAX;
    for (uint32_t i = 0; i < tests->count; i++) start = MIN(start, start_time(market_of(tests, i)));
    Backtest held = backtest_whole(tests->held, tests->count);
    json_t *plot = trading_plot(own, &held, start);
    backtest_free(&held);
    return plot;
}

static void add_whole(EvalReport *report, const Backtests *tests, bool with_plot) {
    const Market *task = tests->task;
    SpanKind sample = SAMPLE_TEST;
    bool closes_only = false;
    for (uint32_t i = 0; i < tests->count; i++) {
        if (sample != SAMPLE_SEEN) sample = sample_of(market_of(tests, i));
        closes_only |= market_of(tests, i)->candles.closes_only;
    }
    Buffer notes = {0};
    write_notes(&notes, task);
    buffer_print(&report->text, "%s%s: ", notes.data, samples[sample].title);
    json_t *json = report->json;
    json_put(json, "notes", json_of_text(notes.data));
    json_put(json, "sample", json_string(samples[sample].key));
    Backtest whole = backtest_whole(tests->own, tests->count);
    add_times(&report->text, json, &whole);
    json_put(json, "synthetic", json_boolean(task->is_synthetic));
    json_put(json, "fills_at", json_string(closes_only ? "close" : "open"));
    print_terms(&report->text, tests);
    json_put(json, "strategies", print_table(&report->text, task, &tests->tables[tests->count]));
    if (with_plot) json_put(json, "plot", plot_whole(tests, &whole));
    backtest_free(&whole);
    buffer_free(&notes);
}

static void add_symbols(EvalReport *report, const Backtests *tests, bool with_plot) {
    json_t *all = json_array();
    for (uint32_t i = 0; i < tests->count; i++) {
        const char *name = market_of(tests, i)->symbol;
        json_t *json = json_made(json_pack("{so}", "symbol", json_of_text(name)));
        buffer_print(&report->text, "%s alone, from %d: ", name, STARTING_WORTH);
        add_times(&report->text, json, &tests->own[i]);
        json_put(json, "strategies", print_table(&report->text, tests->task, &tests->tables[i]));
        if (with_plot) json_put(json, "plot", plot_symbol(tests, i));
        json_add(all, json);
    }
    json_put(report->json, "symbols", all);
}

static const OutputKind fills_kind = {"fills", FILLS_HEADER, 0};

static bool add_policy(Backtests *tests, EvalReport *report, Error *err) {
    Buffer csv = {0};
    const char *path = report->trades;
    backtest_write_header(&csv, tests->task);
    bool ok = play_policy(tests, report, path ? &csv : NULL, err) &&
              (!path || output_write(path, &fills_kind, &csv, err) || failure_in(err, "--trades"));
    buffer_free(&csv);
    return ok;
}

// Every strategy plays each test span once and whole, so a limit below that cannot be kept.
static bool check_limits(const Backtests *tests, EvalReport *report, Error *err) {
    if (!report->arguments) return true;
    const ScoreSetup *setup = &report->setup;
    uint32_t longest = 0;
    for (uint32_t i = 0; i < tests->count; i++) {
        RowSpan span = market_of(tests, i)->spans[RONDO_TEST];
        longest = MAX(longest, span.last - span.first);
    }
    if (setup->cut_is_chosen && setup->max_steps < longest)
        return bad_input(
            err, "--max-steps cannot cut a test span, and this one has %u steps; leave it out",
            longest);
    if (!options_get(report->arguments, "episodes")) return true;
    if (setup->episodes < (int)tests->count)
        return bad_input(
            err, "--episodes cannot leave out any of the %u symbols; choose them with env.symbol",
            tests->count);
    if (setup->episodes > (int)tests->count)
        buffer_print(&report->text,
                     "--episodes asks for %d, but there is only one for each symbol\n",
                     setup->episodes);
    return true;
}

static bool evaluate(EvalReport *report, bool with_plot, Error *err) {
    const Market *task = report->trained->task->handle;
    if (!market_check_test(task, err)) return false;
    Backtests tests = backtests_open(task);
    bool ok = check_limits(&tests, report, err) && add_policy(&tests, report, err);
    if (ok) {
        play_holding(&tests);
        play_rule(&tests, BY_CHANCE, report->setup.seed);
        if (has_script(task)) play_rule(&tests, BY_SCRIPT, 0);
        add_whole(report, &tests, with_plot);
        if (market_count(task) > 1) add_symbols(report, &tests, with_plot);
    }
    backtests_free(&tests);
    return ok;
}

static bool trading_evaluate(EvalReport *report, Error *err) {
    return evaluate(report, false, err);
}

static bool name_symbol(Buffer *row, const EvalReport *report, int episode, Error *err) {
    (void)err;
    const json_t *symbols = json_object_get(report->json, "symbols");
    if (!symbols) return true;
    buffer_print(row, episode < 0 ? ",symbol" : ",");
    if (episode >= 0)
        markup_csv_cell(row, json_string_value(json_object_get(
                                 json_array_get(symbols, (size_t)episode), "symbol")));
    return true;
}

static bool trading_report(json_t *run, const Trained *trained, Error *err) {
    EvalReport report = {
        .trained = trained, .setup = {.seed = EVAL_SEED}, .json = json_made(json_object())};
    bool ok = evaluate(&report, true, err);
    if (ok) json_put(run, "trading", json_incref(report.json));
    json_decref(report.json);
    buffer_free(&report.text);
    return ok;
}

const EnvExtras trading_extras = {
    .env = &trading_env,
    .evaluate = trading_evaluate,
    .writes_trades = true,
    .describe_episode = name_symbol,
    .report = trading_report,
    .predict_settings = trading_predict_settings,
    .new_data_settings = trading_new_data_settings,
    .predict = trading_predict,
    .walk_forward = trading_walk_forward,
    .emit_inputs = &trading_inputs,
    .data = &candle_data,
    .scene = &trading_scene,
};
