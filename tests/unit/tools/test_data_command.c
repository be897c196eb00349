#include <jansson.h>

#include "tests/support/process.h"

static int write_files(void **state __attribute__((unused))) {
    static const char prices[] = "Date;Close;Volume\n02/01/2025;0,30000000000000004;1e-30\n"
                                 "01/01/2025;1.020,50;0\n03/01/2025;\"\xff\x1b[;1\n";
    Error err;
    return !(directory_make(scratch_path("prices").text, &err) &&
             file_write(scratch_path("prices/a.csv").text, prices, strlen(prices), &err) &&
             file_write(scratch_path("prices/a.csv.CHECKSUM").text, "0a", 2, &err));
}

TEST(the_report_lists_what_was_left_out) {
    const char *report = run_expecting(0, "rondo data prices env.date_order=day");
    assert_contains(report, "rows      2\n");
    assert_contains(report, "interval  1d\n");
    assert_contains(report, "closes only");
    assert_contains(report, "skipped   a.csv.CHECKSUM");
    assert_contains(report, "a.csv:4: not a number: \"");
    assert_contains(report, "?[;1\""); // the escape character never reaches the terminal
}

TEST(json_is_valid_whatever_the_file_holds) {
    json_t *report =
        json_loads(run_expecting(0, "rondo data --json prices env.date_order=day"), 0, NULL);
    int rows = 0, line = 0;
    assert_int_equal(json_unpack(report, "{si s[{si}]}", "rows", &rows, "dropped", "line", &line),
                     0);
    assert_true(rows == 2 && line == 4);
    json_decref(report);
}

TEST(csv_is_exact_and_reads_back) {
    const char *want = "time,open,high,low,close,volume\n1735689600,1020.5,1020.5,1020.5,1020.5,0\n"
                       "1735776000,0.30000000000000004,0.30000000000000004,0.30000000000000004,"
                       "0.30000000000000004,1e-30\n";
    run_expecting(0, "rondo data --csv 'prices/*.csv' env.date_order=day >clean.csv");
    assert_string_equal(run_expecting(0, "cat clean.csv"), want);
    assert_string_equal(run_expecting(0, "sh -c 'rondo data --csv clean.csv 2>/dev/null'"), want);
}

TEST(symbols_and_features_are_reported_and_kept_in_the_csv) {
    run_expecting(
        0, "printf 'date,ticker,close,-DI\\n2025-01-01,b,2,\\n2025-01-01,a,3,-0.5\\n' >two.csv");
    const char *data = "rondo data two.csv env.symbol=all env.features=-di";
    assert_contains(run_expecting(0, "%s --csv >clean.csv", data), "feature   -di: -0.5 to -0.5;");
    assert_string_equal(run_expecting(0, "cat clean.csv"),
                        "time,open,high,low,close,volume,symbol,feature_-di\n"
                        "1735689600,3,3,3,3,0,A,-0.5\n1735689600,2,2,2,2,0,B,\n");
    json_t *reports = json_loads(run_expecting(0, "%s --json", data), 0, NULL);
    int empty = 0;
    assert_int_equal(json_unpack(reports, "[{}{s[{si}]}]", "features", "empty", &empty), 0);
    assert_int_equal(empty, 1);
    json_decref(reports);
}

TEST(mistakes_are_named) {
    assert_contains(run_expecting(2, "rondo data prices"), "env.date_order=day");
    assert_contains(run_expecting(2, "rondo data prices env.date_ordr=day"), "env.date_order");
    assert_contains(run_expecting(2, "rondo data absent.csv"), "absent.csv");
    assert_contains(run_expecting(2, "rondo data"), "needs a file");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_report_lists_what_was_left_out),
        cmocka_unit_test(json_is_valid_whatever_the_file_holds),
        cmocka_unit_test(csv_is_exact_and_reads_back),
        cmocka_unit_test(symbols_and_features_are_reported_and_kept_in_the_csv),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, write_files, NULL);
}
