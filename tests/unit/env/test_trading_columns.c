// The file's own columns as inputs, and several symbols in one task.
#include "actor/env/trading/trading.h"
#include "tests/unit/env/rig.h"

// The train span ends with row 2999, and the test span begins with row 3480.
enum { ROWS = 4000, TRAIN_ROWS = 3000, TEST_ROW = 3480, AHEAD = 200 };
#define DATES "window = 1\nvalidation_from = 2000-05-05\ntest_from = 2000-05-25\n"

typedef double (*ColumnCell)(const Candle *now, int row);

static double noise(int row) { return rng_normal(rng_mix((uint64_t)row + 77)); }

// The rows from `first` to `end` of a random walk, with a column "x".
static void add_rows(Buffer *csv, uint64_t seed, int first, int end, ColumnCell cell,
                     const char *symbol) {
    Candles candles;
    Error err;
    assert_ok(synthetic_make(&candles, &(Synthetic){seed, ROWS + AHEAD, 0.01, 0}, &err), err);
    if (!csv->size) buffer_print(csv, "time,open,high,low,close,X%s\n", symbol ? ",symbol" : "");
    for (int i = first; i < end; i++) {
        const Candle *row = &candles.rows[i];
        buffer_print(csv, "%lld,%.5f,%.5f,%.5f,%.5f,%.9g%s%s\n", (long long)row->time, row->open,
                     row->high, row->low, row->close, cell(row, i), symbol ? "," : "",
                     symbol ? symbol : "");
    }
    candles_free(&candles);
}

static Task *open_files(const RondoFile *files, uint32_t count, const char *settings, Error *err) {
    Buffer text = {0};
    Config config = {0};
    buffer_print(&text, "[env]\n%s\n", settings);
    assert_ok(config_parse(&config, text.data, text.size, "test.ini", err), *err);
    Task *task = task_open(&trading_env, &config, files, count, err);
    config_free(&config);
    buffer_free(&text);
    return task;
}

// Frees the text.
static Task *open_csv(Buffer *csv, const char *settings, Error *err) {
    Task *task = open_files(&(RondoFile){"data", "a.csv", csv->data, csv->size}, 1, settings, err);
    buffer_free(csv);
    return task;
}

static Task *open_column(ColumnCell cell, const char *settings, Error *err) {
    Buffer csv = {0};
    add_rows(&csv, 1, 0, ROWS, cell, NULL);
    return open_csv(&csv, settings, err);
}

static double seen_at(const Task *task, int row) {
    float values[MARKET_FEATURES + 1];
    market_observe(values, task->handle, (size_t)row);
    return values[MARKET_FEATURES];
}

// Reading -----------------------------------------------------------------------------------------

static bool read_texts(Candles *candles, const char *first, const char *second,
                       CandleOptions options, Error *err) {
    const RondoFile files[] = {{"data", "a.csv", first, strlen(first)},
                               {"data", "b.csv", second, second ? strlen(second) : 0}};
    return candles_read(candles, files, second ? 2 : 1, &options, err);
}

