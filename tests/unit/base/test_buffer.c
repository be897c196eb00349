#include "common/base/buffer.h"

#include <stdio.h>

#include "tests/support/testing.h"

TEST(a_buffer_grows_and_stays_terminated) {
    Buffer buffer = {0};
    buffer_add(&buffer, NULL, 0);
    assert_string_equal(buffer.data, "");
    for (int i = 0; i < 1000; i++) buffer_print(&buffer, "%03d", i);
    assert_int_equal(buffer.size, 3000);
    assert_string_equal(buffer.data + 2994, "998999");
    buffer_free(&buffer);
    assert_null(buffer.data);
}

TEST(only_the_whole_of_what_was_added_reads_back) {
    Buffer buffer = {0};
    buffer_add_u64(&buffer, 0x0807060504030201);
    buffer_add_sized(&buffer, "abc", 3);
    assert_memory_equal(buffer.data, "\1\2\3\4\5\6\7\10\3\0\0\0\0\0\0\0abc", 19);
    for (size_t length = 0; length <= buffer.size + 1; length++) {
        Reader reader = reader_of(buffer.data, length);
        assert_int_equal(reader_u64(&reader), length < 8 ? 0 : 0x0807060504030201);
        size_t bytes = 99;
        assert_ptr_equal(reader_sized(&reader, &bytes), length < 19 ? NULL : buffer.data + 16);
        assert_int_equal(bytes, length < 19 ? 0 : 3);
        assert_int_equal(reader_finished(&reader), length == 19);
    }
    buffer_free(&buffer);
}

TEST(a_shell_reads_each_word_back) {
    const char *words[] = {"a.b=1", "", "two words", "it's", "$HOME `id` \"*\" \\", "a\nb", "~"};
    Buffer command = {0}, expected = {0};
    buffer_print(&command, "printf '<%%s>'");
    for (int i = 0; i < COUNT_OF(words); i++) {
        buffer_print(&command, " ");
        buffer_add_shell_word(&command, words[i]);
        buffer_print(&expected, "<%s>", words[i]);
    }
    char output[256] = "";
    FILE *shell = popen(command.data, "r");
    assert_int_equal(fread(output, 1, sizeof output - 1, shell), expected.size);
    assert_int_equal(pclose(shell), 0);
    assert_string_equal(output, expected.data);
    buffer_free(&command);
    buffer_free(&expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_buffer_grows_and_stays_terminated),
        cmocka_unit_test(only_the_whole_of_what_was_added_reads_back),
        cmocka_unit_test(a_shell_reads_each_word_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
