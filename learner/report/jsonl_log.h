// JSON on disk: files that grow by an object a line, and files of one object.
#pragma once

#include <jansson.h>

#include "common/base/folder.h"

// Starts as {0}.
typedef struct {
    Path path;
    bool is_open;
    int fd;
    int64_t *bytes; // the file's length, which its owner keeps
    Buffer line;    // what is about to be written
} JsonlLog;

// Cuts the file back to *bytes, and makes it if it is missing. If it is shorter, *bytes follows it.
bool jsonl_log_open(JsonlLog *jsonl, const Folder *folder, const char *name, int64_t *bytes,
                    Error *err);

// The same, but cuts it after the last whole line that `keeps` accepts, and sets *bytes.
typedef bool (*LineTest)(const char *line, const void *context);
bool jsonl_log_open_at_line(JsonlLog *jsonl, const Folder *folder, const char *name, int64_t *bytes,
                            LineTest keeps, const void *context, Error *err);
void jsonl_log_close(JsonlLog *jsonl);

// Both take the object. A line costs one write and is not synced; if it fails, none of it stays.
bool jsonl_log_append(JsonlLog *jsonl, json_t *object, Error *err);
bool jsonl_log_write_whole(const Folder *folder, const char *name, json_t *object, Error *err);

// As jsonl_log_append, for whatever the caller has put in `line`, which this empties.
bool jsonl_log_write_line(JsonlLog *jsonl, Error *err);
void jsonl_log_add(JsonlLog *jsonl, json_t *object); // takes the object, and adds it to `line`
