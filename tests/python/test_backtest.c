// The trading account against backtest.py, on seeded random decisions and violent candles.
#include "actor/env/task.h"
#include "common/base/rng.h"
#include "tests/support/process.h"
#include "tools/envs/trading/trading_backtest.h"

enum { CANDLES = 1300, STEPS = 40, HOUR = 3600 };

static const struct {
    const char *data, *settings;
} CASES[] = {
    {"candles", "position = coin"},
    {"candles", "positions = 0,0.25,0.5,1\nfee = 0.01\nslippage = 0.003"},
    {"candles", "positions = -1,0,1\nborrow_rate = 2\nposition = -0.5"},
    {"candles", "positions = -5,-2,0,0.5,3,5\nborrow_rate = 5\nfee = 0.004\nslippage = 0.002"},
    {"candles", "positions = -2,2\nmargin = 0.4\nfee = 0\nslippage = 0"},
    {"closes", "positions = -3,-0.5,1,4\nborrow_rate = 3"},
};

static double noise(uint64_t *counter) {
    return rng_below(rng_mix(++*counter), 20001) / 10000.0 - 1;
}

static void write_scratch(const char *name, const char *ending, const Buffer *text) {
    char file[64];
    Error err;
    text_format(file, sizeof file, "%s.%s", name, ending);
    assert_ok(file_write(scratch_path(file).text, text->data, text->size, &err), err);
}

// Hourly, with a closure and a jump of the price before every twelfth, and now and then a spike.
static Buffer make_candles(bool closes_only) {
    Buffer csv = {0};
    buffer_print(&csv, closes_only ? "time,close\n" : "time,open,high,low,close\n");
    uint64_t counter = 0;
    double close = 100;
    for (long row = 0, time = 1700000000; row < CANDLES; row++) {
        time += row % 12 ? HOUR : 50 * HOUR;
        double open = close * exp(noise(&counter) * (row % 12 ? 0.002 : 0.3));
        close = open * exp(0.04 * noise(&counter));
        double high = fmax(open, close) * exp(0.3 * pow(noise(&counter), 20));
        double low = fmin(open, close) / exp(0.3 * pow(noise(&counter), 20));
        buffer_print(&csv, "%ld,", time);
        if (!closes_only) buffer_print(&csv, "%.17g,%.17g,%.17g,", open, high, low);
        buffer_print(&csv, "%.17g\n", close);
    }
    return csv;
}

// The environment plays the episode, and the back-test must repeat it.
static void play_episode(Buffer *steps, Buffer *fills, const Task *task, uint64_t seed) {
    const Market *market = task->handle;
    float frame[TRADING_FRAME], reward, metrics[TRADING_METRICS];
    uint8_t status, chosen = 1, orders[STEPS];
    RondoStep out = {sizeof out, {frame}, &status, &reward, NULL, metrics};
    RondoWhy why;
    void *vector;
    assert_int_equal(trading_env.create(&vector, market, 1, RONDO_TRAINING, &why), RONDO_OK);
    assert_int_equal(trading_env.reset(vector, &chosen, &seed, &out, &why), RONDO_OK);
    const Trader *trader = trading_trader(vector, 0);
    RowSpan span = {trader->row, trader->last_row};
    for (uint64_t step = 0; step < STEPS; step++) {
        uint32_t choices = task->spec.actions.choices[0];
        int32_t action = (int32_t)rng_below(rng_bits(seed, RNG_EXPLORE, 0, step), 2 * choices);
        if (action >= (int32_t)choices) action = ORDER_HOLD;
        orders[step] = (uint8_t)action;
        assert_int_equal(trading_env.step(vector, &chosen, &action, &out, &why), RONDO_OK);
        const Account *account = &trader->account;
        buffer_print(steps, "%d,%u,%d,%.17g,%.17g,%.17g,%.17g,%u,%.9g\n", (int)seed, trader->row,
                     action, account->worth, account->position, account->fees, account->interest,
                     account->trades, reward);
    }
    Backtest test = backtest_open(market);
    backtest_run(&test, market, span, orders, fills);
    assert_true(test.moments[STEPS - 1].worth == trader->account.worth);
    backtest_free(&test);
    trading_env.destroy(vector);
}

static void play_case(int index) {
    Buffer candles = make_candles(text_equal(CASES[index].data, "closes"));
    Buffer settings = {0}, steps = {0}, fills = {0};
    buffer_print(&settings, "[env]\nwindow = 1\nepisode = %d\n%s\n", STEPS, CASES[index].settings);
    Config config = {0};
    Error err;
    assert_ok(config_parse(&config, settings.data, settings.size, "test.ini", &err), err);
    RondoFile file = {"data", "made.csv", candles.data, candles.size};
    Task *task = task_open(&trading_env, &config, &file, 1, &err);
    assert_ok(task, err);

    buffer_print(&steps, "episode,row,action,worth,position,fees,interest,trades,reward\n");
    backtest_write_header(&fills, task->handle);
    for (uint64_t seed = 0; seed < 30; seed++) play_episode(&steps, &fills, task, seed);
    char name[] = {(char)('a' + index), 0};
    Buffer *texts[] = {&settings, &candles, &steps, &fills};
    const char *endings[] = {"ini", "candles.csv", "steps.csv", "fills.csv"};
    task_close(task);
    config_free(&config);
    for (int i = 0; i < COUNT_OF(texts); i++) {
        write_scratch(name, endings[i], texts[i]);
        buffer_free(texts[i]);
    }
}

TEST(every_position_agrees_with_a_pandas_backtest) {
    for (int i = 0; i < COUNT_OF(CASES); i++) play_case(i);
    printf("%s", run_expecting(0, "python3 '%s/tests/python/backtest.py' *.ini", SOURCE_DIR));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_position_agrees_with_a_pandas_backtest)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
