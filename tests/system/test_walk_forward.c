// `rondo walk-forward`, and going on from a policy, on made-up hourly candles from 2000-01-01.
#include <stdlib.h>

#include "actor/env/trading/synthetic.h"
#include "tests/support/process.h"
#include "tests/support/results.h"

// The folds' test spans begin on the rows 720, 888 and 1056.
enum { FIRST_TEST = 720, WEEK = 168, CANDLES = 1224 };
#define SMALL                                                                             \
    "env.window=1 env.episode=40 run.envs=4 run.rollout=16 algo.batch=64 run.steps=2048 " \
    "algo.lr=0.01 eval.episodes=4 eval.every=50%% run.device=cpu "
#define HINTED SMALL "env.features=hint env.positions=-1,0,1 "
#define WALK "rondo walk-forward --train 10d --validation 1w --test 1w --seeds 2 "

static Label time_of(int row) { return candle_time_label(946684800 + (int64_t)3600 * row); }

// `hint` tells a part of the next return. From the row `changed` on, every value is another.
static void write_candles(const char *name, int count, int changed) {
    Candles candles, noise;
    Error err;
    assert_ok(synthetic_make(&candles, &(Synthetic){1, CANDLES + 1, 0.01, 0}, &err), err);
    assert_ok(synthetic_make(&noise, &(Synthetic){2, CANDLES, 0.01, 0}, &err), err);
    Buffer csv = {0};
    buffer_print(&csv, "Date,Open,High,Low,Close,Volume,Hint\n");
    for (int i = 0; i < count; i++) {
        const Candle *row = i < changed ? &candles.rows[i] : &noise.rows[i];
        double hint = log(candles.rows[i + 1].close / candles.rows[i + 1].open) +
                      0.6 * log(noise.rows[i].close / noise.rows[i].open);
        buffer_print(&csv, "%s,%.4f,%.4f,%.4f,%.4f,%.2f,%.5f\n", time_of(i).text, row->open,
                     row->high, row->low, row->close, row->volume, i < changed ? hint : -3 * hint);
    }
    assert_ok(file_write(scratch_path(name).text, csv.data, csv.size, &err), err);
    buffer_free(&csv);
    candles_free(&candles);
    candles_free(&noise);
}

static int walk_base(void **state) {
    (void)state;
    write_candles("all.csv", CANDLES, CANDLES);
    assert_contains(run_expecting(0, WALK HINTED "env.data=all.csv --jobs 2 --run-dir base"),
                    "The policy made a profit beyond luck. It beat buying and holding.");
    return 0;
}

static json_t *result_of(const char *run) {
    json_t *result = json_load_file(run_file(run, "result.json").text, 0, NULL);
    assert_non_null(result);
    return result;
}

static uint64_t fold_hash(const char *run, int fold, int seed) {
    char name[64];
    text_format(name, sizeof name, "fold-%d/seed-%d.safetensors", fold, seed);
    return tensors_hash(run, name);
}

// Whether two tables that begin with a time have the same rows before that of `row`.
static bool same_before(const char *one, const char *other, int row) {
    const char *cut = "awk -F, '$1 < \"%s\"' %s >%s";
    run_expecting(0, cut, time_of(row).text, one, "one.txt");
    run_expecting(0, cut, time_of(row).text, other, "other.txt");
    run_expecting(0, "awk 'END {exit NR < 10}' one.txt");
    Process compared = process_start("cmp one.txt other.txt");
    return process_wait(&compared) == 0;
}

TEST(later_candles_change_no_earlier_weight_or_decision) {
    enum { CHANGED = FIRST_TEST + WEEK + 60 }; // in the second test span, which validates the third
    write_candles("other.csv", CANDLES, CHANGED);
    run_expecting(0, WALK HINTED "env.data=other.csv --run-dir other");
    for (int i = 0; i < 2 * 2; i++)
        assert_true(fold_hash("base", 1 + i / 2, 1 + i % 2) ==
                    fold_hash("other", 1 + i / 2, 1 + i % 2));
    assert_true(same_before("base/equity.csv", "other/equity.csv", CHANGED));
    assert_false(same_before("base/equity.csv", "other/equity.csv", CHANGED + 1));
    assert_contains(run_expecting(2, WALK HINTED "env.data=other.csv --run-dir base"),
                    "not those that fold 3");
}

