#include "common/base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_stream(const struct stat *info) {
    return S_ISFIFO(info->st_mode) || S_ISCHR(info->st_mode);
}

// Standard output or error if it is this file, as /dev/stdout is, or else -1.
static int standard_stream(const struct stat *info) {
    struct stat stream;
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (fstat(fd, &stream) == 0 && file_is_same(&stream, info)) return fd;
    return -1;
}

static bool cannot_write(const char *path, int status, Error *err) {
    error_set(err, status, "cannot write %.900s: %s", path, strerror(errno));
    return false;
}

static bool check_new(const char *path, Error *err) {
    struct stat link;
    if (lstat(path, &link) == 0) return bad_input(err, "%.900s is a link to nothing", path);
    Path parent = path_parent(path);
    if (!directory_exists(parent.text))
        return bad_input(err, "cannot write %.400s: there is no directory %.400s", path,
                         parent.text);
    return access(parent.text, W_OK | X_OK) == 0 || cannot_write(path, EXIT_BAD_INPUT, err);
}

static bool check_earlier(const char *path, const OutputKind *kind, Error *err) {
    char head[OUTPUT_MAX_HEAD];
    size_t length = strlen(kind->mark);
    CHECK(kind->latest + length <= sizeof head);
    FILE *file = fopen(path, "re");
    if (!file) return bad_input(err, "cannot read %.900s: %s", path, strerror(errno));
    size_t bytes = fread(head, 1, kind->latest + length, file);
    (void)fclose(file);
    return memmem(head, bytes, kind->mark, length) ||
           bad_input(err, "%.800s holds something other than %s; name a new file, or delete it",
                     path, kind->what);
}

bool output_check(const char *path, const OutputKind *kind, Error *err) {
    struct stat info;
    if (!path[0]) return bad_input(err, "a file's name is needed");
    if (stat(path, &info) != 0)
        return errno == ENOENT ? check_new(path, err) : cannot_write(path, EXIT_BAD_INPUT, err);
    if (standard_stream(&info) >= 0) return true;
    if (S_ISDIR(info.st_mode)) return bad_input(err, "%.900s is a directory", path);
    if (!S_ISREG(info.st_mode) && !is_stream(&info))
        return bad_input(err, "%.900s is not an ordinary file", path);
    if (access(path, W_OK) != 0) return cannot_write(path, EXIT_BAD_INPUT, err);
    return is_stream(&info) || info.st_size == 0 || check_earlier(path, kind, err);
}

// It is opened without waiting, or a pipe that nothing reads would hold the command for ever.
static bool write_stream(const char *path, const Buffer *contents, Error *err) {
    int fd = open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 && errno == ENXIO)
        return bad_input(err, "%.900s is not an ordinary file, and nothing is reading it", path);
    bool written = (fd >= 0 && fcntl(fd, F_SETFL, 0) == 0 &&
                    file_write_all(fd, contents->data, contents->size)) ||
                   cannot_write(path, EXIT_FAILED, err);
    if (fd >= 0) close(fd);
    return written;
}

bool output_write(const char *path, const OutputKind *kind, const Buffer *contents, Error *err) {
    if (!output_check(path, kind, err)) return false;
    struct stat info;
    bool exists = stat(path, &info) == 0;
    int standard = exists ? standard_stream(&info) : -1;
    if (standard >= 0)
        return (fflush(stdout) == 0 && file_write_all(standard, contents->data, contents->size)) ||
               cannot_write(path, EXIT_FAILED, err);
    if (exists && is_stream(&info)) return write_stream(path, contents, err);
    return file_write(path, contents->data, contents->size, err);
}
