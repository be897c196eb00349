// On candles whose only signal is in a column of the file, a policy needs env.features to profit.
// A run repeats bit for bit, so this cannot fail by chance.
#include "common/base/rng.h"
#include "tests/support/process.h"
#include "tests/support/results.h"

enum { ROWS = 12000, FIRST_TIME = 1600000000, HOUR = 3600 };
#define TRAIN                                                                                  \
    "rondo train trading env.window=1 env.episode=64 run.shards=1 run.envs=32 algo.batch=256 " \
    "run.steps=61440 eval.episodes=0 "

// Each return is 0.004 times the mood of the row before, plus noise with a std of 0.01. Moods
// are independent, so past prices tell nothing.
static void write_candles(const char *name, uint64_t seed, int rows) {
    Buffer csv = {0};
    buffer_print(&csv, "Time,Open,High,Low,Close,Mood\n");
    double close = 100, mood = 0;
    for (int row = 0; row < rows; row++) {
        uint64_t key = rng_bits(seed, RNG_ENVIRONMENT, 0, (uint64_t)row);
        double open = close;
        close *= 1 + 0.004 * mood + 0.01 * rng_normal(key);
        mood = rng_normal(rng_split(key, 1));
        buffer_print(&csv, "%d,%.6f,%.6f,%.6f,%.6f,%.3f\n", FIRST_TIME + row * HOUR, open,
                     MAX(open, close), MIN(open, close), close, 500 + 40 * mood);
    }
    Error err;
    assert_ok(file_write(scratch_path(name).text, csv.data, csv.size, &err), err);
    buffer_free(&csv);
}

static double earned_by(const json_t *report) {
    return number_in(json_object_get(json_object_get(report, "strategies"), "policy"),
                     "log_return");
}

static double earned_with(const char *settings) {
    run_expecting(0, TRAIN "env.data=aaa.csv %s", settings);
    json_t *report = json_loads(run_expecting(0, "rondo eval --json"), 0, NULL);
    double earned = earned_by(report);
    json_decref(report);
    return earned;
}

TEST(the_column_brings_a_profit_and_shorts_a_larger_one) {
    write_candles("aaa.csv", 1, ROWS);
    double blind = earned_with(""), informed = earned_with("env.features=mood");
    double shorting = earned_with("env.features=mood env.positions=-1,0,1");
    assert_true(informed > 1);
    assert_true(blind < 0.3 * informed);
    assert_true(shorting > 1.4 * informed);
}

// The last mood of one file is high, and that of the other low.
TEST(one_policy_profits_on_two_symbols_and_predicts_each_from_its_column) {
    write_candles("x1.csv", 2, ROWS);
    write_candles("x2.csv", 3, ROWS);
    run_expecting(0, TRAIN "'env.data=x?.csv' env.symbol=x1,x2 env.features=MOOD "
                           "env.positions=-1,0,1 env.test_from='October 2021'");
    json_t *report = json_loads(run_expecting(0, "rondo eval --json"), 0, NULL);
    for (size_t i = 0; i < 2; i++)
        assert_true(earned_by(json_array_get(json_object_get(report, "symbols"), i)) > 2);
    json_decref(report);

    run_expecting(0, "mkdir new");
    run_expecting(0, "sed '2,11000d; $s/[^,]*$/600/' x1.csv >new/up.csv");
    run_expecting(0, "sed '2,11000d; $s/[^,]*$/400/' x2.csv >new/down.csv");
    json_t *list = json_loads(
        run_expecting(0, "rondo predict env.data=new env.position=cash --json"), 0, NULL);
    assert_int_equal(json_array_size(list), 2);
    assert_string_equal(json_string_value(json_object_get(json_array_get(list, 0), "symbol")),
                        "DOWN");
    assert_true(number_in(json_array_get(list, 0), "target") == -1);
    assert_true(number_in(json_array_get(list, 1), "target") == 1);
    json_decref(list);
    run_expecting(0, "cut -d, -f1-5 x1.csv >bare.csv");
    assert_contains(run_expecting(2, "rondo predict env.data=bare.csv"),
                    "no column is named \"MOOD\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_column_brings_a_profit_and_shorts_a_larger_one),
        cmocka_unit_test(one_policy_profits_on_two_symbols_and_predicts_each_from_its_column),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
