#include "common/base/error.h"

#include "tests/support/testing.h"

TEST(context_is_added_and_the_status_kept) {
    Error err;
    assert_false(bad_input(&err, "no key %d", 3));
    assert_false(failure_in(&err, "%s:%d", "a.ini", 2));
    assert_string_equal(err.text, "a.ini:2: no key 3");
    assert_int_equal(err.status, 2);
    assert_false(failure(&err, "actor said \"%s\"", err.text));
    assert_string_equal(err.text, "actor said \"a.ini:2: no key 3\"");
    assert_int_equal(err.status, 1);
}

TEST(a_message_is_one_line_of_bounded_length) {
    Error err;
    error_set(&err, EXIT_FAILED, "%s%5000d", "a\r\nb", 1);
    assert_memory_equal(err.text, "a??b", 4);
    assert_int_equal(strlen(err.text), sizeof err.text - 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(context_is_added_and_the_status_kept),
        cmocka_unit_test(a_message_is_one_line_of_bounded_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
