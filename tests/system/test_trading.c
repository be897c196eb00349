// Trading runs as a user makes them, on files of made-up candles.
#include <stdlib.h>
#include <time.h>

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
                    "the files of env.data differ from those that the run began with; to change "
                    "that, start a new run, from this one's policy with run.init");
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
    double length = eval_number("base --episodes 1", "mean_length");
    assert_contains(run_expecting(0, "rondo eval base --episodes 200 --max-steps %.0f", length),
                    "--episodes asks for 200, but there is only one");
    run_expecting(2, "rondo eval base --max-steps %.0f", length - 1);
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

TEST(a_recurrent_policy_predicts_the_orders_of_an_evaluation_of_the_file) {
    enum { FIRST = 1000, PLAYED = FIRST + 302, END = PLAYED + 40 };
    run_expecting(0, TRAIN "env.data=all.csv net.recurrent='gru 8' env.window=3 run.steps=4096 "
                           "env.fee=0 env.slippage=0 --run-dir recurrent");
    write_candles("part.csv", FIRST, END + 1, CANDLES);
    run_expecting(0, "rondo eval recurrent env.data=part.csv env.test=1 env.in_sample=true "
                     "--trades part-trades.csv");
    Buffer trades = {0};
    Error err;
    assert_ok(file_read(&trades, scratch_path("part-trades.csv").text, 1 << 20, &err), err);
    bool in_coin = false;
    int count = 0;
    for (int row = PLAYED; row < END; row++) {
        bool trades_next =
            strstr(trades.data, candle_time_label(946684800 + 3600 * (row + 1)).text);
        write_candles("new.csv", FIRST, row + 1, CANDLES);
        const char *said =
            run_expecting(0, "rondo predict recurrent env.data=new.csv env.position=%s --json",
                          in_coin ? "coin" : "cash");
        assert_contains(said, !trades_next ? "\"hold\"" : in_coin ? "\"sell\"" : "\"buy\"");
        assert_contains(said, in_coin ? "left it in coin" : "left it in cash");
        count += trades_next;
        in_coin ^= trades_next;
    }
    assert_true(count >= 2);
    buffer_free(&trades);
}

TEST(candles_of_another_interval_are_noted_or_refused) {
    run_expecting(0, "sh -c \"awk 'NR %% 2' all.csv >sparse.csv\"");
    assert_contains(run_expecting(2, "rondo predict base env.data=sparse.csv"),
                    "is for candles of 1h, and these are of 2h");
    run_expecting(0, "rondo predict base env.data=sparse.csv env.interval=7200");
    const char *said = run_expecting(0, "rondo eval base env.data=sparse.csv env.test=1");
    assert_contains(said, "warning: the policy and its scaling are for candles of 1h");
    assert_contains(said, "test span: 150 candles");
}

// What a policy has seen --------------------------------------------------------------------------

static json_t *answer(const char *command, const char *arguments) {
    const char *said = run_expecting(0, "rondo %s %s --json 2>/dev/null", command, arguments);
    json_t *json = json_loads(said, 0, NULL);
    if (!json) fail_msg("not JSON: %s", said);
    return json;
}

static const char *text_in(const json_t *json, const char *key) {
    const char *text = json_string_value(json_object_get(json, key));
    return text ? text : "null";
}

static Label time_of(int row) { return candle_time_label(946684800 + (int64_t)3600 * row); }

// That `rondo eval` plays the rows from `first` to `end`, and calls them `sample`.
static void assert_scores(const char *arguments, const char *sample, int first, int end) {
    json_t *json = answer("eval", arguments);
    assert_string_equal(text_in(json, "sample"), sample);
    assert_string_equal(text_in(json, "test_from"), time_of(first).text);
    assert_string_equal(text_in(json, "test_to"), time_of(end - 1).text);
    assert_close(number_in(json, "mean_length"), end - first, 0);
    json_decref(json);
}

TEST(only_unseen_candles_are_scored_as_a_test) {
    assert_scores("base", "test", TEST_START, CANDLES);
    write_candles("trimmed.csv", 0, 1800, CANDLES);
    write_candles("symbol.csv", 0, CANDLES, 0);
    run_expecting(0, "cp base/best.safetensors copied.safetensors");
    assert_scores("base env.data=trimmed.csv --trades later.csv", "test", TEST_START, 1800);
    run_expecting(0, "awk -F, 'NR > 1 && $1 < \"%s\" {bad = 1} END {exit bad || NR < 3}' later.csv",
                  time_of(TEST_START).text);
    assert_scores("copied.safetensors env.test=0.5", "test", TEST_START, CANDLES);
    assert_scores("base env.data=symbol.csv env.test=1", "test", TEST_START, CANDLES);
    assert_scores("base env.test=1 env.seen= env.seen_before=", "test", TEST_START, CANDLES);
    assert_scores("base env.test=0.5 env.in_sample=true", "in_sample", 1000, CANDLES);
    assert_null(strstr(run_expecting(0, "rondo eval base env.test=0.5 env.in_sample=1"), "test "));

    write_candles("seen.csv", 0, TEST_START, CANDLES);
    assert_contains(run_expecting(2, "rondo eval base env.data=seen.csv"), "already seen");
    assert_contains(run_expecting(2, "rondo record base env.data=seen.csv -o seen.png"),
                    "already seen");
    assert_contains(run_expecting(0, "rondo record base env.data=trimmed.csv -o later.png"),
                    "100 steps");
}

