// JSON on disk: files that grow by an object a line, and files of one object.
#pragma once

#include <jansson.h>

#include "common/base/files.h"

// Starts as {0}.
typedef struct {
    Path path;
    bool is_open;
    int fd;
    int64_t *bytes; // the file's length, which its owner keeps
    Buffer line;    // what is about to be written
} Journal;

// Cuts the file back to *bytes, and makes it if it is missing. If it is shorter, *bytes follows it.
bool journal_open(Journal *journal, Path path, int64_t *bytes, Error *err);
void journal_close(Journal *journal);

// Both take the object. A line costs one write and is not synced; if it fails, none of it stays.
bool journal_append(Journal *journal, json_t *object, Error *err);
bool journal_write_whole(Path path, json_t *object, Error *err);

// As journal_append, for whatever the caller has put in `line`, which this empties.
bool journal_write_line(Journal *journal, Error *err);
