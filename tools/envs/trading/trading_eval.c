// `rondo eval` and `rondo report` for a trading policy: one pass over the test span, beside simple
// strategies.
#include <stdlib.h>

#include "actor/rollout/env_runner.h"
#include "common/base/json.h"
#include "common/base/memory.h"
#include "common/base/output.h"
#include "common/base/rng.h"
#include "common/base/text.h"
#include "tools/envs/trading/trading_backtest.h"
#include "tools/envs/trading/trading_extras.h"

// Playing -----------------------------------------------------------------------------------------

// Passes on the policy's choice, and keeps it.
typedef struct {
    Chooser policy;
    uint8_t *order;
} Recorder;

static bool choose_and_record(const void *context, const PolicyBatch *batch, Error *err) {
    const Recorder *recorder = context;
    if (!recorder->policy.choose(recorder->policy.context, batch, err)) return false;
    *recorder->order = (uint8_t) * (const int32_t *)batch->actions;
    return true;
}

static bool play(EnvRunner *runner, Recorder recorder, uint64_t seed, float *results, Error *err) {
    env_runner_plan(runner, 0, 0, 0);
    if (!env_runner_reset(runner, err)) return false;
    for (; env_runner_episodes(runner)->due; recorder.order++) {
        uint32_t step = env_runner_episodes(runner)->length;
        env_runner_set_draws(runner, 0, rng_bits(seed, RNG_TEST_EPISODE, 0, step));
        if (!env_runner_step(runner, (Chooser){choose_and_record, &recorder}, err)) return false;
    }
    return env_runner_finish(runner, results, 0, err);
}

static bool record_orders(uint8_t *orders, EvalReport *report, Error *err) {
    const Trained *trained = report->trained;
    Behavior behavior;
    if (!trained_behavior(&behavior, trained, err)) return false;
    behavior.exploration = report->setup.sampling;
    EnvRunnerSetup setup = {
        .purpose = RONDO_TEST, .envs = 1, .state_width = policy_state_width(&trained->policy.spec)};
    EnvRunner *runner = env_runner_open(trained->task, &setup, NULL, err);
    float results[EPISODE_METRICS + TRADING_METRICS];
    bool ok = runner && play(runner, (Recorder){chooser_of(&behavior), orders}, report->setup.seed,
                             results, err);
    if (ok) report->scores = scores_of(results, 1, COUNT_OF(results), INT64_MAX);
    report->setup.episodes = 1;
    env_runner_close(runner);
    policy_free(behavior.policy);
    return ok;
}

// Reporting ---------------------------------------------------------------------------------------

static const struct {
    const char *key, *title, *unit;
    int decimals;
} columns[RESULT_KINDS] = {
    [RESULT_RETURN] = {"return", "return", "%", 2},
    [RESULT_LOG_RETURN] = {"log_return", "log return", "", 4},
    [RESULT_DRAWDOWN] = {"drawdown", "drawdown", "%", 2},
    [RESULT_SHARPE] = {"sharpe", "Sharpe", "", 2},
    [RESULT_TRADES] = {"trades", "trades", "", 0},
    [RESULT_FEES] = {"fees", "fees", "", 2},
    [RESULT_NET_WORTH] = {"net_worth", "net worth", "", 2},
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

static void add_row(EvalReport *report, const char *name, Performance performance) {
    json_t *row = json_object();
    buffer_print(&report->text, "  %-12s", name);
    for (int i = 0; i < RESULT_KINDS; i++) {
        double value = performance.values[i];
        buffer_print(&report->text, " %11s", cell_of(i, value).text);
        json_put(row, columns[i].key, json_of_number(value));
    }
    buffer_print(&report->text, "\n");
    json_put(json_object_get(report->json, "strategies"), name, row);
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

static void add_heading(EvalReport *report, const Market *market) {
    RowSpan span = market->spans[RONDO_TEST];
    Label from = candle_time_label(bar_time(&market->bars[span.first + 1]));
    Label to = candle_time_label(bar_time(&market->bars[span.last]));
    Costs costs = market->settings.costs;
    SpanKind sample = sample_of(market);
    Buffer notes = {0};
    buffer_print(&notes, "%s", market->source_notes.data);
    market_note_seen(&notes, market, RONDO_TEST);
    buffer_print(&report->text,
                 "%s%s: %u candles, %s to %s\nfrom a net worth of %d, with a fee of %g%% "
                 "and slippage of %g%%:\n  %-12s",
                 notes.data, samples[sample].title, span.last - span.first, from.text, to.text,
                 STARTING_WORTH, 100 * costs.fee, 100 * costs.slippage, "");
    for (int i = 0; i < RESULT_KINDS; i++) buffer_print(&report->text, " %11s", columns[i].title);
    buffer_print(&report->text, "\n");
    json_t *json =
        json_pack("{ss ss ss ss sb ss s{}}", "notes", notes.data, "sample", samples[sample].key,
                  "test_from", from.text, "test_to", to.text, "synthetic", market->is_synthetic,
                  "fills_at", market->candles.closes_only ? "close" : "open", "strategies");
    CHECK(json_object_update_new(report->json, json) == 0);
    buffer_free(&notes);
}

static const OutputKind fills_kind = {"fills", FILLS_HEADER, 0};

static bool add_policy(EvalReport *report, const Market *market, const uint8_t *orders,
                       Error *err) {
    Buffer csv = {0};
    const char *path = report->trades;
    add_row(report, "policy",
            backtest(market, market->spans[RONDO_TEST], orders, path ? &csv : NULL));
    bool ok = !path || output_write(path, &fills_kind, &csv, err);
    buffer_free(&csv);
    return ok || failure_in(err, "--trades");
}

static void add_baselines(EvalReport *report, const Market *market, uint8_t *orders) {
    add_row(report, "buy_and_hold", backtest_buy_and_hold(market, orders));
    add_row(report, "random", backtest_random(market, orders, report->setup.seed));
    if (market->is_synthetic && market->settings.synthetic.pull > 0)
        add_row(report, "scripted", backtest_scripted(market, orders));
}

static bool evaluate(EvalReport *report, bool with_plot, Error *err) {
    const Market *market = report->trained->task->handle;
    if (!market_check_test(market, err)) return false;
    uint8_t *orders = NEW_ARRAY(uint8_t, market->candles.count);
    add_heading(report, market);
    bool ok = record_orders(orders, report, err) && add_policy(report, market, orders, err);
    if (ok && with_plot) json_put(report->json, "plot", trading_plot(market, orders));
    if (ok) add_baselines(report, market, orders);
    free(orders);
    return ok;
}

static bool trading_evaluate(EvalReport *report, Error *err) {
    return evaluate(report, false, err);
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
    .report = trading_report,
    .predict_settings = trading_predict_settings,
    .predict = trading_predict,
    .emit_inputs = &trading_inputs,
    .data = &candle_data,
    .scene = &trading_scene,
};
