// Data files go from the learner's disk to the environment. The probe reports how many it got, and
// as `order` the digits that they hold.
#include "common/base/text.h"
#include "tests/support/probe.h"

static void shell(const char *script) { run_expecting(0, "sh -ec '%s'", script); }

static int make_data(void **state) {
    (void)state;
    shell("mkdir -p d[1]/sub empty; cd d[1]; echo 1 >p2.csv; echo 2 >p10.csv; echo 3 >q.txt; "
          "echo 4 >.hidden; echo 5 >sub/x; echo 6 >\"sub/*\"; echo env.data=q.txt >beside.ini; "
          "mv beside.ini sub; echo 7 >sub/q.txt");
    run_expecting(0, TRAIN_PROBE " 'env.data=d[1]' --run-dir base");
    return 0;
}

static double order_with(const char *settings) {
    char arguments[1024];
    text_format(arguments, sizeof arguments, "base --episodes 1 --allow-env " PROBE("good") " %s",
                settings);
    return eval_number(arguments, "mean_order");
}

TEST(a_path_names_a_folder_a_file_or_a_pattern) {
    assert_true(summary_number("base", "order_mean") == 123);
    assert_true(order_with("") == 123);
    assert_true(order_with("'env.data=d[1]/q.txt'") == 3);
    assert_true(order_with("'env.data=d[1]/p*.csv' 'env.map=d[1]/sub/x'") == 125);
    assert_true(order_with("'env.data=d[1]/sub/*'") == 6);
    assert_true(order_with("env.data=") == 0);
    run_expecting(0, "HOME=\"$PWD/d[1]\" " TRAIN_PROBE " 'env.data=~/q.txt' --run-dir home");
    assert_true(summary_number("home", "order_mean") == 3);
}

TEST(a_path_in_a_file_is_looked_for_as_written_and_then_beside_it) {
    run_expecting(0, TRAIN_PROBE " 'd[1]/sub/beside.ini' --run-dir beside");
    assert_true(summary_number("beside", "order_mean") == 7);
    shell("echo 8 >q.txt");
    run_expecting(0, TRAIN_PROBE " 'd[1]/sub/beside.ini' --run-dir written");
    assert_true(summary_number("written", "order_mean") == 8);
}

TEST(an_actor_needs_no_files_and_writes_none) {
    Address address = unique_address();
    shell("cp -r d[1] lent");
    Process learner = process_start(
        "learner env.name=" PROBE("good") " " SHORT_RUN
                                          " env.data=lent --run-dir remote --listen %s",
        address.text);
    process_await_said(&learner, "waiting for actors", 1);
    shell("rm -r lent");
    run_expecting(0, "env -C empty actor --connect %s --allow-env " PROBE("good"), address.text);
    process_expect(&learner, 0);
    assert_same_tensors("base", "remote");
    assert_string_equal(run_expecting(0, "ls -A empty"), "");
}

TEST(a_resumed_run_accepts_moved_data_and_refuses_changed_data) {
    shell("cp -r d[1] first");
    run_expecting(0, TRAIN_PROBE " env.data=first run.horizon=1024 run.steps=512 --run-dir moved");
    shell("mv first second; cp -r second changed; echo >>changed/q.txt");
    assert_contains(run_expecting(2, "rondo train --run-dir moved"), "env.data: there is no file");
    assert_contains(run_expecting(2, "rondo train --run-dir moved env.data=changed"),
                    "the files of env.data differ");
    run_expecting(0, "rondo train --run-dir moved env.data=second run.steps=1024");
    assert_same_tensors("base", "moved");
}

TEST(bad_data_is_refused_by_name) {
    shell("truncate -s 2G huge; mkfifo pipe; mkdir many broken; ln -s nowhere broken/link; cd "
          "many; seq 10001 | xargs touch");
    const char *cases[][2] = {{"env.data=none", "env.data: there is no file or folder"},
                              {"env.map=empty", "env.map: there are no files in"},
                              {"'env.data=*.none'", "no file matches"},
                              {"env.data=huge", "the limit is 1."},
                              {"env.data=many", "10001 files, and the limit is 10000"},
                              {"env.data=pipe", "not a plain file"},
                              {"env.data=broken", "broken/link"},
                              {"env.name=snake 'env.data=d[1]'", "unknown setting env.data"}};
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_contains(run_expecting(2, TRAIN_PROBE " %s", cases[i][0]), cases[i][1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_path_names_a_folder_a_file_or_a_pattern),
        cmocka_unit_test(a_path_in_a_file_is_looked_for_as_written_and_then_beside_it),
        cmocka_unit_test(an_actor_needs_no_files_and_writes_none),
        cmocka_unit_test(a_resumed_run_accepts_moved_data_and_refuses_changed_data),
        cmocka_unit_test(bad_data_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, make_data, NULL);
}