TEST(cells_are_read_as_people_save_them) {
    const struct {
        const char *first, *second, *features, *columns;
    } cases[] = {
        {"date,close,RSI "
         "14,note,Up\n2024-01-13,5,,a,True\n2024-01-14,6,-1.5,b,False\n2024-01-15,7,1234.5,c,1\n",
         NULL, "rsi_14, UP", NULL},
        {"Date;up;Close;\"rsi(1,4)\"\n15.01.2024;yes;7;1.234,5\n14.01.2024;no;6;-150%\n13.01.2024;"
         "1;5;#DIV/0!\n",
         NULL, "RSI (1,4),up", NULL},
        {"[{\"date\":\"2024-01-13\",\"close\":5,\"b\":true},{\"date\":\"2024-01-14\",\"close\":6,"
         "\"b\":false,\"A\":-1.5},"
         "{\"date\":\"2024-01-15\",\"close\":7,\"b\":1,\"A\":1234.5}]",
         NULL, "a,B", NULL},
        // Each download's indicators begin with empty cells, which the other fills.
        {"date,close,a,b\n2024-01-14,6,NaN,0\n2024-01-15,7,1234.5,1\n",
         "b,a,close,date\n1,inf,5,2024-01-13\n,-1.5,6,2024-01-14\n", "a,b", NULL},
        {"Tag,Kurs,p,q\n2024-01-13,5,1,\n2024-01-14,6,0,-1.5\n2024-01-15,7,1,1234.5\n", NULL,
         "#4,up", "date,close,up"},
        {"date,symbol,close,volume,volume_z,close_up\n2024-01-13,A,5,1,1.7e308,1\n2024-01-14,A,6,1,"
         "-1.5,0\n2024-01-15,A,7,1,1234.5,1\n",
         NULL, "volume_z,close_up", NULL},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Candles candles;
        Error err;
        CandleOptions options = {.features = cases[i].features, .columns = cases[i].columns};
        assert_ok(read_texts(&candles, cases[i].first, cases[i].second, options, &err), err);
        assert_int_equal(candles.count, 3);
        assert_true(isnan(candles.extras[0]) && candles.rows[2].close == 7);
        assert_memory_equal(candles.extras + 1, ((double[]){1, -1.5, 0, 1234.5, 1}),
                            5 * sizeof(double));
        candles_free(&candles);
    }
}

TEST(columns_that_cannot_be_taken_are_refused_by_name) {
    const char *text = "date,close,rsi,regime,plot,plot\n2024-01-13,5,1,bull,1,2\n";
    const char *cases[][2] = {
        {"rsj",
         "a.csv:2: env.features: no column is named \"rsj\"; the unused ones are rsi, regime"},
        {"#7", "no column is named \"#7\""},
        {"regime", "\"regime\" holds \"bull\", which is no number"},
        {"plot", "several columns are named \"plot\""},
        {"rsi,rsi", "names \"rsi\" twice"},
        {"rsi", "b.csv:2: env.features: no column is named \"rsi\""}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Candles candles;
        Error err;
        assert_false(read_texts(&candles, text, "date,close\n2024-01-14,5\n",
                                (CandleOptions){.features = cases[i][0]}, &err));
        assert_int_equal(err.status, EXIT_BAD_INPUT);
        assert_contains(err.text, cases[i][1]);
    }
}

// Scaling -----------------------------------------------------------------------------------------

#define CELL(name, value)                            \
    static double name(const Candle *now, int row) { \
        (void)now, (void)row;                        \
        return value;                                \
    }

static double mean_close(const Candle *now, int row) {
    double sum = 0;
    for (int i = 0; i < 50 && row >= 50; i++) sum += now[-i].close;
    return row >= 50 ? sum / 50 : NAN;
}

static double running_sum(const Candle *now, int row) {
    static double sum;
    (void)now;
    return sum = row ? sum + noise(row) : 1000;
}

CELL(with_outliers, row % 100 == 0 ? 1e9 : 50 + 10 * noise(row))
CELL(rare_flag, row % 50 == 0 ? 1 : NAN)
CELL(regime, row / 700 % 2)
CELL(constant, row < TRAIN_ROWS ? 0.1 : row)
CELL(daily, row % 24 == 0 && row >= 480 ? noise(row) : NAN)
CELL(late, row < TRAIN_ROWS ? NAN : row)
CELL(past_return, row < 5 ? NAN : now->close / now[-5].close - 1)

