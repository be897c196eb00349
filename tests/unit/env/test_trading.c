// The trading environment's account, its features, and that it never looks ahead.
#include "actor/env/trading/trading.h"
#include "tests/unit/env/rig.h"

enum { CANDLES = 500, WINDOW = 4, OBSERVATION = WINDOW * TRADING_FRAME };
// With these, the spans end at rows 399, 449 and 499.
#define SPANS "window = 4\nvalidation = 0.1\ntest = 0.1\n"
enum { FIRST_ROW = WARM_UP_CANDLES + WINDOW - 1, TRAIN_END = 399, VALIDATION_END = 449 };

typedef struct {
    Candle rows[CANDLES];
} Series;

static Series series_of(uint64_t seed) {
    Candles candles;
    Series series;
    Error err;
    assert_ok(synthetic_make(&candles, &(Synthetic){seed, CANDLES, 0.01, 0}, &err), err);
    memcpy(series.rows, candles.rows, sizeof series.rows);
    candles_free(&candles);
    return series;
}

static Task *open_text(const Buffer *csv, const char *settings, Error *err) {
    Buffer text = {0};
    Config config = {0};
    buffer_print(&text, "[env]\n%s\n", settings);
    assert_ok(config_parse(&config, text.data, text.size, "test.ini", err), *err);
    RondoFile file = {"data", "made.csv", csv->data, csv->size};
    Task *task = task_open(&trading_env, &config, &file, 1, err);
    config_free(&config);
    buffer_free(&text);
    return task;
}

static Task *open_rows(const Candle *rows, int count, const char *settings, Error *err) {
    Buffer csv = {0};
    buffer_print(&csv, "time,open,high,low,close,volume\n");
    for (const Candle *row = rows; row < rows + count; row++)
        buffer_print(&csv, "%lld,%.6f,%.6f,%.6f,%.6f,%.2f\n", (long long)row->time, row->open,
                     row->high, row->low, row->close, row->volume);
    Task *task = open_text(&csv, settings, err);
    buffer_free(&csv);
    return task;
}

static Task *open_series(const Series *series, const char *settings) {
    Error err;
    Task *task = open_rows(series->rows, CANDLES, settings, &err);
    assert_ok(task, err);
    return task;
}

// Settings that scale as `task` does, and keep all candles in the test span.
static Path whole_with_scaling_of(const Task *task) {
    Path settings;
    text_format(settings.text, sizeof settings.text, "window = 4\ntest = 1\nscaling = %s",
                config_get(&task->resolved, "env.scaling"));
    return settings;
}

// One environment, whose window is kept as an actor keeps it.
typedef struct {
    void *vector;
    float seen[OBSERVATION], reward, metrics[TRADING_METRICS];
    uint8_t status;
    RondoWhy why;
} Desk;

static RondoStep outputs_of(Desk *desk) {
    return (RondoStep){sizeof(RondoStep), {desk->seen}, &desk->status,
                       &desk->reward,     NULL,         desk->metrics};
}

static Desk desk_at(const Task *task, uint32_t purpose, uint64_t seed) {
    Desk desk = {0};
    RondoStep out = outputs_of(&desk);
    CHECK(trading_env.create(&desk.vector, task->handle, 1, purpose, &desk.why) == RONDO_OK);
    CHECK(trading_env.reset(desk.vector, RIG_ALL, &seed, &out, &desk.why) == RONDO_OK);
    return desk;
}

static int give(Desk *desk, int32_t order) {
    RondoStep out = outputs_of(desk);
    memmove(desk->seen, desk->seen + TRADING_FRAME, sizeof(float[OBSERVATION - TRADING_FRAME]));
    return trading_env.step(desk->vector, RIG_ALL, &order, &out, &desk->why);
}

static Trader trader_of(const Desk *desk) { return *trading_trader(desk->vector, 0); }

static int32_t random_order(uint64_t step) { return (int32_t)rng_below(rng_mix(step), 3); }

#define assert_cents(got, want) \
    assert_int_equal(llround(100 * (double)(got)), llround(100 * (want)))

