#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/output.h"
#include "tests/support/testing.h"

static const OutputKind kind = {"a list", "list", 2};
static char text[] = "# list: new";
static const Buffer contents = {text, sizeof text - 1, 0};
static Error err;

static void put(const char *path, const char *old) {
    assert_ok(file_write(path, old, strlen(old), &err), err);
}

static void assert_holds(const char *path, const char *want) {
    Buffer file = {0};
    assert_ok(file_read(&file, path, 100, &err), err);
    assert_string_equal(file.data, want);
    buffer_free(&file);
}

static void assert_refused(const char *path, const char *part) {
    assert_false(output_write(path, &kind, &contents, &err));
    assert_contains(err.text, part);
    assert_int_equal(err.status, EXIT_BAD_INPUT);
}

static mode_t mode_of(const char *path) {
    struct stat info;
    assert_int_equal(lstat(path, &info), 0);
    return info.st_mode;
}

TEST(only_an_empty_file_or_an_earlier_output_is_replaced) {
    static const char *const replaced[] = {"", "list", "# list: old"};
    static const char *const kept[] = {"lis", "my list", "\n"};
    for (int i = 0; i < COUNT_OF(kept); i++) {
        put("file", kept[i]);
        assert_refused("file", "file holds something other than a list");
        assert_holds("file", kept[i]);
        put("file", replaced[i]);
        assert_ok(output_write("file", &kind, &contents, &err), err);
        assert_holds("file", text);
    }
}

TEST(a_private_file_stays_private_and_its_neighbour_stays) {
    put("private", "list");
    put("private.part", "a download");
    assert_int_equal(chmod("private", 0600), 0);
    assert_ok(output_write("private", &kind, &contents, &err), err);
    assert_int_equal(mode_of("private"), S_IFREG | 0600);
    assert_holds("private.part", "a download");
}

TEST(a_link_stays_a_link) {
    assert_int_equal(symlink("target", "link"), 0);
    assert_refused("link", "a link to nothing");
    put("target", "notes");
    assert_refused("link", "other than a list");
    put("target", "list");
    assert_ok(output_write("link", &kind, &contents, &err), err);
    assert_holds("target", text);
    assert_true(S_ISLNK(mode_of("link")));
}

TEST(a_pipe_is_written_to_if_something_reads_it) {
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_refused("pipe", "nothing is reading it");
    int reader = open("pipe", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    assert_ok(output_write("pipe", &kind, &contents, &err), err);
    char got[sizeof text] = {0};
    assert_int_equal(read(reader, got, sizeof got), contents.size);
    assert_string_equal(got, text);
    assert_true(close(reader) == 0 && S_ISFIFO(mode_of("pipe")));
}

TEST(standard_output_is_added_to_where_it_is_a_file) {
    put("log", "before\n");
    int saved = dup(STDOUT_FILENO), log = open("log", O_WRONLY | O_APPEND | O_CLOEXEC);
    CHECK(fflush(stdout) == 0 && dup2(log, STDOUT_FILENO) >= 0);
    bool written = output_write("/proc/self/fd/1", &kind, &contents, &err);
    CHECK(dup2(saved, STDOUT_FILENO) >= 0 && close(saved) == 0 && close(log) == 0);
    assert_ok(written, err);
    assert_holds("log", "before\n# list: new");
}

TEST(a_path_that_cannot_be_a_file_is_refused) {
    assert_refused("", "name is needed");
    assert_refused(".", "is a directory");
    assert_refused("nowhere/file", "there is no directory nowhere");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_an_empty_file_or_an_earlier_output_is_replaced),
        cmocka_unit_test(a_private_file_stays_private_and_its_neighbour_stays),
        cmocka_unit_test(a_link_stays_a_link),
        cmocka_unit_test(a_pipe_is_written_to_if_something_reads_it),
        cmocka_unit_test(standard_output_is_added_to_where_it_is_a_file),
        cmocka_unit_test(a_path_that_cannot_be_a_file_is_refused),
    };
    CHECK(chdir(scratch_path("").text) == 0);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
