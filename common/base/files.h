// Whole files in and out. Every error names the path and the cause.
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "common/base/buffer.h"
#include "common/base/error.h"

typedef struct {
    char text[PATH_MAX];
} Path;

// A path too long to hold comes back as one that no call will accept.
Path path_join(const char *directory, const char *name);
const char *path_name(const char *path); // what follows the last slash
Path path_parent(const char *path);
Path path_printable(const char *path); // see text_make_printable

bool file_exists(const char *path);
bool directory_exists(const char *path);
bool file_is_same(const struct stat *a, const struct stat *b);

// Appends the file to `out`. A missing or unreadable file, or one over `limit` bytes, is bad input.
bool file_read(Buffer *out, const char *path, size_t limit, Error *err);

// Replaces the file in one step: a crash leaves either the old contents or the new. It keeps
// its permissions, and a link to it stays a link. For a path that a user names, see output.h.
bool file_write(const char *path, const void *data, size_t bytes, Error *err);

// Writes and syncs the new file `draft`, and renames it to `name`; or returns false with errno set.
bool file_replace_at(int directory, const char *name, const char *draft, const void *data,
                     size_t bytes);

// Writes all the bytes to a descriptor, or returns false with errno set.
bool file_write_all(int fd, const void *data, size_t bytes);

// Makes the directory and its missing parents.
bool directory_make(const char *path, Error *err);
