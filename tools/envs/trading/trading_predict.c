// `rondo predict` for a trading policy: its order at the close of the newest finished candle.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "common/base/host.h"
#include "common/base/json.h"
#include "tools/envs/trading/trading_backtest.h"
#include "tools/envs/trading/trading_extras.h"

enum { POSITIONS = 2, DAY = 86400, LONGEST_CLOSURE = 5 * DAY };
static const char *const position_names[POSITIONS] = {"cash", "coin"};

typedef struct {
    uint32_t row;
    int64_t age; // seconds since that candle's close
    bool stale;
    Order orders[POSITIONS];
    int position; // or -1 if none was given
    Buffer notes;
} Prediction;

// Choosing the candle -----------------------------------------------------------------------------

// Months differ in length.
static int64_t close_time(const Market *market, uint32_t row) {
    const int64_t day = DAY, interval = market->candles.interval;
    time_t start = bar_time(&market->bars[row]);
    struct tm parts;
    if (interval < 28 * day || interval > 31 * day || !gmtime_r(&start, &parts))
        return start + interval;
    parts.tm_mon++;
    return timegm(&parts);
}

// A candle that was open when the file was written stays half done. A file that is older than its
// last candle has a date that means nothing.
static int64_t time_of_data(const Task *task, int64_t last_start, int64_t now) {
    struct stat info;
    bool dated = stat(config_get(&task->resolved, "env.data"), &info) == 0 &&
                 S_ISREG(info.st_mode) && info.st_mtime >= last_start;
    return dated ? MIN(info.st_mtime, now) : now;
}

static bool skip_open_candle(Prediction *prediction, const Task *task, int64_t now, Error *err) {
    const Market *market = task->handle;
    int64_t start = bar_time(&market->bars[prediction->row]);
    if (start > now)
        return bad_input(
            err,
            "the last candle begins at %s UTC, in the future, so the clock cannot tell "
            "whether it is finished; give each candle's opening time in UTC, or only "
            "finished candles and --finished",
            candle_time_label(start).text);
    if (close_time(market, prediction->row) <= time_of_data(task, start, now)) return true;
    if (prediction->row-- == market->shares[RONDO_TEST].first)
        return bad_input(err,
                         "the last candle is not finished, and the data is too short without it");
    buffer_print(&prediction->notes,
                 "the candle of %s was not finished when the data was written, and is left out; "
                 "--finished takes it\n",
                 candle_time_label(start).text);
    return true;
}

// A market may be closed for as long as it has been before.
static bool is_stale(const Market *market, int64_t age) {
    const Candles *candles = &market->candles;
    const Bar *after = &market->bars[candles->longest_gap];
    int64_t gap = candles->gaps ? bar_time(after) - bar_time(after - 1) : 0;
    return age > candles->interval + MIN(gap, LONGEST_CLOSURE);
}

static Label label_age(int64_t seconds) {
    Label label = label_seconds((double)seconds);
    if (seconds / DAY > 1)
        text_format(label.text, sizeof label.text, "%" PRId64 " days", seconds / DAY);
    return label;
}

static bool choose_candle(Prediction *prediction, const Task *task, bool finished, Error *err) {
    const Market *market = task->handle;
    int64_t now = time(NULL), fitted = market->settings.interval;
    if (fitted && fitted != market->candles.interval)
        return bad_input(err,
                         "the policy is for candles of %s, and these are of %s; to use it on them "
                         "anyway, add env.interval=%" PRId64,
                         candle_interval_label(fitted).text,
                         candle_interval_label(market->candles.interval).text,
                         market->candles.interval);
    buffer_print(&prediction->notes, "%s", market->source_notes.data);
    prediction->row = (uint32_t)market->candles.count - 1;
    if (!finished && !skip_open_candle(prediction, task, now, err)) return false;
    prediction->age = MAX(now - close_time(market, prediction->row), 0);
    prediction->stale = is_stale(market, prediction->age);
    if (prediction->stale)
        buffer_print(&prediction->notes,
                     "warning: the data is out of date: this is the action of %s ago, not of now\n",
                     label_age(prediction->age).text);
    return true;
}

// Answering ---------------------------------------------------------------------------------------

// Each position is a row of the agent.
typedef struct {
    const Market *market;
    Behavior behavior;
    Agent agent;
    void *frames; // [POSITIONS, window, TRADING_FRAME]
} Advisor;

static float *window_of(const Advisor *advisor, size_t row) {
    return (float *)advisor->frames + row * advisor->agent.fields[0].row_bytes / sizeof(float);
}

static bool begin_episode(Advisor *advisor, size_t row, uint32_t candle, bool in_coin, Error *err) {
    trading_observe_window(window_of(advisor, row), advisor->market, candle, in_coin);
    return agent_reset(&advisor->agent, row, &advisor->frames, err);
}

static bool ask(Order *order, Advisor *advisor, int row, Error *err) {
    int32_t actions[POSITIONS] = {0};
    float log_probs[POSITIONS];
    PolicyBatch batch = {.count = 1, .rows = &row, .actions = actions, .log_probs = log_probs};
    if (!agent_act(&advisor->agent, batch, chooser_of(&advisor->behavior), err)) return false;
    *order = (Order)actions[row];
    return true;
}

