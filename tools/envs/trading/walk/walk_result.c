#include <stdlib.h>

#include "common/base/json.h"
#include "common/base/memory.h"
#include "tools/chart/estimates.h"
#include "tools/envs/trading/walk/walk.h"
#include "tools/stats/series.h"

// One symbol's accounts, or the whole's: each seed's, and then that of holding.
typedef struct {
    const Backtest *tests;
    size_t stride;
    int seeds;
} AccountRow;

static const Backtest *held_of(AccountRow row) {
    return &row.tests[(size_t)row.seeds * row.stride];
}

static double gain(const Backtest *tests, int count, size_t stride, size_t from, size_t to) {
    return mean_log_return(tests, count, stride, to) - mean_log_return(tests, count, stride, from);
}

// Of the policy's log return, less that of holding if `held_weight` is 1.
static Estimate estimate_of(AccountRow row, double held_weight) {
    const Backtest *held = held_of(row);
    if (held->count < 2) return (Estimate){NAN, NAN, NAN};
    double *steps = NEW_ARRAY(double, held->count), *sums = NEW_ARRAY(double, row.seeds);
    for (size_t i = 0; i < held->count; i++)
        steps[i] = gain(row.tests, row.seeds, row.stride, i, i + 1) -
                   held_weight * gain(held, 1, 1, i, i + 1);
    for (size_t i = 0; i < (size_t)row.seeds; i++)
        sums[i] =
            row.tests[i * row.stride].account.log_return - held_weight * held->account.log_return;
    Estimate estimate = stats_series_sum(steps, held->count, sums, row.seeds);
    free(steps);
    free(sums);
    return estimate;
}

static json_t *estimate_to_json(Estimate estimate) {
    const char *outcome = estimate.low > 0 ? "above" : estimate.high < 0 ? "below" : "cannot tell";
    json_t *json = estimate_json(estimate);
    json_put(json, "outcome", json_of_text(outcome));
    return json;
}

// The return and the net worth are those of the mean log return, which one lucky seed cannot carry.
static json_t *mean_performance(const Backtest *tests, int count, size_t stride) {
    Performance mean = {0};
    for (size_t i = 0; i < (size_t)count && tests->count > 0; i++) {
        Performance one = backtest_result(&tests[i * stride], 1);
        for (int kind = 0; kind < RESULT_KINDS; kind++) mean.values[kind] += one.values[kind];
    }
    for (int kind = 0; kind < RESULT_KINDS; kind++) mean.values[kind] /= count;
    if (count > 1 || tests->count == 0) {
        mean.values[RESULT_RETURN] = expm1(mean.values[RESULT_LOG_RETURN]);
        mean.values[RESULT_NET_WORTH] = STARTING_WORTH * exp(mean.values[RESULT_LOG_RETURN]);
    }
    json_t *json = json_made(json_object());
    for (int kind = 0; kind < RESULT_KINDS; kind++)
        json_put(json, result_keys[kind], json_of_number(mean.values[kind]));
    return json;
}

static void add_scores(json_t *json, AccountRow row) {
    json_put(json, "policy", mean_performance(row.tests, row.seeds, row.stride));
    json_put(json, "buy_and_hold", mean_performance(held_of(row), 1, 1));
    json_put(json, "profit", estimate_to_json(estimate_of(row, 0)));
    json_put(json, "over_holding", estimate_to_json(estimate_of(row, 1)));
}

static json_t *time_to_json(int64_t time) {
    return json_made(json_string(candle_time_label(time).text));
}

