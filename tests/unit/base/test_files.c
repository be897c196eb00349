#include "common/base/files.h"

#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/base/text.h"
#include "tests/support/testing.h"

static Error err;

static void expect_contents(const char *path, const char *contents) {
    Buffer read = {0};
    assert_ok(file_read(&read, path, strlen(contents), &err), err);
    assert_string_equal(read.data, contents);
    buffer_free(&read);
}

static void expect_unreadable(const char *path, size_t limit, const char *cause) {
    Buffer read = {0};
    assert_false(file_read(&read, path, limit, &err));
    assert_contains(err.text, path);
    assert_contains(err.text, cause);
    assert_int_equal(err.status, EXIT_BAD_INPUT);
    buffer_free(&read);
}

TEST(paths_join_and_split) {
    assert_string_equal(path_join("a", "b").text, "a/b");
    assert_string_equal(path_join("a/", "b").text, "a/b");
    assert_string_equal(path_name("a/b/c.ini"), "c.ini");
    assert_string_equal(path_parent("a/b/c").text, "a/b");
    assert_string_equal(path_parent("/a").text, "/");
    assert_string_equal(path_parent("a").text, ".");
}

TEST(a_path_too_long_names_no_other_file) {
    char slashes[PATH_MAX] = "";
    memset(slashes, '/', PATH_MAX - 1);
    assert_true(file_exists(slashes));
    assert_false(file_exists(path_join(slashes, "a").text));
}

TEST(a_file_reads_back_up_to_the_limit) {
    Path path = scratch_path("file");
    assert_ok(file_write(path.text, "longer", 6, &err), err);
    expect_contents(path.text, "longer");
    expect_unreadable(path.text, 5, "larger than the limit of 5 B");
    assert_ok(file_write(path.text, "", 0, &err), err);
    expect_contents(path.text, "");
    expect_unreadable(scratch_path("absent").text, 5, "No such file");
    expect_unreadable(scratch_path("").text, 5, "it is a directory");
    expect_unreadable("/dev/zero", 100000, "larger than the limit");
}

TEST(a_pipe_reads_like_a_file) {
    int ends[2];
    char path[32];
    assert_true(pipe(ends) == 0 && file_write_all(ends[1], "piped", 5) && close(ends[1]) == 0);
    text_format(path, sizeof path, "/proc/self/fd/%d", ends[0]);
    expect_contents(path, "piped");
    close(ends[0]);
}

TEST(a_failed_write_keeps_the_old_contents) {
    Path path = scratch_path("kept");
    assert_ok(file_write(path.text, "old", 3, &err), err);
    struct rlimit usual;
    CHECK(getrlimit(RLIMIT_FSIZE, &usual) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, usual.rlim_max}) == 0);
    bool written = file_write(path.text, "too much", 8, &err);
    CHECK(setrlimit(RLIMIT_FSIZE, &usual) == 0);
    assert_false(written);
    assert_contains(err.text, "kept: File too large");
    expect_contents(path.text, "old");
    assert_int_equal(glob(scratch_path("*.part").text, 0, NULL, &(glob_t){0}), GLOB_NOMATCH);
}

TEST(directories_are_made_with_their_parents) {
    for (int i = 0; i < 2; i++) assert_ok(directory_make(scratch_path("a/b//c/").text, &err), err);
    assert_true(directory_exists(scratch_path("a/b/c").text));
    assert_ok(file_write(scratch_path("a/f").text, "", 0, &err), err);
    assert_false(directory_make(scratch_path("a/f/g").text, &err));
    assert_contains(err.text, "a/f: a file has that name");
    assert_false(directory_make("", &err));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_join_and_split),
        cmocka_unit_test(a_path_too_long_names_no_other_file),
        cmocka_unit_test(a_file_reads_back_up_to_the_limit),
        cmocka_unit_test(a_pipe_reads_like_a_file),
        cmocka_unit_test(a_failed_write_keeps_the_old_contents),
        cmocka_unit_test(directories_are_made_with_their_parents),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