TEST(each_column_gets_a_form_in_which_it_has_a_usual_size) {
    const struct {
        ColumnCell cell;
        ColumnForm form;
        double least, most; // the mean size of what the policy sees in the test span
    } cases[] = {{with_outliers, FORM_VALUE, 0.7, 1},  {mean_close, FORM_RATIO, 0.5, 1.2},
                 {running_sum, FORM_CHANGE, 0.7, 0.9}, {rare_flag, FORM_FLAG, 0.2, 0.4},
                 {regime, FORM_VALUE, 0.1, 0.1},       {past_return, FORM_VALUE, 0.6, 1},
                 {constant, FORM_VALUE, 0, 0}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Error err;
        Task *task = open_column(cases[i].cell, DATES "features = x", &err);
        assert_ok(task, err);
        assert_int_equal(((const Market *)task->handle)->scaling.columns[0].form, cases[i].form);
        double size = 0;
        for (int row = TEST_ROW; row < ROWS; row++)
            size += fabs(seen_at(task, row)) / (ROWS - TEST_ROW);
        assert_in_range(llround(100 * size), llround(100 * cases[i].least),
                        llround(100 * cases[i].most));
        task_close(task);
    }
}

TEST(an_empty_cell_repeats_the_past) {
    Error err;
    Task *task = open_column(daily, DATES "features = x", &err);
    assert_ok(task, err);
    ColumnScaling fitted = ((const Market *)task->handle)->scaling.columns[0];
    for (int row = 0; row < ROWS; row++)
        assert_close(seen_at(task, row),
                     row < 480 ? 0 : (noise(row - row % 24) - fitted.centre) / fitted.spread, 1e-3);
    assert_contains(task->spec.notes, "x is empty for 180 candles after the warm-up");
    assert_contains(task->spec.notes, "x repeats its last value in 3373 empty cells, the newest");
    task_close(task);
    assert_null(open_column(late, DATES "features = x", &err));
    assert_contains(err.text, "\"x\" is empty all through the train span");
}

TEST(a_given_scaling_belongs_to_its_columns) {
    Error err;
    Task *task = open_column(mean_close, DATES "features = x", &err);
    assert_ok(task, err);
    const char *scaling = config_get(&task->resolved, "env.scaling");
    Path settings;
    text_format(settings.text, sizeof settings.text,
                "window = 1\ntest = 1\nfeatures = X\nscaling = %s", scaling);
    Buffer csv = {0};
    add_rows(&csv, 1, ROWS - 301, ROWS, mean_close, NULL);
    Task *recent = open_csv(&csv, settings.text, &err);
    assert_ok(recent, err);
    assert_true(seen_at(recent, 300) == seen_at(task, ROWS - 1) && seen_at(recent, 300) != 0);
    task_close(recent);

    text_format(settings.text, sizeof settings.text, "test = 1\nfeatures = low\nscaling = %s",
                scaling);
    assert_null(open_column(mean_close, settings.text, &err));
    assert_contains(err.text, "were made for, in their order: x");
    text_format(settings.text, sizeof settings.text, "features = low\nscaling = %s", scaling);
    recent = open_column(mean_close, settings.text, &err);
    assert_ok(recent, err);
    assert_contains(recent->spec.notes, "fitted anew: the given one was for other env.features");
    task_close(recent);
    task_close(task);
}

// Leaks -------------------------------------------------------------------------------------------

CELL(next_return, now[1].close / now->close - 1)
CELL(next_close, now[1].close)
CELL(standard_next_close, (now[1].close - 100) / 20)
CELL(next_high, now[1].high)
CELL(third_low, now[3].low)
CELL(highest, MAX(MAX(now[1].high, now[2].high), MAX(now[3].high, now[4].high)))
CELL(long_return, -100 * log(now[100].close / now->close))
CELL(third_return, now[3].close / now[2].close)
CELL(up, now[1].close > now->close)
CELL(far_up, now[6].close > 1.03 * now->close)
CELL(sparse_leak, row % 10 ? NAN : next_return(now, row))
CELL(blurred_leak, next_return(now, row) + 0.0025 * noise(row)) // a correlation of 0.97
CELL(strong_signal, next_return(now, row) + 0.005 * noise(row)) // 0.89
CELL(often_right, strong_signal(now, row) > 0)
CELL(leaks_later, row < TRAIN_ROWS ? noise(row) : next_return(now, row))
CELL(this_close, now->close)
CELL(centred_mean, mean_close(now + 24, row))
CELL(shifted_mean, mean_close(now + 1, row))
CELL(short_centred_mean, row ? (now[-1].close + now->close + now[1].close - 300) / 20 : NAN)
CELL(over_centred_mean, now->close / centred_mean(now, row))
CELL(signal_and_past, strong_signal(now, row) + 3 * past_return(now, row))

