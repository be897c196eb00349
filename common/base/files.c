#include "common/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

bool file_exists(const char *path) { return access(path, F_OK) == 0; }

bool directory_exists(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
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

bool file_sync(const char *path, Error *err) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    return (fd >= 0 && sync_and_close(fd)) ||
           failure(err, "cannot sync %s: %s", path, strerror(errno));
}

static bool write_new(const char *path, const void *data, size_t bytes) {
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0) return false;
    if (file_write_all(fd, data, bytes)) return sync_and_close(fd);
    int cause = errno;
    close(fd);
    errno = cause;
    return false;
}

bool file_write(const char *path, const void *data, size_t bytes, Error *err) {
    Path draft;
    if (!text_format(draft.text, sizeof draft.text, "%s.part", path))
        return failure(err, "cannot write %s: the path is too long", path);
    if (!write_new(draft.text, data, bytes) || rename(draft.text, path) != 0) {
        error_set(err, EXIT_FAILED, "cannot write %s: %s", path, strerror(errno));
        unlink(draft.text);
        return false;
    }
    return file_sync(path_parent(path).text, err);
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