// A recurrent policy first trades through the file in row 0, as an evaluation of it would. Row 1
// then gets the same memory, and the position that this left untaken.
static bool warm_up(Advisor *advisor, Account *account, Prediction *prediction, Error *err) {
    const Market *market = advisor->market;
    Agent *agent = &advisor->agent;
    uint32_t first = market->shares[RONDO_TEST].first;
    if (!begin_episode(advisor, 0, first, account->in_coin, err)) return false;
    for (uint32_t candle = first; candle < prediction->row; candle++) {
        Order order;
        if (!ask(&order, advisor, 0, err)) return false;
        Entry entry =
            account_step(account, order, market_prices(market, candle), market->settings.costs);
        trading_observe(window_of(advisor, 1) - TRADING_FRAME, market, candle + 1, account->in_coin,
                        &entry);
        if (!agent_observe(agent, 0, &advisor->frames, err)) return false;
    }
    if (!begin_episode(advisor, 1, prediction->row, !account->in_coin, err)) return false;
    memcpy(agent->hidden + agent->hidden_size, agent->hidden,
           (size_t)agent->hidden_size * sizeof(float));
    buffer_print(&prediction->notes,
                 "the policy remembers trading the %" PRIu32
                 " candles before this one, which left it in %s\n",
                 prediction->row - first, position_names[account->in_coin]);
    return true;
}

static bool choose_orders(Prediction *prediction, const Trained *trained, Error *err) {
    const PolicySpec *spec = &trained->policy.spec;
    Advisor advisor = {.market = trained->task->handle};
    if (!trained_behavior(&advisor.behavior, trained, err)) return false;
    Arena *arena = arena_new(host_allocator, host_memory_available());
    agent_init(&advisor.agent, arena, &spec->spaces, POSITIONS, policy_state_width(spec));
    advisor.frames = arena_take(arena, POSITIONS, advisor.agent.fields[0].row_bytes);
    bool ok = arena_ok(arena) || failure(err, "not enough memory for an observation");

    // Row 0's. It starts as in training, since a given env.position is that of now.
    Account account =
        account_open(text_equal(config_get_text(&trained->policy.env, "env.position"), "coin"));
    if (advisor.agent.hidden)
        ok = ok && warm_up(&advisor, &account, prediction, err);
    else
        ok = ok && begin_episode(&advisor, 0, prediction->row, account.in_coin, err) &&
             begin_episode(&advisor, 1, prediction->row, !account.in_coin, err);
    for (int row = 0; ok && row < POSITIONS; row++) {
        bool in_coin = row ? !account.in_coin : account.in_coin;
        Order order = ORDER_HOLD;
        ok = ask(&order, &advisor, row, err);
        prediction->orders[in_coin] = order_in_effect(order, in_coin);
    }
    arena_free(arena);
    policy_free(advisor.behavior.policy);
    return ok;
}

// With no position, `action` is only one that is right for them all.
static bool print_json(const Prediction *prediction, const Trained *trained, Error *err) {
    const Market *market = trained->task->handle;
    const Bar *bar = &market->bars[prediction->row];
    const Order *orders = prediction->orders;
    int position = prediction->position;
    bool one_answer = position >= 0 || orders[0] == orders[1];
    json_t *json = json_made(
        json_pack("{ss? ss? ss sI sf sI sb sb ss so}", "action",
                  one_answer ? order_names[orders[MAX(position, 0)]] : NULL, "position",
                  position >= 0 ? position_names[position] : NULL, "time",
                  candle_time_label(bar_time(bar)).text, "unix_time", (json_int_t)bar_time(bar),
                  "close", bar->close, "age_seconds", (json_int_t)prediction->age, "stale",
                  prediction->stale, "synthetic", market->is_synthetic, "notes",
                  prediction->notes.data, "policy", json_of_text(trained->path.text)));
    if (position < 0)
        json_put(json, "actions",
                 json_pack("{ss ss}", position_names[0], order_names[orders[0]], position_names[1],
                           order_names[orders[1]]));
    return json_print_line(json, err);
}

static void print_text(const Prediction *prediction, const Trained *trained) {
    const Market *market = trained->task->handle;
    const Bar *bar = &market->bars[prediction->row];
    printf("%s: trading after %s steps\n%s", path_printable(trained->path.text).text,
           label_count((double)trained->policy.steps).text, prediction->notes.data);
    for (int i = 0; i < POSITIONS; i++)
        if (prediction->position < 0 || prediction->position == i)
            printf(
                "after the candle of %s UTC, which closed at %.10g, with the account in %s: %s\n",
                candle_time_label(bar_time(bar)).text, bar->close, position_names[i],
                order_names[prediction->orders[i]]);
}

bool trading_predict(const Trained *trained, const Arguments *arguments, Error *err) {
    if (trained->task->pixels)
        return bad_input(err, "predict needs a policy that reads candles, not env.pixels");
    const Market *market = trained->task->handle;
    if (market->is_synthetic || !trained_is_given(arguments, "env.data"))
        return bad_input(err, "name the newest candles with env.data=FILE");
    Prediction prediction = {.position = trained_is_given(arguments, "env.position")
                                             ? market->settings.starts_in_coin
                                             : -1};
    bool ok = choose_candle(&prediction, trained->task, options_get(arguments, "finished"), err) &&
              choose_orders(&prediction, trained, err);
    if (ok && options_get(arguments, "json"))
        ok = print_json(&prediction, trained, err);
    else if (ok)
        print_text(&prediction, trained);
    buffer_free(&prediction.notes);
    return ok;
}

// New data is not split, so it needs only the candles of one observation.
void trading_predict_settings(Config *env) {
    config_set(env, "env.test", "1", "");
    config_remove(env, "env.from");
    config_remove(env, "env.until");
}
