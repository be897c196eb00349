#include "learner/run_dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/text.h"
#include "learner/report/events.h"

static const char RUNS[] = "runs";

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

bool run_dir_check_unused(const RunDir *dir, Error *err) {
    static const char *const signs[] = {"config.ini",    "policy.safetensors", "best.safetensors",
                                        "metrics.jsonl", "evaluations.jsonl",  "summary.json"};
    const char *sign = NULL;
    for (int i = 0; i < COUNT_OF(signs) && !sign; i++)
        if (file_exists(run_dir_file(dir, signs[i]).text)) sign = signs[i];
    if (!sign && events_exist(dir->path.text)) sign = "TensorBoard files";
    return !sign || bad_input(err,
                              "%.800s already holds a run (its %s), with no checkpoint to resume; "
                              "name another --run-dir",
                              dir->path.text, sign);
}

// The lock is on the directory itself, so it leaves no file and ends with the process.
static bool take(RunDir *dir, bool may_resume, Error *err) {
    const char *path = dir->path.text;
    dir->lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir->lock < 0) return bad_input(err, "cannot open %.800s: %s", path, strerror(errno));
    dir->locked = true;
    if (flock(dir->lock, LOCK_EX | LOCK_NB) == 0) {
        if ((may_resume && directory_exists(run_dir_file(dir, "checkpoint").text)) ||
            run_dir_check_unused(dir, err))
            return true;
    } else if (errno == EWOULDBLOCK) {
        error_set(err, EXIT_BAD_INPUT, "another learner is using %.800s; name another --run-dir",
                  path);
    } else {
        error_set(err, EXIT_FAILED, "cannot lock %.800s: %s", path, strerror(errno));
    }
    run_dir_close(dir);
    return false;
}

bool run_dir_reserve(RunDir *dir, const char *given, Error *err) {
    if (!given) return check_writable(RUNS, err);
    if (!given[0] || !text_copy(dir->path.text, sizeof dir->path.text, given))
        return bad_input(err, "--run-dir must have 1 to %d bytes", PATH_MAX - 1);
    return check_writable(given, err) && (!directory_exists(given) || take(dir, true, err));
}

// Gaps are not filled, so that a higher number is always a later run.
static bool find_last_number(long *last, const char *name, Error *err) {
    DIR *runs = opendir(RUNS);
    if (!runs) return bad_input(err, "cannot read %s: %s", RUNS, strerror(errno));
    size_t length = strlen(name);
    for (const struct dirent *entry; (entry = readdir(runs));) {
        if (!text_starts_with(entry->d_name, name) || entry->d_name[length] != '-') continue;
        const char *digits = entry->d_name + length + 1;
        size_t count = strspn(digits, "0123456789");
        if (count > 9 || digits[count]) continue;
        long number = strtol(digits, NULL, 10);
        *last = MAX(*last, number);
    }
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
    if (dir->locked) return true;
    bool made =
        dir->path.text[0] ? directory_make(dir->path.text, err) : make_numbered(dir, name, err);
    return made && take(dir, false, err);
}

void run_dir_close(RunDir *dir) {
    if (dir->locked) close(dir->lock);
    dir->locked = false;
}
