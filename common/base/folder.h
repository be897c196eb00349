// An open directory whose files are reached through its descriptor. So a write lands in this
// directory wherever it has moved, and never outside it: no link is followed or written through.
//
// A `name` is "FILE" or "SUBFOLDER/FILE". Errors name the path that the folder was opened by. A
// link or a special file where one is not allowed is bad input; what the system fails at is not.
#pragma once

#include "common/base/files.h"

// A copy borrows the descriptor.
typedef struct {
    Path path;
    int fd;
} Folder;

bool folder_open(Folder *folder, const char *path, Error *err);
void folder_close(Folder *folder);

static inline Path folder_path(const Folder *folder, const char *name) {
    return path_join(folder->path.text, name);
}

// Its path, or if it has been moved since it was opened, its new one.
Path folder_location(const Folder *folder);

// False only if nothing has that name. A link counts, whatever it leads to.
bool folder_has(const Folder *folder, const char *name);

// Makes the subfolder if it is missing.
bool folder_make(const Folder *folder, const char *subfolder, Error *err);

// Calls `visit` with each name in a subfolder, or in "." itself. A missing one has none.
bool folder_list(const Folder *folder, const char *subfolder,
                 void (*visit)(const char *name, void *context), void *context, Error *err);

// Appends a file to `out`. This alone follows a link to a file. A missing file, or one over `limit`
// bytes, is bad input.
bool folder_read(Buffer *out, const Folder *folder, const char *name, size_t limit, Error *err);

// Replaces the file in one step. A crash may leave NAME.part.
bool folder_write(const Folder *folder, const char *name, const void *data, size_t bytes,
                  Error *err);

// Opens a file to read, append to and cut, and makes it if it is missing. One with other hard links
// is first replaced by a copy. Returns the descriptor, or -1.
int folder_edit(const Folder *folder, const char *name, Error *err);

// Both names are in the same subfolder.
bool folder_rename(const Folder *folder, const char *from, const char *to, Error *err);

// These two do what they can. The second waits until a file or a subfolder is on the disk.
void folder_remove(const Folder *folder, const char *name);
void folder_sync(const Folder *folder, const char *name);
