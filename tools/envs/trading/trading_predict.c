// `rondo predict` for a trading policy: its order at the close of the newest finished candle.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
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

// Each position is a row of the agent, at the start of an episode.
static bool choose_orders(Prediction *prediction, const Trained *trained, Error *err) {
    Behavior behavior;
    if (!trained_behavior(&behavior, trained, err)) return false;
    Arena *arena = arena_new(host_allocator, host_memory_available());
    Agent agent;
    agent_init(&agent, arena, &trained->policy.spec.spaces, POSITIONS, 0);
    size_t row_bytes = agent.fields[0].row_bytes;
    void *frames = arena_take(arena, POSITIONS, row_bytes);
    bool ok = arena_ok(arena) || failure(err, "not enough memory for an observation");
    for (size_t in_coin = 0; ok && in_coin < POSITIONS; in_coin++) {
        trading_observe_window((float *)frames + in_coin * row_bytes / sizeof(float),
                               trained->task->handle, prediction->row, in_coin);
        ok = agent_reset(&agent, in_coin, &frames, err);
    }
    int32_t actions[POSITIONS] = {0};
    float log_probs[POSITIONS];
    PolicyBatch batch = {
        .count = POSITIONS, .rows = (int[]){0, 1}, .actions = actions, .log_probs = log_probs};
    ok = ok && agent_act(&agent, batch, chooser_of(&behavior), err);
    for (int in_coin = 0; ok && in_coin < POSITIONS; in_coin++)
        prediction->orders[in_coin] = order_in_effect((Order)actions[in_coin], in_coin);
    arena_free(arena);
    policy_free(behavior.policy);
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
void trading_predict_settings(Config *env) { config_set(env, "env.test", "1", ""); }