// The first run is also the second fold's, as a plain run with its dates.
TEST(nor_do_they_in_a_plain_run) {
    enum { TEST_FROM = FIRST_TEST + WEEK };
    static const char *const names[] = {"all", "at_test", "in_test"};
    write_candles("at_test.csv", CANDLES, TEST_FROM);
    write_candles("in_test.csv", CANDLES, TEST_FROM + 60);
    for (int i = 0; i < COUNT_OF(names); i++) {
        run_expecting(0,
                      "rondo train trading " HINTED "env.data=%s.csv 'env.from=%s' "
                      "env.validation_from=2000-01-31 env.test_from=2000-02-07 --run-dir %s",
                      names[i], time_of(FIRST_TEST - 240 - 301).text, names[i]);
        run_expecting(0, "rondo eval %s --trades %s/fills.csv", names[i], names[i]);
        assert_same_run("all", names[i]);
    }
    assert_true(tensors_hash("all", "best.safetensors") == fold_hash("base", 2, 1));
    assert_true(same_before("all/fills.csv", "in_test/fills.csv", TEST_FROM + 60));
    assert_false(same_before("all/fills.csv", "in_test/fills.csv", CANDLES));
}

TEST(a_kill_and_added_candles_give_the_same_files) {
    const char *walk = "--jobs 1 env.data=growing.csv --run-dir grown";
    write_candles("growing.csv", FIRST_TEST + WEEK + 30, CANDLES);
    Process first = process_start(WALK HINTED "%s", walk);
    EVENTUALLY(file_exists(run_file("grown", "fold-1/seed-1.safetensors").text));
    process_kill(&first);
    write_candles("growing.csv", FIRST_TEST + 2 * WEEK + 4, CANDLES);
    assert_contains(run_expecting(0, WALK HINTED "%s", walk), "The next fold has 4 of the 10");
    write_candles("growing.csv", CANDLES, CANDLES);
    assert_contains(run_expecting(0, "sh -c 'cd grown && rondo walk-forward --run-dir .'"),
                    "2 of the 6 policies are still to train");
    run_expecting(0, "diff -r -x '*.safetensors' -x arguments base grown");
    assert_false(directory_exists(run_file("grown", "unfinished-runs").text));
}

// From the candles and the positions alone, with a fee on each change, at the joins too.
TEST(the_account_is_carried_across_the_joins) {
    run_expecting(0, WALK SMALL "env.data=all.csv env.features=hint env.slippage=0 --seeds 1 "
                                "--test 3d --run-dir long");
    run_expecting(
        0, "awk -F, 'NR == FNR {open[$1] = $2; last[$1] = $5; next} FNR == 1 {own = 1000; next} "
           "FNR == 2 {held = 999 / open[$1]} {joins += $2 != fold && coin; fold = $2} "
           "$6 && !coin {coin = own * 0.999 / open[$1]} "
           "!$6 && coin {own = coin * 0.999 * open[$1]; coin = 0} coin {own = coin * last[$1]} "
           "{bad += (own / $5 - 1) ^ 2 + (held * last[$1] / $3 - 1) ^ 2 > 1e-16} "
           "END {exit bad || !joins || FNR != 505}' all.csv long/equity.csv");
    json_t *result = result_of("long");
    double growth = 1;
    for (size_t i = 0; i < json_array_size(json_object_get(result, "folds")); i++)
        growth *= 1 + number_in(json_array_get(json_object_get(result, "folds"), i), "policy");
    assert_close(growth, 1 + number_in(json_object_get(result, "policy"), "return"), 1e-9);
    json_decref(result);
}

TEST(a_random_walk_shows_no_profit) {
    assert_contains(run_expecting(0, WALK SMALL "env.market=walk env.candles=1224 env.fee=0 "
                                                "env.slippage=0 env.positions=-1,1 --run-dir luck"),
                    "No profit is shown");
    json_t *result = result_of("luck");
    const json_t *profit = json_object_get(result, "profit");
    assert_true(number_in(profit, "low") < 0 && number_in(profit, "high") > 0);
    assert_true(number_in(json_object_get(result, "policy"), "trades") > 10);
    json_decref(result);
}

// The second symbol is the first, listed later.
TEST(each_symbol_has_its_own_account) {
    run_expecting(0, "awk 'NR == 1 {print $0 \",Symbol\"; next} {print $0 \",EARLY\"} "
                     "NR > 760 {print $0 \",LATE\"}' all.csv >two.csv");
    run_expecting(0, WALK HINTED "env.data=two.csv env.symbol=all --seeds 1 --run-dir two");
    json_t *result = result_of("two");
    const json_t *symbols = json_object_get(result, "symbols");
    double worths[2];
    for (size_t i = 0; i < 2; i++)
        worths[i] = number_in(json_object_get(json_array_get(symbols, i), "policy"), "net_worth");
    assert_true(worths[0] > worths[1] && worths[1] > 1000);
    assert_close(number_in(json_object_get(result, "policy"), "net_worth"),
                 (worths[0] + worths[1]) / 2, 1e-9);
    run_expecting(0, "awk '!/LATE/ || ++n > 140' two.csv >later.csv");
    assert_contains(run_expecting(0, WALK HINTED "env.data=later.csv env.symbol=late,early "
                                                 "run.steps=64 --seeds 1 --run-dir later"),
                    "LATE, policy");
    run_expecting(0, "grep -F '<td>LATE, policy' two/report.html");
    json_decref(result);
}

