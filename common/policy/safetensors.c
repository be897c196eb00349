#include "common/policy/safetensors.h"

#include <stdlib.h>

#include "common/base/json.h"
#include "common/base/memory.h"
#include "common/base/text.h"

static const char metadata_key[] = "__metadata__";

static json_t *make_header(const StoredTensor *tensors, int count, json_t *metadata) {
    json_t *header = json_made(json_pack("{sO}", metadata_key, metadata));
    json_int_t offset = 0;
    for (int i = 0; i < count; i++) {
        json_int_t end = offset + (json_int_t)tensors[i].bytes;
        json_t *shape = json_of_sizes(tensors[i].shape, tensors[i].rank);
        json_t *entry =
            json_pack("{ss so s[II]}", "dtype", "F32", "shape", shape, "data_offsets", offset, end);
        json_put(header, tensors[i].name, entry);
        offset = end;
    }
    return header;
}

bool safetensors_write(Buffer *out, const StoredTensor *tensors, int count, json_t *metadata,
                       Error *err) {
    json_t *header = make_header(tensors, count, metadata);
    size_t length = json_dumpb(header, NULL, 0, JSON_COMPACT);
    size_t padded = (size_t)round_up((int64_t)length, 8); // so that the numbers are aligned
    bool fits = length > 0 && padded <= SAFETENSORS_MAX_HEADER;
    if (fits) {
        buffer_add_u64(out, padded);
        CHECK(json_dumpb(header, buffer_extend(out, length), length, JSON_COMPACT) == length);
        buffer_add(out, "       ", padded - length);
        for (int i = 0; i < count; i++) buffer_add(out, tensors[i].data, tensors[i].bytes);
    }
    json_decref(header);
    return fits || failure(err, "its header does not fit in %d bytes", SAFETENSORS_MAX_HEADER);
}

static bool parse_header(Safetensors *file, Reader *reader, Error *err) {
    uint64_t length = reader_u64(reader);
    if (reader->overrun || length > SAFETENSORS_MAX_HEADER ||
        (reader->left && *reader->next != '{'))
        return bad_input(err, "not a safetensors file");
    const char *text = reader_take(reader, length);
    if (!text) return bad_input(err, "the file ends inside its header");
    json_error_t fault;
    file->header = json_loadb(text, length, JSON_REJECT_DUPLICATES, &fault);
    if (file->header) return true;
    return bad_input(err, "its header is damaged at byte %d", fault.position);
}

static bool parse_tensor(StoredTensor *tensor, const json_t *entry, const Reader *body,
                         Error *err) {
    const char *type = json_string_value(json_object_get(entry, "dtype"));
    if (!type || !text_equal(type, "F32")) return bad_input(err, "its type is not F32");
    if (!json_get_sizes(tensor->shape, &tensor->rank, entry, "shape", SAFETENSORS_MAX_RANK, err))
        return false;
    json_int_t begin = 0, end = 0;
    if (json_unpack(json_object_get(entry, "data_offsets"), "[II!]", &begin, &end) != 0 ||
        begin < 0 || end < begin)
        return bad_input(err, "'data_offsets' must be a start and an end");
    if ((size_t)end > body->left) return bad_input(err, "the file ends before it does");
    tensor->data = body->next + begin;
    tensor->bytes = (size_t)(end - begin);

    double bytes = sizeof(float); // the product may fit no integer
    for (int i = 0; i < tensor->rank; i++) bytes *= tensor->shape[i];
    return bytes == (double)tensor->bytes || bad_input(err, "its shape does not match its size");
}

static int by_position(const void *first, const void *second) {
    const uint8_t *a = ((const StoredTensor *)first)->data,
                  *b = ((const StoredTensor *)second)->data;
    return (a > b) - (a < b);
}

static bool parse_tensors(Safetensors *file, Reader *body, Error *err) {
    file->tensors = NEW_ARRAY(StoredTensor, json_object_size(file->header) + 1);
    for (void *at = json_object_iter(file->header); at;
         at = json_object_iter_next(file->header, at)) {
        const char *name = json_object_iter_key(at);
        if (text_equal(name, metadata_key)) continue;
        StoredTensor *tensor = &file->tensors[file->count++];
        tensor->name = name;
        if (!parse_tensor(tensor, json_object_iter_value(at), body, err))
            return failure_in(err, "tensor '%.60s'", name);
    }
    qsort(file->tensors, (size_t)file->count, sizeof(StoredTensor), by_position);
    for (int i = 0; i < file->count; i++)
        if (reader_take(body, file->tensors[i].bytes) != file->tensors[i].data)
            return bad_input(err, "its tensors overlap or leave a gap");
    return body->left == 0 || bad_input(err, "it has bytes after its last tensor");
}

bool safetensors_parse(Safetensors *file, const void *data, size_t bytes, Error *err) {
    *file = (Safetensors){0};
    Reader reader = reader_of(data, bytes);
    if (parse_header(file, &reader, err) && parse_tensors(file, &reader, err)) return true;
    safetensors_free(file);
    return false;
}

void safetensors_free(Safetensors *file) {
    json_decref(file->header);
    free(file->tensors);
    *file = (Safetensors){0};
}

const StoredTensor *safetensors_find(const Safetensors *file, const char *name) {
    for (int i = 0; i < file->count; i++)
        if (text_equal(file->tensors[i].name, name)) return &file->tensors[i];
    return NULL;
}

const char *safetensors_metadata(const Safetensors *file, const char *key) {
    return json_string_value(json_object_get(json_object_get(file->header, metadata_key), key));
}
