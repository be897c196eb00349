#include "common/config/data_files.h"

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
} FileHeader;

_Static_assert(sizeof(FileHeader) % ALIGNMENT == 0, "the bytes that follow are aligned");

// With at least one NUL.
static size_t padded(size_t bytes) { return (bytes / ALIGNMENT + 1) * ALIGNMENT; }

// Packing -----------------------------------------------------------------------------------------

typedef struct {
    PathList lists[DATA_SETTINGS];
    FileHeader *headers;
    int count;
    size_t bytes, packed_bytes;
} FileListing;

static bool survey_file(FileListing *listing, int setting, const char *path, Error *err) {
    struct stat info;
    if (stat(path, &info) != 0) return bad_input(err, "cannot read %s: %s", path, strerror(errno));
    if (!S_ISREG(info.st_mode)) return bad_input(err, "%s is not a plain file", path);
    size_t bytes = (size_t)info.st_size;
    if (bytes > DATA_MAX_BYTES - listing->bytes)
        return bad_input(err, "%s takes the data to %s, and the limit is %s", path,
                         label_bytes((double)listing->bytes + (double)bytes).text,
                         label_bytes(DATA_MAX_BYTES).text);
    FileHeader *header = &listing->headers[listing->count++];
    *header = (FileHeader){.setting = (uint64_t)setting, .bytes = bytes};
    text_copy(header->name, sizeof header->name, path_name(path));
    listing->bytes += bytes;
    listing->packed_bytes += sizeof(FileHeader) + padded(bytes);
    return true;
}

static bool survey_setting(FileListing *listing, int setting, const char *path, Error *err) {
    if (!path || !path[0]) return true;
    PathList *list = &listing->lists[setting];
    if (!path_expand(list, path, err)) return false;
    if (list->count == 0)
        return bad_input(err, "%s %s",
                         directory_exists(path) ? "there are no files in"
                         : strpbrk(path, "*?[") ? "no file matches"
                                                : "there is no file or folder",
                         path);
    int count = listing->count + list->count;
    if (count > DATA_MAX_FILES)
        return bad_input(err, "%s takes the data to %d files, and the limit is %d", path, count,
                         DATA_MAX_FILES);
    listing->headers = memory_resize(listing->headers, (size_t)count * sizeof(FileHeader));
    for (int i = 0; i < list->count; i++)
        if (!survey_file(listing, setting, list->paths[i], err)) return false;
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

static bool read_surveyed(uint8_t *out, const FileListing *listing, Error *err) {
    const FileHeader *header = listing->headers;
    for (int setting = 0; setting < DATA_SETTINGS; setting++) {
        for (int i = 0; i < listing->lists[setting].count; i++, header++) {
            memcpy(out, header, sizeof *header);
            out += sizeof *header;
            if (!read_exactly(out, header->bytes, listing->lists[setting].paths[i], err))
                return failure_in(err, "%s", data_keys[setting]);
            memset(out + header->bytes, 0, padded(header->bytes) - header->bytes);
            out += padded(header->bytes);
        }
    }
    return true;
}

static Blob *pack_surveyed(const FileListing *listing, const void *preface, size_t bytes,
                           Error *err) {
    Blob *pack = blob_try_new(padded(bytes) + listing->packed_bytes);
    if (!pack) {
        error_set(err, EXIT_FAILED, "no memory for %s of data files",
                  label_bytes((double)listing->bytes).text);
        return NULL;
    }
    memset(pack->data, 0, padded(bytes));
    memcpy(pack->data, preface, bytes);
    if (!read_surveyed(pack->data + padded(bytes), listing, err)) blob_release(&pack);
    return pack;
}

Blob *data_files_pack(const Config *env, const void *preface, size_t preface_bytes, Error *err) {
    FileListing listing = {0};
    bool ok = true;
    for (int i = 0; ok && i < DATA_SETTINGS; i++)
        ok = survey_setting(&listing, i, config_get(env, data_keys[i]), err) ||
             failure_in(err, "%s", data_keys[i]);
    Blob *pack = ok ? pack_surveyed(&listing, preface, preface_bytes, err) : NULL;
    for (int i = 0; i < DATA_SETTINGS; i++) path_list_free(&listing.lists[i]);
    free(listing.headers);
    return pack;
}

// Unpacking ---------------------------------------------------------------------------------------

static bool unpack_file(DataFile *file, Reader *reader) {
    const char *start = (const char *)reader->next;
    FileHeader header;
    reader_copy(reader, &header, sizeof header);
    if (reader->overrun || header.setting >= DATA_SETTINGS || header.bytes > DATA_MAX_BYTES ||
        !memchr(header.name, '\0', sizeof header.name) || strchr(header.name, '/'))
        return false;
    const char *data = reader_take(reader, padded(header.bytes));
    *file = (DataFile){(int)header.setting, start + offsetof(FileHeader, name), data, header.bytes};
    return data && data[header.bytes] == '\0';
}

bool data_files_unpack(DataFiles *data, Blob *pack, size_t preface_bytes, Error *err) {
    Reader reader = reader_of(blob_data(pack), blob_size(pack));
    reader_take(&reader, padded(preface_bytes));
    size_t most = MIN(reader.left / sizeof(FileHeader), (size_t)DATA_MAX_FILES);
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