TEST(the_account_agrees_with_a_hand_worked_one) {
    // With a fee of 0.2% and slippage of 1%.
    const struct {
        Order order;
        double open, close, worth, fees;
        float bought, sold, coin;
    } steps[] = {
        {ORDER_SELL, 80, 90, 1000.00, 0.00, 0, 0, 0},   // nothing to sell
        {ORDER_BUY, 100, 110, 1086.93, 2.00, 1, 0, 1},  // 998 / 101 = 9.881188 coins
        {ORDER_BUY, 105, 99, 978.24, 2.00, 0, 0, 1},    // no cash
        {ORDER_SELL, 120, 130, 1171.54, 4.35, 0, 1, 0}, // at 118.80: 1173.885 less 2.348
        {ORDER_HOLD, 70, 60, 1171.54, 4.35, 0, 0, 0},
        {ORDER_BUY, 50, 40, 926.09, 6.69, 1, 0, 1}, // (1171.537 - 2.343) / 50.50 = 23.152362 coins
        {ORDER_HOLD, 41, 44, 1018.70, 6.69, 0, 0, 1},
    };
    Series series = series_of(1);
    for (int i = 0; i < COUNT_OF(steps); i++) {
        Candle *row = &series.rows[VALIDATION_END + 1 + i];
        *row = (Candle){row->time, steps[i].open, 200, 10, steps[i].close, 1};
    }
    Task *task = open_series(&series, SPANS "fee = 0.002\nslippage = 0.01");
    Desk desk = desk_at(task, RONDO_TEST, 0);
    const float *newest = desk.seen + OBSERVATION - TRADING_FRAME;
    double rewards = 0;
    for (int i = 0; i < COUNT_OF(steps); i++) {
        assert_int_equal(give(&desk, steps[i].order), RONDO_OK);
        rewards += desk.reward;
        assert_cents(trader_of(&desk).account.worth, steps[i].worth);
        assert_cents(trader_of(&desk).account.fees, steps[i].fees);
        assert_cents(STARTING_WORTH * exp(rewards), steps[i].worth);
        assert_true(newest[SEEN_BOUGHT] == steps[i].bought && newest[SEEN_SOLD] == steps[i].sold);
        assert_true(newest[SEEN_COIN] == steps[i].coin && newest[SEEN_CASH] == 1 - steps[i].coin);
        assert_true((newest[SEEN_RETURN] > 0) == (desk.reward > 0));
    }
    while (desk.status == RONDO_ACTS) give(&desk, ORDER_HOLD);
    assert_int_equal(desk.status, RONDO_TRUNCATED);
    assert_cents(desk.metrics[METRIC_NET_WORTH], 23.152362 * series.rows[CANDLES - 1].close);
    assert_cents(desk.metrics[METRIC_FEES], 6.69);
    assert_true(desk.metrics[METRIC_TRADES] == 3);
    free(desk.vector);
    task_close(task);
}

TEST(closes_alone_fill_at_the_next_close) {
    Buffer csv = {0};
    buffer_print(&csv, "time,close\n");
    for (int i = 0; i < CANDLES; i++) buffer_print(&csv, "%d,%d\n", 1600000000 + 60 * i, 1 + i);
    Error err;
    Task *task = open_text(&csv, SPANS "slippage = 0", &err);
    assert_ok(task, err);
    assert_contains(task->spec.notes, "orders fill at the next close");
    Desk desk = desk_at(task, RONDO_TEST, 0);
    give(&desk, ORDER_BUY);
    assert_cents(trader_of(&desk).account.worth, 999.0);
    give(&desk, ORDER_SELL);
    assert_cents(trader_of(&desk).account.worth, 1000.21); // 999 x 452 / 451 x 0.999
    for (int i = 0; i < OBSERVATION; i++) assert_true(isfinite(desk.seen[i])); // with no volumes
    free(desk.vector);
    task_close(task);
    buffer_free(&csv);
}

TEST(indicators_match_the_ta_package) {
    Buffer text = {0};
    Error err;
    assert_ok(file_read(&text, SOURCE_DIR "/tests/data/indicators.txt", 1 << 20, &err), err);
    IndicatorState so_far = {0};
    int compared = 0;
    for (char *next = text.data; next[1];) {
        double line[12];
        for (int i = 0; i < COUNT_OF(line); i++) line[i] = strtod(next, &next);
        Indicators now =
            indicators_add(&so_far, &(Candle){0, line[0], line[1], line[2], line[3], 1});
        double ours[] = {now.mean_7,     now.mean_25,    now.mean_99, now.band_middle,
                         now.band_upper, now.band_lower, now.sar,     now.rsi};
        for (int i = 0; i < COUNT_OF(ours); i++) {
            if (line[4 + i] == 0) continue;
            assert_close(ours[i], line[4 + i], 1e-8);
            compared++;
        }
    }
    assert_int_equal(compared, 8 * 160 - 6 - 24 - 98 - 3 * 19 - 13);
    buffer_free(&text);
}

