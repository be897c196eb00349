#include "tools/jobs/store.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/text.h"

// An evaluation has 7 digits, so it reads back exactly. Scores are computed anew from those.
enum { DIGITS = 15, MAX_FILE_BYTES = 1 << 30 };

static void print_json(Buffer *out, const json_t *json, size_t layout) {
    char *text = json_dumps(json, layout | JSON_REAL_PRECISION(DIGITS));
    CHECK(text);
    buffer_print(out, "%s\n", text);
    free(text);
}

static bool write_text(const Folder *folder, const char *name, Buffer *text, Error *err) {
    bool ok = folder_write(folder, name, text->size ? text->data : "", text->size, err);
    buffer_free(text);
    return ok;
}

bool store_json(const Folder *folder, const char *name, json_t *json, Error *err) {
    Buffer text = {0};
    print_json(&text, json, JSON_INDENT(2));
    json_decref(json);
    return write_text(folder, name, &text, err);
}

bool store_lines(const Folder *folder, const char *name, json_t *lines, Error *err) {
    Buffer text = {0};
    for (size_t i = 0; i < json_array_size(lines); i++)
        print_json(&text, json_array_get(lines, i), 0);
    json_decref(lines);
    return write_text(folder, name, &text, err);
}

bool store_line(const Folder *folder, const char *name, json_t *json, Error *err) {
    Buffer text = {0};
    print_json(&text, json, 0);
    json_decref(json);
    int fd = folder_edit(folder, name, err);
    bool ok = fd >= 0 && (file_write_all(fd, text.data, text.size) ||
                          failure(err, "cannot write %s: %s", folder_path(folder, name).text,
                                  strerror(errno)));
    if (fd >= 0) close(fd);
    buffer_free(&text);
    return ok;
}

json_t *store_read_json(const Folder *folder, const char *name, Error *err) {
    Buffer text = {0};
    json_t *json = NULL;
    if (folder_read(&text, folder, name, MAX_FILE_BYTES, err) &&
        !(json = json_loadb(text.data, text.size, 0, NULL)))
        error_set(err, EXIT_BAD_INPUT, "%.800s is damaged", folder_path(folder, name).text);
    buffer_free(&text);
    return json;
}

json_t *store_read_lines(const Folder *folder, const char *name, Error *err) {
    Buffer text = {0};
    json_t *lines = json_made(json_array());
    bool ok = !folder_has(folder, name) || folder_read(&text, folder, name, MAX_FILE_BYTES, err);
    for (size_t at = 0; ok && at < text.size;) {
        const char *end = memchr(text.data + at, '\n', text.size - at);
        if (!end) break;
        size_t length = (size_t)(end - text.data) - at;
        json_t *line = json_loadb(text.data + at, length, 0, NULL);
        ok = line || bad_input(err, "%.800s: line %zu is damaged", folder_path(folder, name).text,
                               json_array_size(lines) + 1);
        if (line) json_add(lines, line);
        at += length + 1;
    }
    buffer_free(&text);
    if (!ok) json_decref(lines);
    return ok ? lines : NULL;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk) {
    (void)info, (void)type, (void)walk;
    (void)remove(path);
    return 0;
}

void store_remove(const Folder *folder, const char *name) {
    (void)nftw(folder_path(folder, name).text, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

bool store_create(RunDir *dir, const Request *request, const char *kind, Error *err) {
    char source[64], name[80];
    request_name(source, sizeof source, request);
    text_format(name, sizeof name, "%s-%s", source, kind);
    return run_dir_create(dir, name, err);
}

// Definitions -------------------------------------------------------------------------------------

bool store_check_format(const json_t *definition, int newest, Error *err) {
    int format = 0;
    return json_get_int(&format, definition, "format", 1, INT_MAX, err) &&
           (format <= newest || bad_input(err, "its format %d is a newer Rondo's", format));
}

json_t *store_settings(const Config *config) {
    json_t *settings = json_made(json_object());
    for (int i = 0; i < config->count; i++)
        json_put(settings, config->entries[i].key, json_of_text(config->entries[i].value));
    return settings;
}

static const char *key_not_matched(json_t *one, const json_t *other) {
    const char *key;
    json_t *value;
    json_object_foreach(one, key, value) {
        if (!json_equal(value, json_object_get(other, key))) return key;
    }
    return NULL;
}

const char *store_changed_key(json_t *now, json_t *stored) {
    const char *key = key_not_matched(now, stored);
    return key ? key : key_not_matched(stored, now);
}
