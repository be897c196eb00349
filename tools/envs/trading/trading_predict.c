// `rondo predict` for a trading policy: its order at the close of the newest finished candle.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "common/base/host.h"
#include "common/base/json.h"
#include "common/base/memory.h"
#include "tools/envs/trading/trading_backtest.h"
#include "tools/envs/trading/trading_extras.h"

enum { DAY = 86400, LONGEST_CLOSURE = 5 * DAY };

// What an account in one position should do.
typedef struct {
    double position, target; // they are equal if it holds
} Advice;

// For one symbol.
typedef struct {
    const Market *market;
    uint32_t row;
    int64_t age; // seconds since that candle's close
    bool stale;
    bool given; // env.position was, and is the only one advised
    int count;
    Advice advice[MAX_POSITIONS + 1];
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
    const Market *market = prediction->market;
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
    const Market *market = prediction->market;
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

// Rows of the agent: the one in which a recurrent policy trades through the file, and the one in
// which a position is asked about.
enum { PLAYED, ASKED, ADVISOR_ROWS };

typedef struct {
    const Market *market;
    Behavior behavior;
    Agent agent;
    void *frames; // [ADVISOR_ROWS, window, trading_frame]
} Advisor;

static float *window_of(const Advisor *advisor, size_t row) {
    return (float *)advisor->frames + row * advisor->agent.fields[0].row_bytes / sizeof(float);
}

static bool begin_episode(Advisor *advisor, size_t row, uint32_t candle, double position,
                          Error *err) {
    trading_observe_window(window_of(advisor, row), advisor->market, candle, position);
    return agent_reset(&advisor->agent, row, &advisor->frames, err);
}

static bool ask(uint32_t *action, Advisor *advisor, int row, Error *err) {
    int32_t actions[ADVISOR_ROWS] = {0};
    float log_probs[ADVISOR_ROWS];
    PolicyBatch batch = {.count = 1, .rows = &row, .actions = actions, .log_probs = log_probs};
    if (!agent_act(&advisor->agent, batch, chooser_of(&advisor->behavior), err)) return false;
    *action = (uint32_t)actions[row];
    return true;
}

static Label position_words(double position) {
    Label label = position_label(position);
    if (position != 0 && position != 1)
        text_format(label.text, sizeof label.text, "position %.4g", position);
    return label;
}

// A recurrent policy first trades through the file, as an evaluation of it would.
static bool warm_up(Advisor *advisor, Account *account, Prediction *prediction, Error *err) {
    const Market *market = advisor->market;
    uint32_t first = market->shares[RONDO_TEST].first;
    if (!begin_episode(advisor, PLAYED, first, account->position, err)) return false;
    for (uint32_t candle = first; candle < prediction->row; candle++) {
        uint32_t action;
        if (!ask(&action, advisor, PLAYED, err)) return false;
        Entry entry = market_step(market, account, action, candle);
        trading_observe(window_of(advisor, PLAYED + 1) - trading_frame(market), market, candle + 1,
                        account->position, &entry);
        if (!agent_observe(&advisor->agent, PLAYED, &advisor->frames, err)) return false;
    }
    buffer_print(&prediction->notes,
                 "the policy remembers trading the %" PRIu32
                 " candles before this one, which left it in %s\n",
                 prediction->row - first, position_words(account->position).text);
    return true;
}

static void take_action(Advice *advice, const Market *market, uint32_t action) {
    double target = positions_target(&market->settings.positions, action, advice->position);
    advice->target = position_differs(advice->position, target) ? target : advice->position;
}

// Each position gets the memory of the warm-up, if there is one. The one in which that ended gets
// its observation too.
static bool advise(Prediction *prediction, Advisor *advisor, Account account, Error *err) {
    Agent *agent = &advisor->agent;
    if (agent->hidden && !warm_up(advisor, &account, prediction, err)) return false;
    uint32_t action;
    for (Advice *one = prediction->advice; one < prediction->advice + prediction->count; one++) {
        if (!begin_episode(advisor, ASKED, prediction->row, one->position, err)) return false;
        if (agent->hidden)
            memcpy(agent->hidden + agent->hidden_size, agent->hidden,
                   (size_t)agent->hidden_size * sizeof(float));
        if (!ask(&action, advisor, ASKED, err)) return false;
        take_action(one, advisor->market, action);
    }
    if (!agent->hidden) return true;
    if (!ask(&action, advisor, PLAYED, err)) return false;
    for (Advice *one = prediction->advice; one < prediction->advice + prediction->count; one++)
        if (!position_differs(account.position, one->position))
            take_action(one, advisor->market, action);
    return true;
}

// Without env.position: cash, and each position that the policy can take.
static void list_positions(Prediction *prediction, const MarketSettings *settings) {
    prediction->advice[0].position = prediction->given ? settings->start_position : 0;
    prediction->count = 1;
    for (uint32_t i = 1; !prediction->given && i < positions_actions(&settings->positions); i++) {
        double position = positions_target(&settings->positions, i, 0);
        if (position) prediction->advice[prediction->count++].position = position;
    }
}

static bool choose_orders(Prediction *prediction, const Trained *trained, Error *err) {
    const PolicySpec *spec = &trained->policy.spec;
    Advisor advisor = {.market = prediction->market};
    if (!trained_behavior(&advisor.behavior, trained, err)) return false;
    Arena *arena = arena_new(host_allocator, host_memory_available());
    agent_init(&advisor.agent, arena, &spec->spaces, ADVISOR_ROWS, policy_state_width(spec));
    advisor.frames = arena_take(arena, ADVISOR_ROWS, advisor.agent.fields[0].row_bytes);
    bool ok = arena_ok(arena) || failure(err, "not enough memory for an observation");

    // The warm-up starts as in training, since a given env.position is that of now.
    const MarketSettings *settings = &advisor.market->settings;
    const char *start = config_get_text(&trained->policy.env, "env.position");
    double position = 0;
    list_positions(prediction, settings);
    ok = ok && (!start[0] || position_parse(&position, start, &settings->positions, err)) &&
         advise(prediction, &advisor, account_open(position), err);
    arena_free(arena);
    policy_free(advisor.behavior.policy);
    return ok;
}

static const char *side_of(const Advice *advice) {
    return order_names[advice->target > advice->position   ? ORDER_BUY
                       : advice->target < advice->position ? ORDER_SELL
                                                           : ORDER_HOLD];
}

static bool all_agree(const Prediction *prediction) {
    const Advice *first = prediction->advice;
    for (const Advice *other = first + 1; other < first + prediction->count; other++)
        if (side_of(other) != side_of(first) ||
            (other->target != other->position && other->target != first->target))
            return false;
    return true;
}

static void put_advice(json_t *json, const Prediction *prediction) {
    if (prediction->given) {
        json_put(json, "target", json_real(prediction->advice->target));
        return;
    }
    json_t *actions = json_object(), *targets = json_object();
    for (const Advice *one = prediction->advice; one < prediction->advice + prediction->count;
         one++) {
        json_put(actions, position_label(one->position).text, json_string(side_of(one)));
        json_put(targets, position_label(one->position).text, json_real(one->target));
    }
    json_put(json, "actions", actions);
    json_put(json, "targets", targets);
}

// With no position, `action` is only one that is right for them all.
static json_t *json_of(const Prediction *prediction, const Trained *trained) {
    const Market *market = prediction->market;
    const Bar *bar = &market->bars[prediction->row];
    const Advice *first = prediction->advice;
    json_t *json = json_made(
        json_pack("{ss? ss? ss sI sf sI sb sb ss so}", "action",
                  all_agree(prediction) ? side_of(first) : NULL, "position",
                  prediction->given ? position_label(first->position).text : NULL, "time",
                  candle_time_label(bar_time(bar)).text, "unix_time", (json_int_t)bar_time(bar),
                  "close", bar->close, "age_seconds", (json_int_t)prediction->age, "stale",
                  prediction->stale, "synthetic", market->is_synthetic, "notes",
                  prediction->notes.data, "policy", json_of_text(trained->path.text)));
    put_advice(json, prediction);
    if (market->symbol[0]) json_put(json, "symbol", json_string(market->symbol));
    return json;
}

// A list if env.symbol asks for several, however many the data has.
static bool print_json(const Prediction *predictions, const Trained *trained, Error *err) {
    const Market *task = trained->task->handle;
    if (!task->symbol[0]) return json_print_line(json_of(predictions, trained), err);
    json_t *list = json_array();
    for (uint32_t i = 0; i < market_count(task); i++)
        json_add(list, json_of(&predictions[i], trained));
    return json_print_line(list, err);
}

static void print_answers(const Prediction *prediction) {
    const Market *market = prediction->market;
    const Bar *bar = &market->bars[prediction->row];
    printf("%s", prediction->notes.data);
    for (const Advice *one = prediction->advice; one < prediction->advice + prediction->count;
         one++) {
        if (market->symbol[0]) printf("%s ", market->symbol);
        printf("after the candle of %s UTC, which closed at %.10g, with the account in %s: %s",
               candle_time_label(bar_time(bar)).text, bar->close,
               position_words(one->position).text, side_of(one));
        if (market->settings.positions.count && one->target != one->position)
            printf(", to position %g", one->target);
        printf("\n");
    }
}

static void print_text(const Prediction *predictions, const Trained *trained) {
    printf("%s: trading after %s steps\n", path_printable(trained->path.text).text,
           label_count((double)trained->policy.steps).text);
    for (uint32_t i = 0; i < market_count(trained->task->handle); i++)
        print_answers(&predictions[i]);
}

bool trading_predict(const Trained *trained, const Arguments *arguments, Error *err) {
    if (trained->task->pixels)
        return bad_input(err, "predict needs a policy that reads candles, not env.pixels");
    const Market *market = trained->task->handle;
    if (market->is_synthetic || !trained_is_given(arguments, "env.data"))
        return bad_input(err, "name the newest candles with env.data=FILE");
    Prediction *predictions = NEW_ARRAY(Prediction, market_count(market));
    bool ok = true;
    for (uint32_t i = 0; ok && i < market_count(market); i++) {
        Prediction *one = &predictions[i];
        *one = (Prediction){.market = market_at(market, i),
                            .given = trained_is_given(arguments, "env.position")};
        ok = choose_candle(one, trained->task, options_get(arguments, "finished"), err) &&
             choose_orders(one, trained, err);
        if (!ok && one->market->symbol[0]) error_prefix(err, "%s", one->market->symbol);
    }
    if (ok && options_get(arguments, "json"))
        ok = print_json(predictions, trained, err);
    else if (ok)
        print_text(predictions, trained);
    for (uint32_t i = 0; i < market_count(market); i++) buffer_free(&predictions[i].notes);
    free(predictions);
    return ok;
}

// These dates chose among the candles of the old files, and would hide new ones.
void trading_new_data_settings(Config *env) {
    config_remove(env, "env.from");
    config_remove(env, "env.until");
}

// New data is not split, so it needs only the candles of one observation. A policy of several
// symbols answers for those that the data has.
void trading_predict_settings(Config *env) {
    config_set(env, "env.test", "1", "");
    trading_new_data_settings(env);
    if (symbols_are_several(config_get(env, "env.symbol")))
        config_set(env, "env.symbol", "all", "");
}