TEST(log_and_exp_match_the_c_library) {
    for (uint64_t i = 0; i < 2000; i++) {
        double x = ldexp(rng_uniform(rng_mix(i)) - 0.5, 10 - (int)(i % 30));
        assert_close(dmath_exp(x) / exp(x), 1, 3e-16);
        assert_close(dmath_log(exp(x)), log(exp(x)), 3e-16);
    }
}

TEST(features_are_standard_over_the_train_span) {
    Series series = series_of(2);
    series.rows[350].volume = 0;
    Task *task = open_series(&series, SPANS);
    const Market *market = task->handle;
    for (int i = FEATURE_CLOSE; i < MARKET_FEATURES; i++) { // these candles open at the last close
        double sum = 0, squares = 0, count = TRAIN_END + 1 - WARM_UP_CANDLES;
        for (int row = WARM_UP_CANDLES; row <= TRAIN_END; row++) {
            double value = (double)market->bars[row].features[i] / FEATURE_UNIT;
            sum += value;
            squares += value * value;
        }
        assert_close(sum / count, 0, 1e-3);
        assert_close(squares / count, 1, 1e-3);
    }
    task_close(task);
}

// Plays both alike, and returns the first row at which they see different things, or 0.
static uint32_t first_difference(const Task *task, const Task *other, uint32_t purpose) {
    Desk desks[] = {desk_at(task, purpose, 0), desk_at(other, purpose, 0)};
    uint32_t row = 0;
    for (uint64_t step = 0; !row; step++) {
        for (int i = 0; i < OBSERVATION; i++)
            if (desks[0].seen[i] != desks[1].seen[i]) row = trader_of(&desks[0]).row;
        if (desks[0].status != RONDO_ACTS) break;
        for (int i = 0; i < 2; i++) give(&desks[i], random_order(step));
    }
    for (int i = 0; i < 2; i++) free(desks[i].vector);
    return row;
}

static Task *open_changed_from(int row, const char *settings) {
    Series series = series_of(3), other = series_of(4);
    memcpy(series.rows + row, other.rows + row, (size_t)(CANDLES - row) * sizeof(Candle));
    return open_series(&series, settings);
}

TEST(later_candles_change_no_earlier_observation) {
    Task *fitted = open_changed_from(CANDLES, SPANS);
    Path given = whole_with_scaling_of(fitted);
    Task *whole = open_changed_from(CANDLES, given.text);
    for (int row = FIRST_ROW + 1; row < CANDLES; row += 4) {
        Task *changed = open_changed_from(row, given.text);
        assert_int_equal(first_difference(whole, changed, RONDO_TEST), row);
        task_close(changed);
    }
    for (int row = TRAIN_END + 1; row < CANDLES; row += 5) { // with the scaling fitted anew
        Task *changed = open_changed_from(row, SPANS);
        bool in_test = row > VALIDATION_END;
        assert_int_equal(first_difference(fitted, changed, RONDO_TRAINING), 0);
        assert_int_equal(first_difference(fitted, changed, RONDO_VALIDATION), in_test ? 0 : row);
        if (in_test) assert_int_equal(first_difference(fitted, changed, RONDO_TEST), row);
        task_close(changed);
    }
    task_close(whole);
    task_close(fitted);
}

