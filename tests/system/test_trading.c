// Trading runs as a user makes them, on files of made-up candles.
#include <stdlib.h>

#include "actor/env/trading/synthetic.h"
#include "tests/support/process.h"
#include "tests/support/results.h"

// The test span is the last 300 rows.
enum { CANDLES = 2000, TEST_START = 1700 };
#define TRAIN                                                                                  \
    "rondo train trading env.window=1 env.episode=40 run.envs=4 run.rollout=16 algo.batch=64 " \
    "run.horizon=8192 run.steps=8192 eval.episodes=4 eval.every=25%% "

// The rows from `first` to `end`. Those from `changed` on have other prices.
static void write_candles(const char *name, int first, int end, int changed) {
    Candles candles;
    Error err;
    assert_ok(synthetic_make(&candles, &(Synthetic){1, CANDLES, 0.01, 0.3}, &err), err);
    Buffer csv = {0};
    buffer_print(&csv, "Date,Open,High,Low,Close,Volume\n");
    for (int i = first; i < end; i++) {
        Candle row = candles.rows[i];
        double factor = i >= changed ? 2 + i % 3 : 1;
        buffer_print(&csv, "%s,%.4f,%.4f,%.4f,%.4f,%.2f\n", candle_time_label(row.time).text,
                     factor * row.open, factor * row.high, factor * row.low, factor * row.close,
                     factor * row.volume);
    }
    assert_ok(file_write(scratch_path(name).text, csv.data, csv.size, &err), err);
    buffer_free(&csv);
    candles_free(&candles);
}

static int train_base(void **state) {
    (void)state;
    write_candles("all.csv", 0, CANDLES, CANDLES);
    const char *said = run_expecting(0, TRAIN "env.data=all.csv --run-dir base");
    assert_contains(said, "env.data: 2000 candles of 1h read, 0 rows dropped");
    assert_contains(said, "validation: 300 candles");
    return 0;
}

TEST(the_test_span_changes_no_weight) {
    write_candles("other.csv", 0, CANDLES, TEST_START);
    run_expecting(0, TRAIN "env.data=other.csv --run-dir other");
    assert_same_run("base", "other");
    assert_contains(run_expecting(2, TRAIN "env.data=other.csv --run-dir base"),
                    "the files of env.data differ");
    assert_true(eval_number("base", "mean_return") != eval_number("other", "mean_return"));

    write_candles("early.csv", 0, CANDLES, 1000);
    run_expecting(0, TRAIN "env.data=early.csv --run-dir early");
    assert_true(tensors_hash("base", "policy.safetensors") !=
                tensors_hash("early", "policy.safetensors"));
}

TEST(more_actors_a_resume_and_the_saved_config_give_the_same_tensors) {
    run_expecting(0, TRAIN "env.data=all.csv run.steps=4096 --actors 3 --run-dir halves");
    run_expecting(0, "rondo train --run-dir halves run.steps=8192");
    assert_same_tensors("base", "halves");
    assert_contains(run_expecting(0, "rondo train base/config.ini --run-dir again"),
                    "scaled as env.scaling gives");
    assert_same_tensors("base", "again");
}

TEST(the_report_agrees_with_the_episode_and_its_trades) {
    assert_contains(run_expecting(0, "rondo eval base"), "buy_and_hold");
    json_t *json = json_loads(run_expecting(0, "rondo eval base --json --trades t.csv"), 0, NULL);
    const json_t *strategies = json_object_get(json, "strategies");
    const json_t *policy = json_object_get(strategies, "policy");
    assert_close(number_in(policy, "log_return"), number_in(json, "mean_return"), 1e-6);
    assert_close(number_in(policy, "fees"), number_in(json, "mean_fees"), 1e-6);
    assert_close(strtod(run_expecting(0, "awk -F, '{s += $5} END {print s}' t.csv"), NULL),
                 number_in(policy, "fees"), 1e-5);
    assert_true(number_in(policy, "trades") > 5);
    assert_int_equal(json_object_size(strategies), 3); // no script knows a file's signal
    json_decref(json);
}

