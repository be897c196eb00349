#include "common/base/data_files.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "common/base/memory.h"
#include "common/base/text.h"

enum { ALIGNMENT = 16 };

// Stands before each file's bytes.
typedef struct {
    uint64_t setting, bytes;
    char name[NAME_MAX + 1];
} Heading;

_Static_assert(sizeof(Heading) % ALIGNMENT == 0, "the bytes that follow are aligned");

// With at least one NUL.
static size_t padded(size_t bytes) { return (bytes / ALIGNMENT + 1) * ALIGNMENT; }

// Packing -----------------------------------------------------------------------------------------

typedef struct {
    PathList lists[DATA_SETTINGS];
    Heading *headings;
    int count;
    size_t bytes, packed_bytes;
} Survey;

static bool survey_file(Survey *survey, int setting, const char *path, Error *err) {
    struct stat info;
    if (stat(path, &info) != 0) return bad_input(err, "cannot read %s: %s", path, strerror(errno));
    if (!S_ISREG(info.st_mode)) return bad_input(err, "%s is not a plain file", path);
    size_t bytes = (size_t)info.st_size;
    if (bytes > DATA_MAX_BYTES - survey->bytes)
        return bad_input(err, "%s takes the data to %s, and the limit is %s", path,
                         label_bytes((double)survey->bytes + (double)bytes).text,
                         label_bytes(DATA_MAX_BYTES).text);
    Heading *heading = &survey->headings[survey->count++];
    *heading = (Heading){.setting = (uint64_t)setting, .bytes = bytes};
    text_copy(heading->name, sizeof heading->name, path_name(path));
    survey->bytes += bytes;
    survey->packed_bytes += sizeof(Heading) + padded(bytes);
    return true;
}

static bool survey_setting(Survey *survey, int setting, const char *path, Error *err) {
    if (!path || !path[0]) return true;
    PathList *list = &survey->lists[setting];
    if (!path_expand(list, path, err)) return false;
    if (list->count == 0)
        return bad_input(err, "%s %s",
                         directory_exists(path) ? "there are no files in"
                         : strpbrk(path, "*?[") ? "no file matches"
                                                : "there is no file or folder",
                         path);
    int count = survey->count + list->count;
    if (count > DATA_MAX_FILES)
        return bad_input(err, "%s takes the data to %d files, and the limit is %d", path, count,
                         DATA_MAX_FILES);
    survey->headings = memory_resize(survey->headings, (size_t)count * sizeof(Heading));
    for (int i = 0; i < list->count; i++)
        if (!survey_file(survey, setting, list->paths[i], err)) return false;
    return true;
}

static bool read_exactly(uint8_t *out, size_t bytes, const char *path, Error *err) {
    FILE *file = fopen(path, "rbe");
    if (!file) return bad_input(err, "cannot read %s: %s", path, strerror(errno));
    bool exact = fread(out, 1, bytes, file) == bytes && fgetc(file) == EOF && !ferror(file);
    const char *cause = ferror(file) ? strerror(errno) : "its size changed while it was read";
    (void)fclose(file);
    return exact || bad_input(err, "cannot read %s: %s", path, cause);
}

static bool read_surveyed(uint8_t *out, const Survey *survey, Error *err) {
    const Heading *heading = survey->headings;
    for (int setting = 0; setting < DATA_SETTINGS; setting++) {
        for (int i = 0; i < survey->lists[setting].count; i++, heading++) {
            memcpy(out, heading, sizeof *heading);
            out += sizeof *heading;
            if (!read_exactly(out, heading->bytes, survey->lists[setting].paths[i], err))
                return failure_in(err, "%s", data_keys[setting]);
            memset(out + heading->bytes, 0, padded(heading->bytes) - heading->bytes);
            out += padded(heading->bytes);
        }
    }
    return true;
}

static Blob *pack_surveyed(const Survey *survey, const void *preface, size_t bytes, Error *err) {
    Blob *pack = blob_try_new(padded(bytes) + survey->packed_bytes);
    if (!pack) {
        error_set(err, EXIT_FAILED, "no memory for %s of data files",
                  label_bytes((double)survey->bytes).text);
        return NULL;
    }
    memset(pack->data, 0, padded(bytes));
    memcpy(pack->data, preface, bytes);
    if (!read_surveyed(pack->data + padded(bytes), survey, err)) blob_release(&pack);
    return pack;
}

Blob *data_files_pack(const Config *env, const void *preface, size_t preface_bytes, Error *err) {
    Survey survey = {0};
    bool ok = true;
    for (int i = 0; ok && i < DATA_SETTINGS; i++)
        ok = survey_setting(&survey, i, config_get(env, data_keys[i]), err) ||
             failure_in(err, "%s", data_keys[i]);
    Blob *pack = ok ? pack_surveyed(&survey, preface, preface_bytes, err) : NULL;
    for (int i = 0; i < DATA_SETTINGS; i++) path_list_free(&survey.lists[i]);
    free(survey.headings);
    return pack;
}

// Unpacking ---------------------------------------------------------------------------------------

static bool unpack_file(DataFile *file, Reader *reader) {
    const char *start = (const char *)reader->next;
    Heading heading;
    reader_copy(reader, &heading, sizeof heading);
    if (reader->overrun || heading.setting >= DATA_SETTINGS || heading.bytes > DATA_MAX_BYTES ||
        !memchr(heading.name, '\0', sizeof heading.name) || strchr(heading.name, '/'))
        return false;
    const char *data = reader_take(reader, padded(heading.bytes));
    *file = (DataFile){(int)heading.setting, start + offsetof(Heading, name), data, heading.bytes};
    return data && data[heading.bytes] == '\0';
}

bool data_files_unpack(DataFiles *data, Blob *pack, size_t preface_bytes, Error *err) {
    Reader reader = reader_of(blob_data(pack), blob_size(pack));
    reader_take(&reader, padded(preface_bytes));
    size_t most = MIN(reader.left / sizeof(Heading), (size_t)DATA_MAX_FILES);
    *data = (DataFiles){.pack = blob_share(pack), .files = NEW_ARRAY(DataFile, most + 1)};
    bool valid = !reader.overrun;
    while (valid && reader.left > 0)
        valid = (size_t)data->count < most && unpack_file(&data->files[data->count++], &reader);
    return valid || failure(err, "the data files are damaged");
}

bool data_files_read(DataFiles *data, const Config *env, Error *err) {
    *data = (DataFiles){0};
    Blob *pack = data_files_pack(env, "", 0, err);
    bool ok = pack && data_files_unpack(data, pack, 0, err);
    blob_release(&pack);
    return ok;
}

void data_files_free(DataFiles *data) {
    blob_release(&data->pack);
    free(data->files);
    *data = (DataFiles){0};
}

uint64_t data_files_hash(const DataFiles *data, int setting) {
    uint64_t hash = 0;
    for (const DataFile *file = data->files; file && file < data->files + data->count; file++)
        if (file->setting == setting)
            hash = XXH3_64bits_withSeed(file->data, file->bytes, hash) | 1;
    return hash;
}
