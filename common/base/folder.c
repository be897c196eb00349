#include "common/base/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "common/base/text.h"

// Without O_NONBLOCK, opening a pipe waits for its other end.
enum { CAUTIOUS = O_NONBLOCK | O_NOCTTY | O_CLOEXEC };

bool folder_open(Folder *folder, const char *path, Error *err) {
    text_copy(folder->path.text, sizeof folder->path.text, path);
    folder->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->fd >= 0) return true;
    bool is_mistake = errno == ENOENT || errno == ENOTDIR || errno == EACCES;
    error_set(err, is_mistake ? EXIT_BAD_INPUT : EXIT_FAILED, "cannot open %.800s: %s", path,
              strerror(errno));
    return false;
}

void folder_close(Folder *folder) {
    close(folder->fd);
    folder->fd = -1;
}

Path folder_location(const Folder *folder) {
    struct stat held, named;
    if (fstat(folder->fd, &held) == 0 && stat(folder->path.text, &named) == 0 &&
        file_is_same(&held, &named))
        return folder->path;
    char link[32];
    Path moved = {0};
    text_format(link, sizeof link, "/proc/self/fd/%d", folder->fd);
    return readlink(link, moved.text, sizeof moved.text - 1) > 0 ? moved : folder->path;
}

static void close_keeping_errno(int fd) {
    int cause = errno;
    if (fd >= 0) close(fd);
    errno = cause;
}

static int open_subfolder(const Folder *folder, const char *subfolder) {
    return openat(folder->fd, subfolder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | CAUTIOUS);
}

static int open_parent(const Folder *folder, const char *name) {
    return open_subfolder(folder, path_parent(name).text);
}

static int open_file(const Folder *folder, const char *name, int flags) {
    int parent = open_parent(folder, name);
    int fd = parent < 0 ? -1 : openat(parent, path_name(name), flags | CAUTIOUS, 0666);
    close_keeping_errno(parent);
    return fd;
}

static bool not_ordinary(const Folder *folder, const char *name, const char *kind, Error *err) {
    return bad_input(err, "%.800s is a link or is not an ordinary %s; replace it with a copy",
                     folder_path(folder, name).text, kind);
}

static bool cannot(const char *verb, const Folder *folder, const char *name, Error *err) {
    return failure(err, "cannot %s %.800s: %s", verb, folder_path(folder, name).text,
                   strerror(errno));
}

static bool cannot_enter(const Folder *folder, const char *subfolder, Error *err) {
    return errno == ENOTDIR || errno == ELOOP ? not_ordinary(folder, subfolder, "directory", err)
                                              : cannot("read", folder, subfolder, err);
}

bool folder_has(const Folder *folder, const char *name) {
    struct stat info;
    return fstatat(folder->fd, name, &info, AT_SYMLINK_NOFOLLOW) == 0 || errno != ENOENT;
}

bool folder_make(const Folder *folder, const char *subfolder, Error *err) {
    if (mkdirat(folder->fd, subfolder, 0777) != 0 && errno != EEXIST)
        return cannot("make", folder, subfolder, err);
    int fd = open_subfolder(folder, subfolder);
    close_keeping_errno(fd);
    return fd >= 0 || cannot_enter(folder, subfolder, err);
}

bool folder_list(const Folder *folder, const char *subfolder,
                 void (*visit)(const char *name, void *context), void *context, Error *err) {
    int fd = open_subfolder(folder, subfolder);
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    if (!directory) {
        close_keeping_errno(fd);
        return errno == ENOENT || cannot_enter(folder, subfolder, err);
    }
    for (const struct dirent *entry; errno = 0, (entry = readdir(directory));)
        visit(entry->d_name, context);
    bool listed = errno == 0 || cannot("read", folder, subfolder, err);
    (void)closedir(directory);
    return listed;
}

static bool read_whole(Buffer *out, int fd, size_t bytes) {
    char *next = buffer_extend(out, bytes);
    while (bytes > 0) {
        ssize_t got = read(fd, next, bytes);
        if (got < 0 && errno == EINTR) continue;
        if (got == 0) errno = EIO; // it is shorter than its size
        if (got <= 0) return false;
        next += got;
        bytes -= (size_t)got;
    }
    return read(fd, &(char){0}, 1) >= 0;
}