TEST(what_was_seen_passes_down_a_chain_of_runs) {
    write_candles("middle.csv", 0, 1600, CANDLES); // validates on rows 1120 to 1359
    write_candles("most.csv", 0, 1800, CANDLES);   // on 1260 to 1529; `base` trained to 1399
    const char *said = run_expecting(0, TRAIN "env.data=middle.csv run.init=base --run-dir child");
    assert_contains(said, "validation is in-sample");
    assert_contains(run_expecting(2, "rondo eval child"), "already seen");
    assert_contains(run_expecting(0, "rondo report child -o child.html"), "already seen");

    run_expecting(0, "mv child/best.safetensors parent.safetensors");
    const char *grandchild = "env.data=most.csv run.init=parent.safetensors --run-dir grandchild";
    assert_contains(run_expecting(0, TRAIN "%s run.steps=4096", grandchild),
                    "validation: 130 candles");
    assert_scores("grandchild", "test", TEST_START, 1800);
    run_expecting(0, "rm parent.safetensors");
    run_expecting(0, TRAIN "%s run.steps=6144", grandchild);
    run_expecting(0, "rondo train --run-dir grandchild run.steps=8192");
    assert_scores("grandchild --latest", "test", TEST_START, 1800);

    // New weights owe nothing to a config's, and get a scaling that has not seen their test.
    assert_contains(run_expecting(0, "rondo train grandchild/config.ini run.init= run.steps=1 "
                                     "--run-dir fresh"),
                    "env.scaling is fitted anew");
    assert_scores("fresh", "test", 1530, 1800);
}

TEST(earlier_candles_and_other_markets_are_unseen) {
    write_candles("late.csv", 1000, CANDLES, CANDLES);
    write_candles("before.csv", 0, 1200, CANDLES);
    run_expecting(0, TRAIN "env.data=late.csv run.steps=1 --run-dir late");
    assert_scores("late env.data=before.csv env.test=1", "test", 301, 1000);
    assert_scores("late env.data= env.candles=2000 env.test=1", "test", 301, CANDLES);
}

#define STORED "'" SOURCE_DIR "/tests/compatibility/releases/0.1.0/runs/ppo-trading'"

// That run has 3000 synthetic candles, of which it kept 450 for its test.
TEST(a_policy_of_the_first_release_has_seen_what_its_run_says) {
    run_expecting(0, "sh -c 'cp -R \"$0\" old && cp -R old heir && chmod -R u+w old heir' " STORED);
    assert_scores("old env.test=0.5", "test", 2550, 3000);
    assert_scores("old env.test=0.5 env.market_seed=2", "test", 1500, 3000);
    run_expecting(0, "cp old/best.safetensors base/stray.safetensors");
    assert_scores("base/stray.safetensors env.test=0.5", "unknown", 1500, 3000);

    const char *start = "rondo train old/config.ini run.steps=1 env.candles=4000";
    run_expecting(0, "%s run.init=old --run-dir new", start);
    run_expecting(0, "%s run.init=base/stray.safetensors --run-dir unsure", start);
    assert_scores("new", "test", 3400, 4000);
    run_expecting(0, "sh -c 'grep -v -e ^scaling -e ^interval old/config.ini >bare.ini'");
    run_expecting(0,
                  "rondo train bare.ini run.steps=1 env.candles=4000 run.init=old --run-dir bare");
    run_expecting(0, "sh -c 'grep -qxF \"$(grep ^scaling old/config.ini)\" bare/config.ini'");
    assert_scores("unsure", "unknown", 3400, 4000);

    run_expecting(0, "sed -i 's/^init = .*/init = new/' heir/config.ini");
    assert_scores("heir env.candles=4000 env.test=0.5", "test", 3400, 4000);
    run_expecting(0, "sed -i 's/^init = .*/init = heir/' heir/config.ini");
    assert_scores("heir", "unknown", 2550, 3000);
}

TEST(one_price_path_gives_no_standard_error) {
    json_t *json = answer("eval", "base"), *lines = json_lines("base", "evaluations.jsonl");
    assert_true(json_is_null(json_object_get(json, "stderr_return")));
    assert_true(json_is_null(json_object_get(json, "std_return")));
    assert_true(json_is_null(json_object_get(json_array_get(lines, 0), "stderr_return")));
    json_decref(json);
    json_decref(lines);
}

// Predicting --------------------------------------------------------------------------------------

