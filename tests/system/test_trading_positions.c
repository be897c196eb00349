// Trading with shorts, fractions and leverage, and on several symbols, as a user does it.
#include <stdlib.h>

#include "actor/env/trading/synthetic.h"
#include "tests/support/process.h"
#include "tests/support/results.h"

enum { CANDLES = 2000, TEST_START = 1700 };
#define TRAIN                                                                                  \
    "rondo train trading env.window=1 env.episode=40 run.envs=4 run.rollout=16 algo.batch=64 " \
    "run.horizon=8192 run.steps=8192 eval.episodes=4 eval.every=25%% "                         \
    "env.positions=-1,0,0.5,2 env.borrow_rate=0.5 "

static Candles candles;

static void write_candles(const char *name, int first, int end) {
    Buffer csv = {0};
    Error err;
    buffer_print(&csv, "Date,Open,High,Low,Close,Volume\n");
    for (const Candle *row = candles.rows + first; row < candles.rows + end; row++)
        buffer_print(&csv, "%s,%.4f,%.4f,%.4f,%.4f,%.2f\n", candle_time_label(row->time).text,
                     row->open, row->high, row->low, row->close, row->volume);
    assert_ok(file_write(scratch_path(name).text, csv.data, csv.size, &err), err);
    buffer_free(&csv);
}

static int train_base(void **state) {
    (void)state;
    Error err;
    assert_ok(synthetic_make(&candles, &(Synthetic){1, CANDLES, 0.01, 0.3}, &err), err);
    write_candles("all.csv", 0, CANDLES);
    run_expecting(0, TRAIN "env.data=all.csv --run-dir base");
    return 0;
}

static int free_candles(void **state) {
    (void)state;
    candles_free(&candles);
    return 0;
}

static json_t *json_from(const char *command) {
    json_t *json = json_loads(run_expecting(0, "%s --json", command), 0, NULL);
    assert_non_null(json);
    return json;
}

static double result_in(const json_t *json, const char *strategy, const char *key) {
    return number_in(json_object_get(json_object_get(json, "strategies"), strategy), key);
}

TEST(a_resume_gives_the_same_tensors) {
    run_expecting(0, TRAIN "env.data=all.csv run.steps=4096 --actors 2 --run-dir halves");
    run_expecting(0, "rondo train --run-dir halves run.steps=8192");
    assert_same_tensors("base", "halves");
}

TEST(the_report_agrees_with_the_episode_and_buying_and_holding_borrows_nothing) {
    json_t *json = json_from("rondo eval base");
    assert_close(result_in(json, "policy", "log_return"), number_in(json, "mean_return"), 1e-6);
    assert_true(result_in(json, "policy", "interest") > 0);
    assert_true(result_in(json, "buy_and_hold", "interest") == 0);
    double bought = 999 / (candles.rows[TEST_START].open * 1.0002);
    assert_close(result_in(json, "buy_and_hold", "net_worth"),
                 bought * candles.rows[CANDLES - 1].close, 1e-5);
    json_decref(json);
}

TEST(the_order_and_spelling_of_the_settings_change_nothing) {
    assert_true(eval_number("base env.positions='[2, -1, .5, 0]' env.position=Cash",
                            "mean_return") == eval_number("base", "mean_return"));
}

// The position at the close of `row`, if a fill of that candle is in the list, or else NaN.
static double filled_position(const char *fills, int row) {
    const char *at = strstr(fills, candle_time_label(candles.rows[row].time).text);
    for (int column = 0; at && column < 6; column++) at = strchr(at, ',') + 1;
    return at ? strtod(at, NULL) : NAN;
}

static double drifted(double position, double ratio) {
    return position * ratio / (1 - position + position * ratio);
}

TEST(predictions_repeat_the_test_episode) {
    run_expecting(0, "rondo eval base env.borrow_rate=0 --trades t.csv");
    Buffer fills = {0};
    Error err;
    assert_ok(file_read(&fills, scratch_path("t.csv").text, 1 << 20, &err), err);
    double position = 0;
    int trades = 0, holds = 0;
    for (int row = TEST_START - 1; row < TEST_START + 60; row++) {
        const Candle *next = &candles.rows[row + 1];
        double filled = filled_position(fills.data, row + 1);
        if (isnan(filled_position(fills.data, row))) {
            write_candles("new.csv", row - 300, row + 1);
            char command[128];
            text_format(command, sizeof command,
                        "rondo predict base env.data=new.csv env.position=%.9g", position);
            json_t *json = json_from(command);
            double target = number_in(json, "target");
            const char *side = isnan(filled) ? "hold" : target > position ? "buy" : "sell";
            assert_string_equal(json_string_value(json_object_get(json, "action")), side);
            if (!isnan(filled))
                assert_close(drifted(target, next->close / next->open), filled, 1e-3);
            *(isnan(filled) ? &holds : &trades) += 1;
            json_decref(json);
        }
        position = isnan(filled) ? drifted(position, next->close / next[-1].close) : filled;
    }
    assert_true(trades > 2 && holds > 2);
    buffer_free(&fills);
}

