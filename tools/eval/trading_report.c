// `rondo eval` for a trading policy: one pass over the test span, beside simple strategies.
#include <stdlib.h>
#include <sys/stat.h>

#include "actor/stepper.h"
#include "common/base/json.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/compute/cpu/cpu.h"
#include "tools/eval/evaluation.h"
#include "tools/eval/trading_backtest.h"
#include "tools/eval/trading_plot.h"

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

static bool play(Stepper *stepper, Recorder recorder, float *results, Error *err) {
    stepper_plan(stepper, 0, 0, 0);
    if (!stepper_reset(stepper, err)) return false;
    for (; stepper_episodes(stepper)->due; recorder.order++)
        if (!stepper_step(stepper, (Chooser){choose_and_record, &recorder}, err)) return false;
    return stepper_finish(stepper, results, 0, err);
}

static bool record_orders(uint8_t *orders, Evaluation *evaluation, Error *err) {
    const Trained *trained = evaluation->trained;
    Isa isa;
    if (!cpu_choose_isa(&isa, err)) return false;
    Acting acting = {.policy = policy_new(&trained->policy.spec, isa, err),
                     .weights = trained->policy.weights};
    StepperSetup setup = {.purpose = RONDO_TEST, .envs = 1};
    Stepper *stepper = acting.policy ? stepper_open(trained->task, &setup, NULL, err) : NULL;
    float results[EPISODE_FIGURES + TRADING_FIGURES];
    bool ok = stepper && play(stepper, (Recorder){chooser_of(&acting), orders}, results, err);
    if (ok) evaluation->scores = scores_of(results, 1, COUNT_OF(results), INT64_MAX);
    evaluation->setup.episodes = 1;
    stepper_close(stepper);
    policy_free(acting.policy);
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

static void add_row(Evaluation *evaluation, const char *name, Performance performance) {
    json_t *row = json_object();
    buffer_print(&evaluation->text, "  %-12s", name);
    for (int i = 0; i < RESULT_KINDS; i++) {
        double value = performance.values[i];
        buffer_print(&evaluation->text, " %11s", cell_of(i, value).text);
        json_put(row, columns[i].key, json_of_number(value));
    }
    buffer_print(&evaluation->text, "\n");
    json_put(json_object_get(evaluation->json, "strategies"), name, row);
}

static void add_heading(Evaluation *evaluation, const Market *market) {
    RowSpan span = market->spans[RONDO_TEST];
    Label from = candle_time_label(bar_time(&market->bars[span.first + 1]));
    Label to = candle_time_label(bar_time(&market->bars[span.last]));
    Costs costs = market->settings.costs;
    buffer_print(&evaluation->text,
                 "%stest span: %u candles, %s to %s\nfrom a net worth of %d, with a fee of %g%% "
                 "and slippage of %g%%:\n  %-12s",
                 market->source_notes.data, span.last - span.first, from.text, to.text,
                 STARTING_WORTH, 100 * costs.fee, 100 * costs.slippage, "");
    for (int i = 0; i < RESULT_KINDS; i++)
        buffer_print(&evaluation->text, " %11s", columns[i].title);
    buffer_print(&evaluation->text, "\n");
    json_t *json =
        json_pack("{ss ss ss sb ss s{}}", "notes", market->source_notes.data, "test_from",
                  from.text, "test_to", to.text, "synthetic", market->is_synthetic, "fills_at",
                  market->candles.closes_only ? "close" : "open", "strategies");
    CHECK(json_object_update_new(evaluation->json, json) == 0);
}

// --trades is easily taken for the place to name one's candles.
static bool check_replaceable(const char *path, Error *err) {
    enum { MAX_FILLS_BYTES = 1 << 28 };
    struct stat info;
    if (stat(path, &info) != 0 || info.st_size == 0) return true;
    Buffer old = {0};
    bool ok = file_read(&old, path, MAX_FILLS_BYTES, err) &&
              (text_starts_with(old.data, FILLS_HEADER) ||
               bad_input(err, "%.900s holds something other than fills; name a new file", path));
    buffer_free(&old);
    return ok;
}

static bool add_policy(Evaluation *evaluation, const Market *market, const uint8_t *orders,
                       Error *err) {
    Buffer csv = {0};
    const char *path = evaluation->trades;
    add_row(evaluation, "policy",
            backtest(market, market->spans[RONDO_TEST], orders, path ? &csv : NULL));
    bool ok = !path || (check_replaceable(path, err) && file_write(path, csv.data, csv.size, err));
    buffer_free(&csv);
    return ok || bad_input(err, "--trades: %s", err->text);
}

static void add_baselines(Evaluation *evaluation, const Market *market, uint8_t *orders) {
    add_row(evaluation, "buy_and_hold", backtest_buy_and_hold(market, orders));
    add_row(evaluation, "random", backtest_random(market, orders, evaluation->setup.seed));
    if (market->is_synthetic && market->settings.synthetic.pull > 0)
        add_row(evaluation, "scripted", backtest_scripted(market, orders));
}

bool trading_report(Evaluation *evaluation, Error *err) {
    const Market *market = evaluation->trained->task->handle;
    if (market->spans[RONDO_TEST].first == market->spans[RONDO_TEST].last)
        return bad_input(err, "the data is too short: no candle is left after the first window");
    uint8_t *orders = NEW_ARRAY(uint8_t, market->candles.count);
    add_heading(evaluation, market);
    bool ok = record_orders(orders, evaluation, err) && add_policy(evaluation, market, orders, err);
    if (ok && evaluation->with_plot)
        json_put(evaluation->json, "plot", trading_plot(market, orders));
    if (ok) add_baselines(evaluation, market, orders);
    free(orders);
    return ok;
}