// What `rondo predict` does with the fewest candles that it accepts, against an episode under way.
TEST(a_short_file_gives_the_observation_of_the_long_one) {
    Series series = series_of(5);
    Task *task = open_series(&series, SPANS);
    for (int in_coin = 0; in_coin < 2; in_coin++) {
        Desk desk = desk_at(task, RONDO_TEST, 0);
        for (int row = VALIDATION_END + 1; row < CANDLES; row++) {
            give(&desk, in_coin ? ORDER_BUY : ORDER_HOLD);
            if (row <= VALIDATION_END + WINDOW) continue; // the purchase is still in view
            Error err;
            Task *recent = open_rows(series.rows + row - FIRST_ROW, FIRST_ROW + 1,
                                     whole_with_scaling_of(task).text, &err);
            assert_ok(recent, err);
            float frames[OBSERVATION];
            trading_observe_window(frames, recent->handle, FIRST_ROW, in_coin);
            assert_memory_equal(frames, desk.seen, sizeof frames);
            task_close(recent);
        }
        free(desk.vector);
    }
    task_close(task);
}

TEST(episodes_keep_to_their_spans) {
    Series series = series_of(6);
    Task *task = open_series(&series, SPANS "episode = 45");
    const uint32_t edges[] = {FIRST_ROW, TRAIN_END, VALIDATION_END, CANDLES - 1};
    for (uint32_t purpose = 0; purpose < 3; purpose++) {
        uint32_t first = CANDLES, last = 0;
        for (uint64_t seed = 0; seed < 500; seed++) {
            Desk desk = desk_at(task, purpose, seed);
            Trader trader = trader_of(&desk);
            assert_int_equal(trader.last_row - trader.row, purpose == RONDO_TEST ? 50 : 45);
            first = MIN(first, trader.row);
            last = MAX(last, trader.last_row);
            free(desk.vector);
        }
        assert_int_equal(first, edges[purpose]);
        assert_int_equal(last, edges[purpose + 1]);
    }
    assert_contains(task->spec.notes, "env.data: 500 candles of 1h read, 0 rows dropped");
    assert_contains(task->spec.notes, "test: 50 candles, 2000-01-19 18:00:00 to 2000-01-21 19:00");
    task_close(task);
}

// Row 400 begins at 2000-01-17 16:00, and row 456 at 2000-01-20.
TEST(dates_set_the_spans_however_they_are_spelt) {
    Series series = series_of(6);
    const char *spellings[] = {"2000-01-20",   "20.01.2000",        "1/20/2000",
                               "Jan 20, 2000", "20 January 2000",   "20000120",
                               "948326400",    "2000-01-19T23:30Z", "2000-01-20 02:00+02:00"};
    for (int i = 0; i < COUNT_OF(spellings); i++) {
        Path settings;
        text_format(settings.text, sizeof settings.text,
                    "window = 4\nvalidation_from = 2000-01-17 16:00\ntest_from = %s\n"
                    "from = January 2000\nuntil = 2001",
                    spellings[i]);
        Task *task = open_series(&series, settings.text);
        const RowSpan wanted[] = {{FIRST_ROW, 399}, {399, 455}, {455, CANDLES - 1}};
        assert_memory_equal(((const Market *)task->handle)->spans, wanted, sizeof wanted);
        task_close(task);
    }
}

static void assert_same_start(const Task *task, const Task *other, size_t rows) {
    const Market *a = task->handle, *b = other->handle;
    assert_memory_equal(a->bars, b->bars, rows * sizeof(Bar));
    assert_memory_equal(a->spans, b->spans, 2 * sizeof(RowSpan));
    assert_string_equal(a->scaling_text.data, b->scaling_text.data);
}

TEST(candles_past_a_date_are_as_good_as_absent) {
    Series series = series_of(7);
    Error err;
    const char *dated = "window = 4\ntest_from = 2000-01-20";
    Task *all = open_series(&series, dated), *fewer = open_rows(series.rows, 457, dated, &err);
    assert_ok(fewer, err);
    assert_same_start(all, fewer, 457);

    Task *cut = open_rows(series.rows + 24, 456, SPANS, &err);
    assert_ok(cut, err);
    series.rows[490].high = 1e101;
    Task *bounded = open_series(&series, SPANS "from = 2000-01-02\nuntil = 2000-01-21");
    assert_same_start(cut, bounded, 456);
    assert_contains(bounded->spec.notes, "env.from and env.until leave out 44 rows");
    Task *made = open_with(&trading_env, SPANS "from = 2000-01-02\nuntil = 2000-01-21", &err);
    assert_ok(made, err);
    assert_contains(made->spec.notes, "test: 46 candles, 2000-01-19 02:00:00 to 2000-01-20 23:00");
    Task *tasks[] = {all, fewer, cut, bounded, made};
    for (int i = 0; i < COUNT_OF(tasks); i++) task_close(tasks[i]);
}