TEST(a_diverged_training_stops_no_other) {
    const char *wild = "algo.lr=1000 algo.clip_norm=0 algo.normalize_rewards=false "
                       "algo.reward_scale=1e9 net.activation=relu net.hidden=8,8,8,8,8,8,8,8,8,8";
    assert_contains(
        run_expecting(0, WALK SMALL "env.data=all.csv %s --seeds 1 --run-dir wild", wild),
        "3 of the 3 trainings diverged");
    assert_contains(run_expecting(0, "rondo walk-forward --run-dir wild"), "0 of the 3 policies");
}

TEST(a_folds_policy_takes_all_of_new_files) {
    assert_contains(run_expecting(0, "rondo predict base env.data=all.csv"),
                    "base/fold-3/seed-1.safetensors");
    assert_close(eval_number("base/fold-1/seed-1.safetensors env.data=all.csv", "mean_length"),
                 CANDLES - FIRST_TEST, 0);
}

TEST(another_spelling_of_the_name_keeps_the_settings) {
    const char *words = "base/fold-1/seed-1.safetensors env.name=Trading env.data=all.csv";
    assert_close(eval_number(words, "mean_length"), CANDLES - FIRST_TEST, 0);
}

TEST(bad_input_is_refused_and_leaves_nothing) {
    static const char *const cases[][2] = {
        {"--test soon", "--test: expected a whole number"},
        {"--train 1y", "the first fold's test span"},
        {"--validation 2h", "the first fold's validation span"},
        {"env.test=0.2", "give --validation and --test"},
        {"run.init=base", "may have seen the test spans"},
        {"eval.episodes=0", "validation picks"},
        {"env.signal=0.1", "env.signal"},
        {"env.name=Trading env.signal=0.1", "env.signal"},
        {"snake", "is for the trading environment"},
        {"--run-dir .", "holds other files"},
        {"env.fee=0 --run-dir base", "env.fee was not given and is now 0"},
        {"--test 8d --run-dir base", "--test was 1 week and is now 8 days"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_contains(
            run_expecting(2, WALK HINTED "env.data=all.csv --run-dir no %s", cases[i][0]),
            cases[i][1]);
    assert_false(directory_exists(scratch_path("no").text));
}

TEST(going_on_keeps_the_scaling_and_tests_on_unseen_candles) {
    write_candles("month.csv", 1100, CANDLES);
    run_expecting(0, "rondo train trading " HINTED "env.data=month.csv --run-dir old");
    run_expecting(0, "rondo train old/config.ini run.init=old env.data=all.csv --run-dir new");
    const char *plain = "env.data=all.csv run.init=old env.test=0.3 --run-dir plain";
    run_expecting(0, "rondo train trading " SMALL "%s", plain);
    run_expecting(0, "rondo train trading " SMALL "%s run.steps=2304", plain);
    run_expecting(0, "sh -c 'for run in old new plain; do "
                     "grep -E \"^(.*scaling|features|positions) =\" $run/config.ini >$run.txt; "
                     "done; cmp old.txt new.txt && cmp old.txt plain.txt'");
    // The old policy validated up to the row 935, which is within the last 30%.
    assert_close(eval_number("plain", "mean_length"), CANDLES - 935, 0);
    assert_true(eval_number("new", "mean_return") > 0);
    assert_contains(run_expecting(2, "rondo train trading " SMALL
                                     "env.data=all.csv run.init=old env.features=volume"),
                    "were made for, in their order: hint");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(later_candles_change_no_earlier_weight_or_decision),
        cmocka_unit_test(nor_do_they_in_a_plain_run),
        cmocka_unit_test(a_kill_and_added_candles_give_the_same_files),
        cmocka_unit_test(the_account_is_carried_across_the_joins),
        cmocka_unit_test(a_random_walk_shows_no_profit),
        cmocka_unit_test(each_symbol_has_its_own_account),
        cmocka_unit_test(a_diverged_training_stops_no_other),
        cmocka_unit_test(a_folds_policy_takes_all_of_new_files),
        cmocka_unit_test(another_spelling_of_the_name_keeps_the_settings),
        cmocka_unit_test(bad_input_is_refused_and_leaves_nothing),
        cmocka_unit_test(going_on_keeps_the_scaling_and_tests_on_unseen_candles),
    };
    return cmocka_run_group_tests(tests, walk_base, NULL);
}