TEST(a_column_that_tells_of_later_candles_is_refused) {
    const struct {
        ColumnCell cell;
        const char *said; // NULL if it is taken
    } cases[] = {{next_return, "1.00 with the next candle's close or return"},
                 {next_close, "the next candle's close"},
                 {standard_next_close, "the next candle's close"},
                 {next_high, "the next candle's high"},
                 {third_low, "the low of the candle 3 later"},
                 {highest, "the high over the next 4 candles"},
                 {long_return, "the return over the next"},
                 {third_return, "the return of the candle 3 later"},
                 {up, "the next candle's"},
                 {far_up, "the return over the next 6 candles"},
                 {sparse_leak, "the next candle's"},
                 {blurred_leak, "0.97 with"},
                 {centred_mean, "given the past returns"},
                 {shifted_mean, "given the past returns"},
                 {short_centred_mean, "given the past returns"},
                 {over_centred_mean, "given the past returns"},
                 {signal_and_past, NULL},
                 {strong_signal, NULL},
                 {often_right, NULL},
                 {leaks_later, NULL},
                 {this_close, NULL}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Error err;
        Task *task = open_column(cases[i].cell, DATES "features = x", &err);
        if (cases[i].said) {
            assert_null(task);
            assert_contains(err.text, "\"x\" leaks the future");
            assert_contains(err.text, cases[i].said);
        } else {
            assert_ok(task, err);
            task_close(task);
        }
    }
}

// Symbols -----------------------------------------------------------------------------------------

static int64_t time_at(const Market *market, uint32_t row) { return bar_time(&market->bars[row]); }

TEST(a_new_run_refuses_a_symbol_that_the_data_does_not_name) {
    Buffer text = {0}, settings = {0};
    add_rows(&text, 1, 0, ROWS, past_return, NULL);
    RondoFile file = {"data", "AAPL.csv", text.data, text.size};
    Error err;
    assert_null(open_files(&file, 1, "symbol = MSFT", &err));
    assert_contains(err.text, "says that the data is of MSFT");
    Task *trained = open_files(&file, 1, "symbol = aapl", &err);
    assert_ok(trained, err);
    buffer_print(&settings, "symbol = aapl\nscaling = %s",
                 ((const Market *)trained->handle)->scaling_text.data);
    file.name = "latest.csv";
    Task *later = open_files(&file, 1, settings.data, &err);
    assert_ok(later, err);
    task_close(later);
    task_close(trained);
    buffer_free(&settings);
    buffer_free(&text);
}

