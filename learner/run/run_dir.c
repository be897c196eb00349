#include "learner/run/run_dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/text.h"
#include "learner/checkpoint/replay_deltas.h"
#include "learner/report/caller.h"
#include "learner/report/episode_log.h"
#include "learner/report/events.h"

static const char RUNS[] = "runs", LOCK[] = ".lock";

// Checks the directory, or if it is still to be made, the nearest one above it that exists.
static bool check_writable(const char *path, Error *err) {
    Path place;
    text_copy(place.text, sizeof place.text, path);
    struct stat info;
    while (lstat(place.text, &info) != 0) {
        Path parent = path_parent(place.text);
        if ((errno != ENOENT && errno != ENOTDIR) || text_equal(parent.text, place.text))
            return bad_input(err, "cannot put a run in %.800s: %s", path, strerror(errno));
        place = parent;
    }
    if (!directory_exists(place.text))
        return bad_input(err, "cannot put a run in %.400s: %.400s is not a directory", path,
                         place.text);
    return access(place.text, W_OK | X_OK) == 0 ||
           bad_input(err, "cannot put a run in %.400s: cannot write to %.400s: %s", path,
                     place.text, strerror(errno));
}

bool run_dir_check_no_experiment(const RunDir *dir, Error *err) {
    static const char *const kinds[][2] = {{"sweep.json", "sweep"},
                                           {"walk-forward.json", "walk-forward"}};
    for (int i = 0; dir->locked && i < COUNT_OF(kinds); i++)
        if (folder_has(&dir->folder, kinds[i][0]))
            return bad_input(err,
                             "%.800s holds a %s, which rondo %s resumes; name another --run-dir",
                             dir->path.text, kinds[i][1], kinds[i][1]);
    return true;
}

bool run_dir_check_unused(const RunDir *dir, Error *err) {
    static const char *const signs[] = {"config.ini",     "policy.safetensors", "best.safetensors",
                                        "metrics.jsonl",  "evaluations.jsonl",  "summary.json",
                                        EPISODE_LOG_NAME, "description.json"};
    const char *sign = NULL;
    for (int i = 0; i < COUNT_OF(signs) && !sign; i++)
        if (folder_has(&dir->folder, signs[i])) sign = signs[i];
    if (!sign && events_exist(&dir->folder)) sign = "TensorBoard files";
    return !sign || bad_input(err,
                              "%.800s already holds a run (its %s), with no checkpoint to resume; "
                              "name another --run-dir",
                              dir->path.text, sign);
}

static bool cannot_lock(const RunDir *dir, Error *err) {
    if (errno == EWOULDBLOCK)
        return bad_input(err, "another command is using %.800s; name another --run-dir",
                         dir->path.text);
    return failure(err, "cannot lock %.800s: %s", folder_path(&dir->folder, LOCK).text,
                   strerror(errno));
}

// Other hosts see only a lock on a file that is open for writing. Its holder removes it, so the
// file that has been locked must still be the one of that name.
static bool lock_file(RunDir *dir, Error *err) {
    for (;;) {
        bool is_new = !folder_has(&dir->folder, LOCK);
        struct stat held, named;
        dir->lock = openat(dir->folder.fd, LOCK,
                           O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);
        if (dir->lock < 0 || flock(dir->lock, LOCK_EX | LOCK_NB) != 0 ||
            fstat(dir->lock, &held) != 0)
            return cannot_lock(dir, err);
        bool has_name = fstatat(dir->folder.fd, LOCK, &named, AT_SYMLINK_NOFOLLOW) == 0;
        if (!has_name && errno != ENOENT) return cannot_lock(dir, err);
        if (has_name && file_is_same(&held, &named)) {
            dir->removes_lock = is_new;
            return true;
        }
        close(dir->lock);
    }
}

// On this host the directory's own lock holds too, even if someone removes the file. Not every file
// system has one.
static bool lock(RunDir *dir, Error *err) {
    if (flock(dir->folder.fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return cannot_lock(dir, err);
    return lock_file(dir, err);
}

static bool take(RunDir *dir, bool may_resume, Error *err) {
    if (!folder_open(&dir->folder, dir->path.text, err)) return false;
    dir->locked = true;
    dir->lock = -1;
    if (lock(dir, err) && ((may_resume && folder_has(&dir->folder, CHECKPOINT_FOLDER)) ||
                           run_dir_check_unused(dir, err)))
        return true;
    run_dir_close(dir);
    return false;
}

bool run_dir_reserve(RunDir *dir, const char *given, Error *err) {
    if (!given) return check_writable(RUNS, err);
    if (!given[0] || !text_copy(dir->path.text, sizeof dir->path.text, given))
        return bad_input(err, "--run-dir must have 1 to %d bytes", PATH_MAX - 1);
    return check_writable(given, err) && (!directory_exists(given) || take(dir, true, err));
}

long run_dir_number(const char *entry, const char *name) {
    if (!text_starts_with(entry, name) || entry[strlen(name)] != '-') return 0;
    const char *digits = entry + strlen(name) + 1;
    size_t count = strspn(digits, "0123456789");
    return count > 9 || digits[count] ? 0 : strtol(digits, NULL, 10);
}

// Gaps are not filled, so that a higher number is always a later run.
static bool find_last_number(long *last, const char *name, Error *err) {
    DIR *runs = opendir(RUNS);
    if (!runs) return bad_input(err, "cannot read %s: %s", RUNS, strerror(errno));
    for (const struct dirent *entry; (entry = readdir(runs));)
        *last = MAX(*last, run_dir_number(entry->d_name, name));
    closedir(runs);
    return true;
}

// Of several learners that try one number, mkdir lets exactly one have it.
static bool make_numbered(RunDir *dir, const char *name, Error *err) {
    long number = 0;
    if (!directory_make(RUNS, err) || !find_last_number(&number, name, err)) return false;
    do {
        CHECK(
            text_format(dir->path.text, sizeof dir->path.text, "%s/%s-%ld", RUNS, name, ++number));
        if (mkdir(dir->path.text, 0777) == 0) return true;
    } while (errno == EEXIST);
    return bad_input(err, "cannot make the directory %s: %s", dir->path.text, strerror(errno));
}

bool run_dir_create(RunDir *dir, const char *name, Error *err) {
    if (!dir->locked) {
        bool made =
            dir->path.text[0] ? directory_make(dir->path.text, err) : make_numbered(dir, name, err);
        if (!made || !take(dir, false, err)) return false;
    }
    dir->removes_lock = true;
    caller_tell_directory(dir->path.text);
    return true;
}

void run_dir_close(RunDir *dir) {
    if (!dir->locked) return;
    if (dir->removes_lock) folder_remove(&dir->folder, LOCK);
    if (dir->lock >= 0) close(dir->lock);
    folder_close(&dir->folder);
    dir->locked = dir->removes_lock = false;
}