static json_t *folds_of(const WalkForward *walk, const WalkAccounts *accounts) {
    const Backtest *wholes = accounts->wholes, *held = &wholes[walk->seeds];
    json_t *folds = json_made(json_array());
    for (size_t i = 0, from = 0, to = 0; i < (size_t)walk->fold_count; i++, from = to) {
        const Fold *fold = &walk->folds[i];
        while (to < held->count && held->moments[to].time < fold->until) to++;
        double worst = INFINITY, best = -INFINITY;
        for (int seed = 0; seed < walk->seeds; seed++) {
            worst = fmin(worst, gain(&wholes[seed], 1, 1, from, to));
            best = fmax(best, gain(&wholes[seed], 1, 1, from, to));
        }
        json_add(folds,
                 json_made(json_pack(
                     "{si so so so sI so so so so so}", "fold", (int)i + 1, "train_from",
                     time_to_json(fold->train_from), "validation_from",
                     time_to_json(fold->validation_from), "test_from",
                     time_to_json(fold->test_from), "candles", (json_int_t)(to - from), "policy",
                     json_of_number(expm1(gain(wholes, walk->seeds, 1, from, to))), "worst_seed",
                     json_of_number(expm1(worst)), "best_seed", json_of_number(expm1(best)),
                     "buy_and_hold", json_of_number(expm1(gain(held, 1, 1, from, to))), "trades",
                     json_of_number(accounts->trades[i]))));
    }
    return folds;
}

static int count_diverged(const WalkForward *walk) {
    int count = 0;
    for (int i = 0; i < walk->fold_count * walk->seeds; i++)
        count += walk_diverged(walk, i / walk->seeds, i % walk->seeds);
    return count;
}

static json_t *conclusion_of(const WalkForward *walk, AccountRow row) {
    char lost[128] = "";
    int diverged = count_diverged(walk);
    if (diverged)
        text_format(lost, sizeof lost, " %d of the %d trainings diverged; try a lower algo.lr.",
                    diverged, walk->fold_count * walk->seeds);
    Estimate profit = estimate_of(row, 0), over = estimate_of(row, 1);
    return json_made(json_sprintf("%s %s%s",
                                  profit.low > 0    ? "The policy made a profit beyond luck."
                                  : profit.high < 0 ? "The policy made a loss beyond luck."
                                  : profit.high == 0 && profit.low == 0
                                      ? "No profit: the net worth never changed."
                                      : "No profit is shown: the result is within luck.",
                                  over.low > 0    ? "It beat buying and holding."
                                  : over.high < 0 ? "It did worse than buying and holding."
                                                  : "It cannot be told from buying and holding.",
                                  lost));
}

json_t *walk_result(const WalkForward *walk, const WalkAccounts *accounts) {
    const FoldSchedule *schedule = &walk->schedule;
    const WalkTimeline *timeline = &walk->timeline;
    AccountRow whole = {accounts->wholes, 1, walk->seeds};
    const Backtest *held = held_of(whole);
    size_t waiting =
        timeline->count - timeline_find(timeline, walk->folds[walk->fold_count - 1].until);
    json_t *result = json_made(json_pack(
        "{ss ss ss sb sb sI sI so so s[] s[] so so}", "train", length_label(schedule->train).text,
        "validation", length_label(schedule->validation).text, "test",
        length_label(schedule->test).text, "expanding", schedule->expanding, "synthetic",
        walk->data.count == 0, "candles", (json_int_t)held->count, "candles_waiting",
        (json_int_t)waiting, "test_from", time_to_json(held->moments[0].time), "test_to",
        time_to_json(held->moments[held->count - 1].time), "seeds", "symbols", "folds",
        folds_of(walk, accounts), "conclusion", conclusion_of(walk, whole)));
    json_put(result, "diverged", json_integer(count_diverged(walk)));
    add_scores(result, whole);
    for (int i = 0; i < walk->seeds; i++) {
        json_t *seed = mean_performance(&accounts->wholes[i], 1, 1);
        json_put(seed, "seed", json_integer(walk->first_seed + i));
        json_add(json_object_get(result, "seeds"), seed);
    }
    for (uint32_t i = 0; walk->symbols > 1 && i < walk->symbols; i++) {
        json_t *symbol =
            json_made(json_pack("{sO}", "symbol", json_array_get(walk->symbol_names, i)));
        add_scores(symbol, (AccountRow){&accounts->each[i], walk->symbols, walk->seeds});
        json_add(json_object_get(result, "symbols"), symbol);
    }
    return result;
}