TEST(symbols_are_cut_at_the_same_times_from_files_or_a_column) {
    Buffer joined = {0}, texts[3] = {0};
    const char *names[] = {"eth-usd.csv", "BTC_2000.csv", "BTC_2001.csv"},
               *symbols[] = {"ETH/USD", "btc", "BTC"};
    const int edges[][2] = {{1500, ROWS}, {0, 2000}, {1990, 3900}};
    RondoFile files[3];
    for (int i = 0; i < 3; i++) {
        add_rows(&joined, 1 + !i, edges[i][0], edges[i][1], past_return, symbols[i]);
        add_rows(&texts[i], 1 + !i, edges[i][0], edges[i][1], past_return, NULL);
        files[i] = (RondoFile){"data", names[i], texts[i].data, texts[i].size};
    }
    Error err;
    assert_null(open_files(files, 3, "", &err));
    assert_contains(err.text, "env.symbol=all");
    assert_null(open_files(files, 3, "symbol = BTC,XRP", &err));
    assert_contains(err.text, "no row is of XRP");
    Task *one = open_files(files, 3, "symbol = btc", &err);
    assert_ok(one, err);
    assert_contains(one->spec.notes, "env.data: 3900 candles");
    task_close(one);
    Task *task = open_files(files, 3, "symbol = all\nfeatures = x", &err);
    assert_ok(task, err);
    Task *listed = open_csv(&joined, "symbol = btc, ETH-USD\nfeatures = x", &err);
    assert_ok(listed, err);
    assert_string_equal(config_get(&task->resolved, "env.scaling"),
                        config_get(&listed->resolved, "env.scaling"));

    assert_int_equal(market_count(task->handle), 2);
    const Market *btc = market_at(task->handle, 0), *eth = market_at(task->handle, 1);
    assert_string_equal(eth->symbol, "ETHUSD");
    assert_int_equal(btc->candles.count, 3900);
    for (int purpose = RONDO_TRAINING; purpose < RONDO_TEST; purpose++)
        assert_int_equal(time_at(btc, btc->spans[purpose].last),
                         time_at(eth, eth->spans[purpose].last));
    assert_int_equal(btc->spans[RONDO_TEST].last - btc->spans[RONDO_TEST].first,
                     430); // 15% of 6,400
    assert_int_equal(eth->spans[RONDO_TEST].last - eth->spans[RONDO_TEST].first, 530);
    for (int i = 0; i < 3; i++) buffer_free(&texts[i]);
    task_close(task);
    task_close(listed);
}

TEST(nothing_after_the_train_span_changes_what_comes_before) {
    Task *tasks[2];
    for (int changed = 0; changed < 2; changed++) {
        Buffer csv = {0};
        for (uint64_t seed = 1; seed <= 2; seed++) {
            const char *symbol = seed == 1 ? "A" : "B";
            add_rows(&csv, seed, 0, TRAIN_ROWS, daily, symbol);
            add_rows(&csv, changed ? seed + 5 : seed, TRAIN_ROWS, ROWS - 400 * changed,
                     changed ? next_close : daily, symbol);
        }
        if (changed) add_rows(&csv, 9, TRAIN_ROWS, ROWS, running_sum, "C");
        Error err;
        tasks[changed] = open_csv(&csv, DATES "symbol = all\nfeatures = x", &err);
        assert_ok(tasks[changed], err);
    }
    for (uint32_t i = 0; i < 2; i++) {
        const Market *a = market_at(tasks[0]->handle, i), *b = market_at(tasks[1]->handle, i);
        assert_memory_equal(a->bars, b->bars, TRAIN_ROWS * sizeof(Bar));
        assert_memory_equal(a->extras, b->extras, TRAIN_ROWS * sizeof(int16_t));
        assert_int_not_equal(a->extras[TRAIN_ROWS], b->extras[TRAIN_ROWS]);
    }
    assert_contains(tasks[1]->spec.notes, "train: no candles");
    for (int i = 0; i < 2; i++) task_close(tasks[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cells_are_read_as_people_save_them),
        cmocka_unit_test(columns_that_cannot_be_taken_are_refused_by_name),
        cmocka_unit_test(each_column_gets_a_form_in_which_it_has_a_usual_size),
        cmocka_unit_test(an_empty_cell_repeats_the_past),
        cmocka_unit_test(a_given_scaling_belongs_to_its_columns),
        cmocka_unit_test(a_column_that_tells_of_later_candles_is_refused),
        cmocka_unit_test(a_new_run_refuses_a_symbol_that_the_data_does_not_name),
        cmocka_unit_test(symbols_are_cut_at_the_same_times_from_files_or_a_column),
        cmocka_unit_test(nothing_after_the_train_span_changes_what_comes_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
