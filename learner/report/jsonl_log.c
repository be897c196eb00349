#include "learner/report/jsonl_log.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "learner/report/console.h"

enum { DIGITS = 7 }; // as many as a float has

static bool cannot_write(const JsonlLog *jsonl, Error *err) {
    return failure(err, "cannot write %s: %s", jsonl->path.text, strerror(errno));
}

static bool open_file(JsonlLog *jsonl, const Folder *folder, const char *name, int64_t *bytes,
                      Error *err) {
    *jsonl = (JsonlLog){.path = folder_path(folder, name), .bytes = bytes};
    jsonl->fd = folder_edit(folder, name, err);
    jsonl->is_open = jsonl->fd >= 0;
    return jsonl->is_open;
}

// Without `keeps`, every whole line is kept.
static bool cut_after_line(JsonlLog *jsonl, LineTest keeps, const void *context, Error *err) {
    int fd = dup(jsonl->fd);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    char *line = NULL;
    size_t capacity = 0;
    int64_t offset = *jsonl->bytes = 0;
    for (ssize_t length; file && (length = getline(&line, &capacity, file)) > 0;) {
        offset += length;
        if (line[length - 1] == '\n' && (!keeps || keeps(line, context))) *jsonl->bytes = offset;
    }
    bool was_read = (file && feof(file)) ||
                    failure(err, "cannot read %s: %s", jsonl->path.text, strerror(errno));
    free(line);
    if (file) (void)fclose(file);
    return was_read && (offset == *jsonl->bytes || ftruncate(jsonl->fd, *jsonl->bytes) == 0 ||
                        cannot_write(jsonl, err));
}

bool jsonl_log_open(JsonlLog *jsonl, const Folder *folder, const char *name, int64_t *bytes,
                    Error *err) {
    struct stat info;
    if (!open_file(jsonl, folder, name, bytes, err)) return false;
    if (fstat(jsonl->fd, &info) != 0) return cannot_write(jsonl, err);
    if (info.st_size < *bytes) {
        console_warn("%s has lost some of its lines; new ones follow what is left",
                     jsonl->path.text);
        return cut_after_line(jsonl, NULL, NULL, err);
    }
    return info.st_size == *bytes || ftruncate(jsonl->fd, *bytes) == 0 || cannot_write(jsonl, err);
}

bool jsonl_log_open_at_line(JsonlLog *jsonl, const Folder *folder, const char *name, int64_t *bytes,
                            LineTest keeps, const void *context, Error *err) {
    return open_file(jsonl, folder, name, bytes, err) && cut_after_line(jsonl, keeps, context, err);
}

void jsonl_log_close(JsonlLog *jsonl) {
    if (jsonl->is_open) close(jsonl->fd);
    jsonl->is_open = false;
    buffer_free(&jsonl->line);
}

static int add_text(const char *text, size_t bytes, void *buffer) {
    buffer_add(buffer, text, bytes);
    return 0;
}

static void print_object(Buffer *out, json_t *object, size_t layout) {
    CHECK(json_dump_callback(object, add_text, out, layout | JSON_REAL_PRECISION(DIGITS)) == 0);
    buffer_add(out, "\n", 1);
    json_decref(object);
}

void jsonl_log_add(JsonlLog *jsonl, json_t *object) { print_object(&jsonl->line, object, 0); }

bool jsonl_log_append(JsonlLog *jsonl, json_t *object, Error *err) {
    jsonl_log_add(jsonl, object);
    return jsonl_log_write_line(jsonl, err);
}

bool jsonl_log_write_line(JsonlLog *jsonl, Error *err) {
    size_t bytes = jsonl->line.size;
    jsonl->line.size = 0;
    if (file_write_all(jsonl->fd, jsonl->line.data, bytes)) {
        *jsonl->bytes += (int64_t)bytes;
        return true;
    }
    cannot_write(jsonl, err);
    if (ftruncate(jsonl->fd, *jsonl->bytes) != 0)
        return failure(err, "%s; its last line may be incomplete", err->text);
    return false;
}

bool jsonl_log_write_whole(const Folder *folder, const char *name, json_t *object, Error *err) {
    Buffer text = {0};
    print_object(&text, object, JSON_INDENT(2));
    bool ok = folder_write(folder, name, text.data, text.size, err);
    buffer_free(&text);
    return ok;
}