// 400 hourly candles, of which the last began `seconds` ago. Returns that time.
static double write_recent(int seconds) {
    long last = time(NULL) - seconds;
    run_expecting(0,
                  "awk -F, -v OFS=, 'NR > 1 {$1 = sprintf(\"%%.0f\", %ld + 3600 * (NR - 401))} "
                  "NR <= 401' all.csv >recent.csv",
                  last);
    return (double)last;
}

static void assert_predicts_at(const char *more, double time, bool stale) {
    char arguments[128];
    text_format(arguments, sizeof arguments, "base env.data=recent.csv %s", more);
    json_t *json = answer("predict", arguments);
    assert_true(number_in(json, "unix_time") == time);
    assert_int_equal(json_is_true(json_object_get(json, "stale")), stale);
    assert_int_equal(strstr(text_in(json, "notes"), "out of date") != NULL, stale);
    json_decref(json);
}

TEST(a_prediction_is_for_the_newest_finished_candle) {
    assert_predicts_at("", write_recent(3700), false);
    double last = write_recent(3700);
    run_expecting(0, "touch -d @%.0f recent.csv", last + 1800); // saved while it was open
    assert_predicts_at("", last - 3600, true);
    assert_predicts_at("", write_recent(600) - 3600, false);
    assert_predicts_at("--finished", write_recent(600), false);
    assert_predicts_at("", write_recent(31 * 86400), true);
    assert_contains(run_expecting(0, "rondo predict base env.data=recent.csv"), "30 days ago");
    last = write_recent(-7200);
    assert_contains(run_expecting(2, "rondo predict base env.data=recent.csv"), "in the future");
    assert_predicts_at("--finished", last, false);
}

TEST(with_no_position_each_gets_its_answer) {
    int differing = 0;
    for (int end = 1000; end < 1008; end++) {
        write_candles("new.csv", 600, end, CANDLES);
        json_t *both = answer("predict", "base env.data=new.csv");
        json_t *cash = answer("predict", "base env.data=new.csv env.position=cash");
        json_t *coin = answer("predict", "base env.data=new.csv env.position=coin");
        const json_t *actions = json_object_get(both, "actions");
        assert_string_equal(text_in(actions, "cash"), text_in(cash, "action"));
        assert_string_equal(text_in(actions, "coin"), text_in(coin, "action"));
        bool differ = !text_equal(text_in(cash, "action"), text_in(coin, "action"));
        assert_string_equal(text_in(both, "action"), differ ? "null" : "hold");
        differing += differ;
        json_decref(both);
        json_decref(cash);
        json_decref(coin);
    }
    assert_true(differing > 0);
}

// The newer run is as one that was killed while it was being extended.
TEST(an_unfinished_run_is_not_taken_unawares) {
    run_expecting(0, "sh -c 'mkdir -p runs && cp -R base runs/1 && cp -R base runs/2'");
    const char *predict = "rondo predict env.data=all.csv";
    assert_contains(run_expecting(0, "%s", predict), "runs/2/best.safetensors: trading");
    run_expecting(0, "sed -i 's/^steps = 8192/steps = 9000/' runs/2/config.ini");
    assert_contains(run_expecting(0, "%s", predict), "runs/1/best.safetensors: trading");
    const char *others[] = {"eval", "export --c newest.c", "record -o newest.png", "report"};
    for (int i = 0; i < COUNT_OF(others); i++)
        assert_contains(run_expecting(0, "rondo %s", others[i]), "is unfinished; taking runs/2/");
}

TEST(mistakes_are_refused_by_name) {
    write_candles("short.csv", 0, 300, CANDLES);
    run_expecting(0, "rondo train snake run.steps=256 eval.episodes=0 --run-dir snake");
    const char *cases[][2] = {{"train trading env.data=short.csv", "the data is too short"},
                              {"predict base env.data=short.csv", "has 300 candles, and needs 301"},
                              {"predict base env.position=short", "env.position"},
                              {"predict base env.window=2", "changes what the policy sees"},
                              {"predict base", "env.data=FILE"},
                              {"eval base env.seen_before=2020", "env.seen_before: \"2020\""},
                              {"predict snake", "for trading policies"},
                              {"eval base --max-steps 9", "--max-steps cannot cut"},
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
        cmocka_unit_test(a_recurrent_policy_predicts_the_orders_of_an_evaluation_of_the_file),
        cmocka_unit_test(candles_of_another_interval_are_noted_or_refused),
        cmocka_unit_test(only_unseen_candles_are_scored_as_a_test),
        cmocka_unit_test(what_was_seen_passes_down_a_chain_of_runs),
        cmocka_unit_test(earlier_candles_and_other_markets_are_unseen),
        cmocka_unit_test(a_policy_of_the_first_release_has_seen_what_its_run_says),
        cmocka_unit_test(one_price_path_gives_no_standard_error),
        cmocka_unit_test(a_prediction_is_for_the_newest_finished_candle),
        cmocka_unit_test(with_no_position_each_gets_its_answer),
        cmocka_unit_test(an_unfinished_run_is_not_taken_unawares),
        cmocka_unit_test(mistakes_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, train_base, NULL);
}