TEST(without_a_position_each_gets_its_answer) {
    json_t *json = json_from("rondo predict base env.data=all.csv");
    const json_t *targets = json_object_get(json, "targets");
    assert_int_equal(json_object_size(targets), 4);
    json_t *one = json_from("rondo predict base env.data=all.csv env.position=-1");
    assert_true(number_in(one, "target") == number_in(targets, "-1"));
    json_decref(one);
    json_decref(json);
}

TEST(an_export_names_the_position_of_each_action) {
    run_expecting(0, "rondo export base --c trader.c");
    assert_contains(run_expecting(0, "grep -h 'action [0-9]' trader.*"), "action 2: position 0.5");
}

// The second symbol has the prices upside down. The third ends before the test span.
static void write_symbols(const char *name) {
    Buffer csv = {0};
    Error err;
    buffer_print(&csv, "Date,Symbol,Open,High,Low,Close\n");
    for (int i = 0; i < CANDLES; i++) {
        const Candle *row = &candles.rows[i];
        Label time = candle_time_label(row->time);
        const char *format = "%s,%s,%.8g,%.8g,%.8g,%.8g\n";
        buffer_print(&csv, format, time.text, "UP", row->open, row->high, row->low, row->close);
        buffer_print(&csv, format, time.text, "DOWN", 1 / row->open, 1 / row->low, 1 / row->high,
                     1 / row->close);
        if (i < 1000)
            buffer_print(&csv, format, time.text, "GONE", row->open, row->high, row->low,
                         row->close);
    }
    assert_ok(file_write(scratch_path(name).text, csv.data, csv.size, &err), err);
    buffer_free(&csv);
}

TEST(each_symbol_is_reported_as_if_alone_and_the_whole_is_their_mean) {
    write_symbols("three.csv");
    run_expecting(
        0, TRAIN
        "env.data=three.csv env.symbol=all env.test_from=952804800 run.steps=4096 --run-dir three");
    run_expecting(0, "rondo train --run-dir three run.steps=8192");
    run_expecting(0, TRAIN
                  "env.data=three.csv env.symbol=all env.test_from=952804800 --run-dir at-once");
    assert_same_tensors("three", "at-once");

    assert_contains(run_expecting(2, "rondo eval three --episodes 1"), "any of the 2 symbols");
    assert_contains(run_expecting(2, "rondo record three -o last.png --episode 2"), "at most 1");
    assert_contains(run_expecting(2, "rondo record three -o last.png --seed 2"), "--seed has no");
    json_t *whole = json_from("rondo eval three --trades t.csv --table rows.csv"), *one;
    assert_contains(json_string_value(json_object_get(whole, "notes")),
                    "GONE has no candles to test on");
    assert_int_equal(json_array_size(json_object_get(whole, "symbols")), 2);
    double worth = 0, trades = 0, log_return = 0;
    size_t i;
    json_array_foreach(json_object_get(whole, "symbols"), i, one) {
        char command[128];
        text_format(command, sizeof command, "rondo eval three env.symbol=%s",
                    json_string_value(json_object_get(one, "symbol")));
        json_t *alone = json_from(command);
        assert_true(result_in(one, "policy", "net_worth") ==
                    result_in(alone, "policy", "net_worth"));
        assert_true(result_in(one, "policy", "trades") > 2);
        char score[64];
        text_format(score, sizeof score, "policy %+.1f%%  buy and hold %+.1f%%",
                    100 * result_in(one, "policy", "return"),
                    100 * result_in(one, "buy_and_hold", "return"));
        assert_contains(
            run_expecting(0, "rondo record three -o last.png --size 16 --episode %zu", i), score);
        worth += result_in(one, "policy", "net_worth") / 2;
        log_return += result_in(one, "policy", "log_return") / 2;
        trades += result_in(one, "policy", "trades");
        json_decref(alone);
    }
    assert_close(result_in(whole, "policy", "net_worth"), worth, 1e-12);
    assert_close(result_in(whole, "policy", "return"), worth / 1000 - 1, 1e-9);
    assert_close(number_in(whole, "mean_return"), log_return, 1e-6);
    assert_true(strtod(run_expecting(0, "grep -Ec ',\"(UP|DOWN)\"$' t.csv"), NULL) == trades);
    assert_string_equal(run_expecting(0, "cut -d, -f5,10 rows.csv"),
                        "length,symbol\n300,\"DOWN\"\n300,\"UP\"\n");
    json_decref(whole);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_resume_gives_the_same_tensors),
        cmocka_unit_test(the_report_agrees_with_the_episode_and_buying_and_holding_borrows_nothing),
        cmocka_unit_test(the_order_and_spelling_of_the_settings_change_nothing),
        cmocka_unit_test(predictions_repeat_the_test_episode),
        cmocka_unit_test(without_a_position_each_gets_its_answer),
        cmocka_unit_test(an_export_names_the_position_of_each_action),
        cmocka_unit_test(each_symbol_is_reported_as_if_alone_and_the_whole_is_their_mean),
    };
    return cmocka_run_group_tests(tests, train_base, free_candles);
}