// The regression coefficient of each log return on the signal's forecast, and the share that the
// forecast explains.
static void regress(double *beta, double *explained, double pull) {
    Candles candles;
    Error err;
    assert_ok(synthetic_make(&candles, &(Synthetic){1, 100000, 0.01, pull}, &err), err);
    Signal signal = {.pull = 0.06};
    double xx = 0, xy = 0, yy = 0;
    for (const Candle *row = candles.rows + 1; row < candles.rows + candles.count; row++) {
        double x = signal_next(&signal, log(row[-1].close)), y = log(row->close / row[-1].close);
        xx += x * x;
        xy += x * y;
        yy += y * y;
    }
    *beta = xy / xx;
    *explained = xy * xy / (xx * yy);
    candles_free(&candles);
}

TEST(only_the_planted_market_can_be_foreseen) {
    double beta, explained;
    regress(&beta, &explained, 0.06);
    assert_close(beta, 1, 0.04);
    assert_close(explained, 0.018, 0.002);
    regress(&beta, &explained, 0);
    assert_close(beta, 0, 0.05);
}

// Plays an episode, and each step again from its saved state.
static Desk play_twice(const Task *task) {
    Desk desk = desk_at(task, RONDO_TRAINING, 1), other = desk_at(task, RONDO_TRAINING, 2);
    assert_int_equal(give(&desk, ORDER_KINDS), RONDO_FAILED);
    uint8_t pictures[2][60 * 40 * 3];
    for (uint64_t step = 0; desk.status == RONDO_ACTS; step++) {
        uint8_t saved[64];
        size_t bytes;
        assert_int_equal(trading_env.save(desk.vector, saved, &bytes, &desk.why), RONDO_OK);
        assert_int_equal(bytes, task->spec.state_bytes);
        assert_int_equal(trading_env.load(other.vector, saved, bytes, &other.why), RONDO_OK);
        give(&desk, random_order(step));
        give(&other, random_order(step));
        assert_true(desk.reward == other.reward && desk.status == other.status);
        if (step < 2) trading_env.draw(desk.vector, 0, &(RondoImage){60, 40, pictures[step]}, NULL);
    }
    assert_memory_equal(desk.metrics, other.metrics, sizeof desk.metrics);
    assert_memory_not_equal(pictures[0], pictures[1], sizeof pictures[0]);
    assert_int_equal(give(&desk, ORDER_HOLD), RONDO_FAILED);
    free(other.vector);
    return desk;
}

TEST(a_state_with_loans_is_restored) {
    Error err;
    Task *task = open_with(&trading_env, SPANS "candles = 500\npositions = -2, 0.5", &err);
    assert_ok(task, err);
    Desk desk = play_twice(task);
    assert_true(trader_of(&desk).account.interest > 0);
    free(desk.vector);
    task_close(task);
}

// An episode's first window is what an account that had held its coin would have seen.
TEST(a_first_window_follows_from_the_position_at_its_end) {
    Error err;
    Task *task = open_with(&trading_env,
                           SPANS "candles = 500\npositions = -2, 0.5, 3\nborrow_rate = 0", &err);
    assert_ok(task, err);
    for (int32_t action = 1; action <= 3; action++) {
        Desk desk = desk_at(task, RONDO_TEST, 0);
        for (int step = 0; step <= WINDOW; step++) give(&desk, step ? ORDER_HOLD : action);
        Trader trader = trader_of(&desk);
        float frames[OBSERVATION];
        trading_observe_window(frames, task->handle, trader.row, trader.account.position);
        for (int i = 0; i < OBSERVATION; i++) assert_true(fabsf(frames[i] - desk.seen[i]) < 1e-5f);
        assert_true(frames[SEEN_COIN] != frames[TRADING_FRAME + SEEN_COIN]);
        free(desk.vector);
    }
    task_close(task);
}

