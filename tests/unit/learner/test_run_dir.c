#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/text.h"
#include "learner/run/run_dir.h"
#include "tests/support/testing.h"

static RunDir open_run(const char *given, const char *name) {
    RunDir dir = {0};
    Error err;
    assert_ok(run_dir_reserve(&dir, given, &err) && run_dir_create(&dir, name, &err), err);
    assert_true(directory_exists(dir.path.text));
    return dir;
}

static void assert_refused(const char *given, const char *part) {
    RunDir dir = {0};
    Error err;
    assert_false(run_dir_reserve(&dir, given, &err));
    assert_contains(err.text, part);
    assert_int_equal(err.status, EXIT_BAD_INPUT);
    assert_false(dir.locked);
}

static void assert_next_is(const char *name, const char *path) {
    RunDir dir = open_run(NULL, name);
    assert_string_equal(dir.path.text, path);
    run_dir_close(&dir);
}

TEST(reserving_makes_nothing) {
    RunDir numbered = {0}, given = {0};
    Error err;
    assert_ok(run_dir_reserve(&numbered, NULL, &err), err);
    assert_ok(run_dir_reserve(&given, "a/b/c/", &err), err);
    assert_false(file_exists("runs") || file_exists("a"));
    assert_ok(run_dir_create(&given, "unused", &err), err);
    assert_true(directory_exists("a/b/c"));
    assert_string_equal(folder_path(&given.folder, "x").text, "a/b/c/x");
    run_dir_close(&given);
    run_dir_close(&numbered);
}

TEST(numbers_follow_the_highest) {
    assert_next_is("snake", "runs/snake-1");
    assert_next_is("snake", "runs/snake-2");
    static const char *const others[] = {"snake-9", "snake-grid-50", "snake-60.bak", "snake70",
                                         "snake-99999999999999999999"};
    for (int i = 0; i < COUNT_OF(others); i++)
        assert_int_equal(mkdir(path_join("runs", others[i]).text, 0777), 0);
    assert_next_is("snake", "runs/snake-10");
    assert_next_is("snake-grid", "runs/snake-grid-51");
}

enum { RACERS = 8, RUNS_EACH = 25 };

static void *race(void *made) {
    for (int i = 0; i < RUNS_EACH; i++) {
        RunDir dir = {0};
        Error err;
        *(int *)made += run_dir_create(&dir, "race", &err);
        run_dir_close(&dir);
    }
    return NULL;
}

TEST(learners_that_start_together_get_different_numbers) {
    pthread_t threads[RACERS];
    int made[RACERS] = {0};
    for (int i = 0; i < RACERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, race, &made[i]), 0);
    for (int i = 0; i < RACERS; i++) assert_int_equal(pthread_join(threads[i], NULL), 0);
    for (int i = 0; i < RACERS; i++) assert_int_equal(made[i], RUNS_EACH);
    assert_next_is("race", "runs/race-201");
}

TEST(one_learner_at_a_time) {
    RunDir late = {0};
    Error err;
    assert_ok(run_dir_reserve(&late, "shared", &err), err);
    RunDir first = open_run("shared", "unused");
    assert_true(fcntl(first.lock, F_GETFD) & FD_CLOEXEC);
    assert_refused("./shared/", "another command is using ./shared/");
    assert_false(run_dir_create(&late, "unused", &err));
    assert_contains(err.text, "another command is using shared");
    run_dir_close(&first);
    run_dir_close(&first);
    RunDir second = open_run("shared", "unused");
    run_dir_close(&second);
}

// As a learner on another host does over NFS, where a directory's lock stays on each client.
TEST(a_lock_on_the_file_alone_keeps_a_learner_out) {
    assert_int_equal(mkdir("remote", 0777), 0);
    int theirs = open("remote/.lock", O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    assert_int_equal(flock(theirs, LOCK_EX), 0);
    assert_refused("remote", "another command is using remote");
    assert_true(file_exists("remote/.lock") && flock(theirs, LOCK_UN) == 0);
    RunDir dir = open_run("remote", "unused");
    assert_int_equal(flock(theirs, LOCK_EX | LOCK_NB), -1);
    assert_int_equal(fcntl(dir.lock, F_GETFL) & O_ACCMODE, O_RDWR);
    run_dir_close(&dir);
    assert_true(!file_exists("remote/.lock") && close(theirs) == 0);
}

TEST(a_run_is_never_overwritten) {
    RunDir late = {0};
    Error err;
    assert_ok(run_dir_reserve(&late, "old", &err), err);
    assert_ok(directory_make("old", &err) && file_write("old/config.ini", "x", 1, &err), err);
    assert_refused("old", "old already holds a run (its config.ini)");
    assert_false(run_dir_create(&late, "unused", &err));
    assert_contains(err.text, "already holds a run");
    assert_int_equal(rename("old/config.ini", "old/best.safetensors"), 0);
    assert_refused("old", "(its best.safetensors)");
    assert_int_equal(rename("old/best.safetensors", "old/notes.txt"), 0);
    RunDir dir = open_run("old", "unused");
    run_dir_close(&dir);
}

TEST(a_path_that_cannot_be_a_directory_is_refused) {
    Error err;
    assert_ok(file_write("plain", "x", 1, &err), err);
    assert_int_equal(symlink("nowhere", "dangling"), 0);
    assert_refused("plain", "plain is not a directory");
    assert_refused("plain/a/b", "plain/a/b: plain is not a directory");
    assert_refused("dangling", "dangling is not a directory");
    assert_refused("", "--run-dir must have");
    char name[PATH_MAX + 1] = {0};
    memset(name, 'a', NAME_MAX + 1);
    assert_refused(name, "File name too long");
    memset(name, 'a', PATH_MAX);
    assert_refused(name, "--run-dir must have");
}

// In a child, since root must give up its rights to be refused.
TEST(a_directory_that_cannot_be_written_is_refused) {
    const uid_t nobody = 65534;
    assert_int_equal(mkdir("sealed", 0555), 0);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        RunDir dir = {0};
        Error err;
        bool refused = chdir("sealed") == 0 && (getuid() != 0 || setuid(nobody) == 0) &&
                       !run_dir_reserve(&dir, NULL, &err) && strstr(err.text, "Permission denied");
        _exit(!refused);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reserving_makes_nothing),
        cmocka_unit_test(numbers_follow_the_highest),
        cmocka_unit_test(learners_that_start_together_get_different_numbers),
        cmocka_unit_test(one_learner_at_a_time),
        cmocka_unit_test(a_lock_on_the_file_alone_keeps_a_learner_out),
        cmocka_unit_test(a_run_is_never_overwritten),
        cmocka_unit_test(a_path_that_cannot_be_a_directory_is_refused),
        cmocka_unit_test(a_directory_that_cannot_be_written_is_refused),
    };
    CHECK(chdir(scratch_path("").text) == 0);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
