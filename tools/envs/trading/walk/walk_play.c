#include <stdlib.h>

#include "actor/rollout/env_runner.h"
#include "common/base/json.h"
#include "common/base/memory.h"
#include "tools/envs/trading/trading_play.h"
#include "tools/envs/trading/walk/walk.h"

// A fold lacks the symbols that have no candle in its time.
static Backtest *account_of(WalkAccounts *accounts, const WalkForward *walk, int seed,
                            const Market *market) {
    json_t *name = json_of_text(market->symbol);
    uint32_t symbol = 0;
    while (symbol + 1 < walk->symbols &&
           !json_equal(name, json_array_get(walk->symbol_names, symbol)))
        symbol++;
    json_decref(name);
    return &accounts->each[(size_t)seed * walk->symbols + symbol];
}

// The trainings read the files for themselves.
static bool check_fits(const Trained *trained, Error *err) {
    static const char *const keys[] = {"env.scaling", SEEN_KEY};
    for (int i = 0; i < COUNT_OF(keys); i++)
        if (!text_equal(config_get_text(&trained->policy.env, keys[i]),
                        config_get_text(&trained->task->resolved, keys[i])))
            return bad_input(err,
                             "%.800s was trained on other candles than its fold's; remove it, and "
                             "give the command again",
                             trained->path.text);
    Spaces spaces;
    task_spaces(trained->task, &spaces);
    return spaces_match(&trained->policy.spec.spaces, &spaces, err) ||
           failure_in(err, "%.400s", trained->path.text);
}

static bool play_seed(WalkAccounts *accounts, const WalkForward *walk, Task *task, int fold,
                      int seed, Error *err) {
    Trained trained = {.task = task,
                       .path = folder_path(&walk->dir.folder, walk_policy(walk, fold, seed).text)};
    bool holds = walk_diverged(walk, fold, seed) && !walk_has_policy(walk, fold, seed);
    bool ok = holds || (policy_file_read(&trained.policy, trained.path.text, err) &&
                        check_fits(&trained, err));
    for (uint32_t symbol = 0; ok && symbol < market_count(task->handle); symbol++) {
        const Market *market = market_at(task->handle, symbol);
        RowSpan span = market->spans[RONDO_TEST];
        if (span.first == span.last) continue;
        Backtest *test = account_of(accounts, walk, seed, market);
        uint8_t *orders = NEW_ARRAY(uint8_t, span.last - span.first);
        uint32_t trades = test->account.trades;
        ok = holds || trading_play(orders, &trained, symbol, &test->account, err);
        if (ok) backtest_run(test, market, span, orders, NULL);
        accounts->trades[fold] += (double)(test->account.trades - trades) / walk->seeds;
        free(orders);
    }
    policy_file_free(&trained.policy);
    return ok;
}

static bool play_fold(WalkAccounts *accounts, const WalkForward *walk, int fold, Error *err) {
    Task *task = walk_open_fold(walk, fold, err);
    if (!task) return false;
    for (size_t i = 0; fold == 0 && i < (size_t)(walk->seeds + 1) * walk->symbols; i++)
        accounts->each[i] = backtest_open(task->handle);
    for (uint32_t symbol = 0; symbol < market_count(task->handle); symbol++) {
        const Market *market = market_at(task->handle, symbol);
        RowSpan span = market->spans[RONDO_TEST];
        if (span.first < span.last)
            backtest_hold(account_of(accounts, walk, walk->seeds, market), market, span);
    }
    bool ok = true;
    for (int seed = 0; ok && seed < walk->seeds; seed++)
        ok = play_seed(accounts, walk, task, fold, seed, err);
    task_close(task);
    return ok;
}

bool walk_play(WalkAccounts *accounts, const WalkForward *walk, Error *err) {
    *accounts =
        (WalkAccounts){.each = NEW_ARRAY(Backtest, (size_t)(walk->seeds + 1) * walk->symbols),
                       .wholes = NEW_ARRAY(Backtest, walk->seeds + 1),
                       .trades = NEW_ARRAY(double, walk->fold_count)};
    for (int fold = 0; fold < walk->fold_count; fold++)
        if (!play_fold(accounts, walk, fold, err)) return false;
    for (int i = 0; i <= walk->seeds; i++)
        accounts->wholes[i] =
            backtest_whole(&accounts->each[(size_t)i * walk->symbols], walk->symbols);
    return true;
}

void walk_accounts_free(WalkAccounts *accounts, const WalkForward *walk) {
    for (size_t i = 0; i < (size_t)(walk->seeds + 1) * walk->symbols; i++)
        backtest_free(&accounts->each[i]);
    for (int i = 0; i <= walk->seeds; i++) backtest_free(&accounts->wholes[i]);
    free(accounts->each);
    free(accounts->wholes);
    free(accounts->trades);
}

double mean_log_return(const Backtest *tests, int count, size_t stride, size_t steps) {
    double sum = 0;
    for (size_t i = 0; steps > 0 && i < (size_t)count; i++)
        sum += tests[i * stride].moments[steps - 1].log_return;
    return sum / count;
}