// A spreadsheet would run such a name as a formula. Neither CSV has a cell that could hold one.
TEST(no_name_or_symbol_reaches_a_csv) {
    write_candles("plain.csv", 0, CANDLES, CANDLES);
    run_expecting(0, "sed '1s/$/,Symbol,@SUM(1)/; 2,$s/$/,=1+1,<script>/' plain.csv >'=1+1.csv'");
    run_expecting(0, "cp -R base '<script>'");
    run_expecting(0, "rondo eval '<script>' 'env.data==1+1.csv' --trades fills.csv");
    assert_contains(run_expecting(0, "rondo data --csv '=1+1.csv' >clean.csv"), "=1+1");
    const char *files[][2] = {{"fills.csv", "time,side,price,quantity,fee,net_worth\n"},
                              {"clean.csv", "time,open,high,low,close,volume\n"}};
    for (int i = 0; i < COUNT_OF(files); i++) {
        run_expecting(0, "awk 'END {exit NR < 5}' %s", files[i][0]);
        assert_string_equal(
            run_expecting(0, "grep -Ev '^[0-9][-0-9: TZ]*(,buy|,sell)?(,[0-9][-+.e0-9]*)+$' %s",
                          files[i][0]),
            files[i][1]);
    }
}

// Each prediction sees only the latest candles, and must be the order that the test episode gave.
TEST(predictions_repeat_the_test_episode) {
    run_expecting(0, "rondo eval base --trades t.csv");
    Buffer trades = {0};
    Error err;
    assert_ok(file_read(&trades, scratch_path("t.csv").text, 1 << 20, &err), err);
    bool in_coin = false, just_traded = false;
    int compared[2] = {0};
    for (int row = TEST_START - 1; row < TEST_START + 60; row++) {
        bool trades_next =
            strstr(trades.data, candle_time_label(946684800 + 3600 * (row + 1)).text);
        if (!just_traded) {
            write_candles("new.csv", row - 300, row + 1, CANDLES);
            const char *said =
                run_expecting(0, "rondo predict base env.data=new.csv env.position=%s --json",
                              in_coin ? "coin" : "cash");
            assert_contains(said, !trades_next ? "\"hold\"" : in_coin ? "\"sell\"" : "\"buy\"");
            assert_contains(said, candle_time_label(946684800 + 3600 * row).text);
            compared[trades_next]++;
        }
        just_traded = trades_next;
        in_coin ^= trades_next;
    }
    assert_true(compared[0] > 2 && compared[1] > 2);
    buffer_free(&trades);
}

TEST(candles_of_another_interval_bring_a_warning) {
    run_expecting(0, "sh -c \"awk 'NR %% 2' all.csv >sparse.csv\"");
    assert_contains(run_expecting(0, "rondo predict base env.data=sparse.csv"),
                    "warning: the policy and its scaling are for candles of 1h");
    assert_null(strstr(run_expecting(0, "rondo predict base"), "warning"));
    assert_contains(run_expecting(0, "rondo eval base env.data=sparse.csv env.test=1"),
                    "test span: 699 candles");
}

TEST(mistakes_are_refused_by_name) {
    write_candles("short.csv", 0, 300, CANDLES);
    run_expecting(0, "rondo train snake run.steps=256 eval.episodes=0 --run-dir snake");
    const char *cases[][2] = {{"train trading env.data=short.csv", "the data is too short"},
                              {"predict base env.data=short.csv", "has 300 candles, and needs 301"},
                              {"predict base env.position=short", "env.position"},
                              {"predict base env.window=2", "changes what the policy sees"},
                              {"predict snake", "for trading policies"},
                              {"eval snake --trades t.csv", "--trades is for"},
                              {"eval base --trades short.csv", "other than fills"},
                              {"eval base --trades none/t.csv", "--trades: "}};
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_contains(run_expecting(2, "rondo %s", cases[i][0]), cases[i][1]);
    assert_contains(run_expecting(0, "rondo data short.csv"), "300 valid rows");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_test_span_changes_no_weight),
        cmocka_unit_test(more_actors_a_resume_and_the_saved_config_give_the_same_tensors),
        cmocka_unit_test(the_report_agrees_with_the_episode_and_its_trades),
        cmocka_unit_test(no_name_or_symbol_reaches_a_csv),
        cmocka_unit_test(predictions_repeat_the_test_episode),
        cmocka_unit_test(candles_of_another_interval_bring_a_warning),
        cmocka_unit_test(mistakes_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, train_base, NULL);
}
