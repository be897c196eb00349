#include "common/base/text.h"

#include "tests/support/testing.h"

TEST(what_does_not_fit_is_cut_and_reported) {
    char out[4];
    assert_true(text_copy(out, sizeof out, "abc"));
    assert_false(text_copy(out, sizeof out, "wxyz"));
    assert_string_equal(out, "wxy");
    assert_true(text_format(out, sizeof out, "%d", 123));
    assert_false(text_format(out, sizeof out, "%d", 4567));
    assert_string_equal(out, "456");
}

TEST(prefixes_and_suffixes) {
    assert_true(text_starts_with("env.name", "env.") && text_starts_with("a", ""));
    assert_true(text_ends_with("a.ini", ".ini") && text_ends_with("", ""));
    assert_false(text_starts_with("env", "env.") || text_ends_with("ini", ".ini"));
}

TEST(only_control_characters_are_replaced) {
    char text[] = "caf\u00e9\n\x1b[2J\x7f";
    text_make_printable(text);
    assert_string_equal(text, "caf\u00e9??[2J?");
}

TEST(labels_change_unit_where_rounding_would) {
    assert_string_equal(label_count(999).text, "999");
    assert_string_equal(label_count(12345).text, "12.3k");
    assert_string_equal(label_count(99960).text, "100k");
    assert_string_equal(label_count(999600).text, "1.0M");
    assert_string_equal(label_bytes(1.5e9).text, "1.5 GB");
    assert_string_equal(label_seconds(1.26).text, "1.3s");
    assert_string_equal(label_seconds(200).text, "3m20s");
    assert_string_equal(label_seconds(3660).text, "1h01m");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_does_not_fit_is_cut_and_reported),
        cmocka_unit_test(prefixes_and_suffixes),
        cmocka_unit_test(only_control_characters_are_replaced),
        cmocka_unit_test(labels_change_unit_where_rounding_would),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