bool folder_read(Buffer *out, const Folder *folder, const char *name, size_t limit, Error *err) {
    int fd = open_file(folder, name, O_RDONLY);
    struct stat info;
    bool ok = false;
    if (fd < 0 || fstat(fd, &info) != 0) {
        bool is_missing = errno == ENOENT;
        cannot("read", folder, name, err);
        if (is_missing) err->status = EXIT_BAD_INPUT;
    } else if (!S_ISREG(info.st_mode)) {
        not_ordinary(folder, name, "file", err);
    } else if ((size_t)info.st_size > limit) {
        error_set(err, EXIT_BAD_INPUT, "%.800s is larger than the limit of %s",
                  folder_path(folder, name).text, label_bytes((double)limit).text);
    } else {
        ok = read_whole(out, fd, (size_t)info.st_size) || cannot("read", folder, name, err);
    }
    close_keeping_errno(fd);
    return ok;
}

// Whatever has the draft's name is a leftover, and goes.
static Path clear_draft(const Folder *folder, const char *name) {
    Path draft;
    CHECK(text_format(draft.text, sizeof draft.text, "%s.part", name));
    folder_remove(folder, draft.text);
    return draft;
}

bool folder_write(const Folder *folder, const char *name, const void *data, size_t bytes,
                  Error *err) {
    Path draft = clear_draft(folder, name);
    int parent = open_parent(folder, name);
    // Some network file systems cannot sync a directory, and say EINVAL.
    bool written = parent >= 0 &&
                   file_replace_at(parent, path_name(name), path_name(draft.text), data, bytes) &&
                   (fsync(parent) == 0 || errno == EINVAL);
    close_keeping_errno(parent);
    return written || cannot("write", folder, name, err);
}

// Takes `shared`, the open file.
static bool replace_with_copy(const Folder *folder, const char *name, int shared, mode_t mode,
                              Error *err) {
    Path draft = clear_draft(folder, name);
    int copy = open_file(folder, draft.text, O_WRONLY | O_CREAT | O_EXCL);
    ssize_t sent = copy < 0 ? -1 : 1;
    if (copy >= 0) (void)fchmod(copy, mode & ACCESSPERMS);
    while (sent > 0) sent = sendfile(copy, shared, NULL, 1 << 30);
    bool copied = ((sent == 0 && fsync(copy) == 0) || cannot("copy", folder, name, err)) &&
                  folder_rename(folder, draft.text, name, err);
    close_keeping_errno(copy);
    close(shared);
    if (!copied) folder_remove(folder, draft.text);
    return copied;
}

int folder_edit(const Folder *folder, const char *name, Error *err) {
    const int flags = O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW;
    struct stat info;
    if (fstatat(folder->fd, name, &info, AT_SYMLINK_NOFOLLOW) == 0 && !S_ISREG(info.st_mode)) {
        not_ordinary(folder, name, "file", err);
        return -1;
    }
    int fd = open_file(folder, name, flags);
    if (fd >= 0 && fstat(fd, &info) == 0 && info.st_nlink > 1) {
        if (!replace_with_copy(folder, name, fd, info.st_mode, err)) return -1;
        fd = open_file(folder, name, flags);
    }
    if (fd < 0) cannot("write", folder, name, err);
    return fd;
}

bool folder_rename(const Folder *folder, const char *from, const char *to, Error *err) {
    int parent = open_parent(folder, from);
    bool renamed = parent >= 0 && renameat(parent, path_name(from), parent, path_name(to)) == 0;
    close_keeping_errno(parent);
    return renamed || cannot("rename", folder, from, err);
}

void folder_remove(const Folder *folder, const char *name) {
    int parent = open_parent(folder, name);
    if (parent >= 0) (void)unlinkat(parent, path_name(name), 0);
    close_keeping_errno(parent);
}

void folder_sync(const Folder *folder, const char *name) {
    int fd = open_file(folder, name, O_RDONLY | O_NOFOLLOW);
    if (fd >= 0) (void)fsync(fd);
    close_keeping_errno(fd);
}