TEST(a_state_is_restored_and_a_damaged_one_refused) {
    Error err;
    Task *task = open_with(&trading_env, SPANS "candles = 500", &err);
    assert_ok(task, err);
    assert_contains(task->spec.notes, "no env.data: a synthetic market");
    Desk desk = play_twice(task);

    // As 0.1.0 saved it.
    const struct {
        double worth, log_return, fees;
        uint32_t trades, in_coin, row, last_row;
    } good = {1, 0, 0, 0, 1, 310, 320}, damaged[] = {{1, 0, 0, 0, 0, 0, 10},
                                                     {1, 0, 0, 0, 0, 390, 400},
                                                     {1, 0, 0, 0, 0, 320, 310},
                                                     {NAN, 0, 0, 0, 0, 310, 320},
                                                     {1, 0, 0, 0, 2, 310, 320}};
    assert_int_equal(trading_env.load(desk.vector, &good, sizeof good, &desk.why), RONDO_OK);
    assert_true(trader_of(&desk).account.position == 1);
    for (int i = 0; i < COUNT_OF(damaged); i++) {
        assert_int_equal(trading_env.load(desk.vector, &damaged[i], sizeof good, &desk.why),
                         RONDO_FAILED);
        assert_contains(desk.why.text, "damaged");
    }
    assert_int_equal(trading_env.load(desk.vector, damaged, 1, &desk.why), RONDO_FAILED);
    assert_contains(desk.why.text, "too short");
    free(desk.vector);
    task_close(task);
}

TEST(bad_settings_are_refused_by_name) {
    const char *cases[][2] = {
        {"candles = 500", "too short: of 500 candles"},
        {"candles = 1", "the train span needs"},
        {"candles = 900\nvalidation = 0", "the validation span needs"},
        {"candles = 900\ntest = 0.9", "leave nothing to train on"},
        {"candles = 900\ntest = 1", "it is for a trained policy"},
        {"candles = 900\nscaling = 0,1", "env.scaling must be auto"},
        {"candles = 900\ntest_from = soon", "env.test_from: \"soon\" is no date"},
        {"candles = 900\ntest_from = 2000-02-30", "is no date"},
        {"candles = 900\nuntil = 01/02/2000", "env.until: \"01/02/2000\" is ambiguous"},
        {"candles = 900\ntest_from = 2001", "env.test_from 0; the test span needs"},
        {"candles = 900\nvalidation_from = 1999", "the train span needs"},
        {"candles = 900\nvalidation_from = 2001", "must be before the test span"},
        {"candles = 900\nfrom = 2001", "the data runs from 2000-01-01"},
        {"from = 2001\nuntil = 2000", "must be before env.until"},
        {"positions = short,long", "not \"short\""},
        {"positions = 0,6", "numbers from -5 to 5"},
        {"positions = 1", "at least two"},
        {"positions = 0,1,0.97", "1 and 0.97, which are within 5%"},
        {"positions = 0,4\nmargin = 0.25", "4 would be liquidated at once"},
        {"positions = -1,1\nmargin = 0.001", "env.margin must be above"},
        {"position = 0.5", "cash or coin without env.positions"},
        {"positions = 0,0.5\nposition = -1", "a number from 0 to 1"},
        {"fee = 0.5", "env.fee"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Error err;
        assert_null(open_with(&trading_env, cases[i][0], &err));
        assert_int_equal(err.status, EXIT_BAD_INPUT);
        assert_contains(err.text, cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_account_agrees_with_a_hand_worked_one),
        cmocka_unit_test(closes_alone_fill_at_the_next_close),
        cmocka_unit_test(indicators_match_the_ta_package),
        cmocka_unit_test(log_and_exp_match_the_c_library),
        cmocka_unit_test(features_are_standard_over_the_train_span),
        cmocka_unit_test(later_candles_change_no_earlier_observation),
        cmocka_unit_test(a_short_file_gives_the_observation_of_the_long_one),
        cmocka_unit_test(episodes_keep_to_their_spans),
        cmocka_unit_test(dates_set_the_spans_however_they_are_spelt),
        cmocka_unit_test(candles_past_a_date_are_as_good_as_absent),
        cmocka_unit_test(only_the_planted_market_can_be_foreseen),
        cmocka_unit_test(a_state_with_loans_is_restored),
        cmocka_unit_test(a_first_window_follows_from_the_position_at_its_end),
        cmocka_unit_test(a_state_is_restored_and_a_damaged_one_refused),
        cmocka_unit_test(bad_settings_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
