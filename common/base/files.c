#include "common/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/host.h"
#include "common/base/text.h"

Path path_join(const char *directory, const char *name) {
    Path path;
    const char *slash = text_ends_with(directory, "/") ? "" : "/";
    if (!text_format(path.text, sizeof path.text, "%s%s%s", directory, slash, name))
        memset(path.text, '.', NAME_MAX + 1); // ENAMETOOLONG, rather than some other file
    return path;
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

Path path_parent(const char *path) {
    Path parent;
    text_copy(parent.text, sizeof parent.text, path);
    char *slash = strrchr(parent.text, '/');
    if (!slash) return (Path){"."};
    slash[slash == parent.text] = '\0';
    return parent;
}

Path path_printable(const char *path) {
    Path shown;
    text_copy(shown.text, sizeof shown.text, path);
    text_make_printable(shown.text);
    return shown;
}

bool file_exists(const char *path) { return access(path, F_OK) == 0; }

bool directory_exists(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

bool file_is_same(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool read_to_end(Buffer *out, int fd, const char *path, size_t limit, Error *err) {
    struct stat info;
    if (fstat(fd, &info) != 0) return bad_input(err, "cannot read %s: %s", path, strerror(errno));
    size_t start = out->size, block = (size_t)info.st_size + 1; // pipes report no size
    while ((size_t)info.st_size <= limit && out->size - start <= limit) {
        ssize_t got = read(fd, buffer_extend(out, block), block);
        out->size -= block - (size_t)MAX(got, 0);
        out->data[out->size] = '\0';
        if (got == 0) return true;
        if (got < 0 && errno != EINTR)
            return bad_input(err, "cannot read %s: %s", path, strerror(errno));
        block = info.st_size > 0 ? MAX(out->capacity - out->size - 1, 1) : 65536;
    }
    return bad_input(err, "%s is larger than the limit of %s", path,
                     label_bytes((double)limit).text);
}

bool file_read(Buffer *out, const char *path, size_t limit, Error *err) {
    if (directory_exists(path)) return bad_input(err, "cannot read %s: it is a directory", path);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return bad_input(err, "cannot read %s: %s", path, strerror(errno));
    bool ok = read_to_end(out, fd, path, limit, err);
    close(fd);
    return ok;
}

bool file_write_all(int fd, const void *data, size_t bytes) {
    for (const char *next = data; bytes > 0;) {
        ssize_t written = write(fd, next, bytes);
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) return false;
        next += written;
        bytes -= (size_t)written;
    }
    return true;
}

static bool sync_and_close(int fd) {
    // Some network file systems cannot sync a directory, and say EINVAL.
    bool synced = fsync(fd) == 0 || errno == EINVAL;
    int cause = errno;
    if (close(fd) != 0) return false;
    errno = cause;
    return synced;
}

// Waits until what was written to a file or a directory is on the disk.
static bool file_sync(const char *path, Error *err) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    return (fd >= 0 && sync_and_close(fd)) ||
           failure(err, "cannot sync %s: %s", path, strerror(errno));
}

// Only root can give a file away, and some file systems have no modes, so neither call must work.
static void copy_permissions(int fd, int directory, const char *name) {
    struct stat old;
    if (fstatat(directory, name, &old, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(old.st_mode)) return;
    (void)!fchown(fd, old.st_uid, old.st_gid);
    (void)fchmod(fd, old.st_mode & ACCESSPERMS);
}

bool file_replace_at(int directory, const char *name, const char *draft, const void *data,
                     size_t bytes) {
    int fd = openat(directory, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0) return false;
    copy_permissions(fd, directory, name);
    bool written = file_write_all(fd, data, bytes);
    int cause = errno;
    if (written && sync_and_close(fd) && renameat(directory, draft, directory, name) == 0)
        return true;
    if (written)
        cause = errno;
    else
        close(fd);
    (void)unlinkat(directory, draft, 0);
    errno = cause;
    return false;
}

// The draft's name is random, since any fixed one may be another file's.
bool file_write(const char *path, const void *data, size_t bytes, Error *err) {
    Path real;
    struct stat info;
    if (lstat(path, &info) == 0 && (stat(path, &info) != 0 || !S_ISREG(info.st_mode)))
        return failure(err, "cannot write %s: it is not an ordinary file", path);
    const char *target = realpath(path, real.text) ? real.text : path;
    char name[32];
    text_format(name, sizeof name, "rondo-%016" PRIx64 ".part", host_random());
    Path parent = path_parent(target);
    if (!file_replace_at(AT_FDCWD, target, path_join(parent.text, name).text, data, bytes))
        return failure(err, "cannot write %s: %s", path, strerror(errno));
    return file_sync(parent.text, err);
}

bool directory_make(const char *path, Error *err) {
    Path partial;
    if (!path[0] || !text_copy(partial.text, sizeof partial.text, path))
        return bad_input(err, "a directory's name must have 1 to %d bytes", PATH_MAX - 1);
    for (char *end = partial.text + 1;; end++) {
        char kept = *end;
        if (kept != '/' && kept != '\0') continue;
        *end = '\0';
        if (mkdir(partial.text, 0777) != 0) {
            const char *cause = errno == EEXIST ? "a file has that name" : strerror(errno);
            if (!directory_exists(partial.text))
                return bad_input(err, "cannot make the directory %s: %s", partial.text, cause);
        }
        if (kept == '\0') return true;
        *end = kept;
    }
}
