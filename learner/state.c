// Saved state is a count, and that many entries. An entry is three strings of bytes, each after its
// length: a name, a shape (64-bit sizes) and the data. A piece with tensors has an entry for each,
// named PIECE/TENSOR, and its padding is not saved. Any other piece is one entry with no shape.
#include "learner/state.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "common/base/memory.h"
#include "common/base/text.h"

void state_add(StateList *list, const char *name, StatePlace place, void *data, size_t bytes) {
    CHECK(list->count < STATE_MAX_PIECES && !state_find(list, name));
    StatePiece *piece = &list->pieces[list->count++];
    *piece = (StatePiece){.place = place, .data = data, .bytes = bytes};
    CHECK(text_copy(piece->name, sizeof piece->name, name));
}

void state_add_computed(StateList *list, const char *name, float *device_data, size_t bytes) {
    state_add(list, name, STATE_DEVICE, device_data, bytes);
    list->pieces[list->count - 1].is_computed = true;
}

void state_add_tensors(StateList *list, const char *name, float *device_data,
                       const Tensors *tensors) {
    state_add(list, name, STATE_DEVICE, device_data, (size_t)tensors->floats * sizeof(float));
    StatePiece *piece = &list->pieces[list->count - 1];
    piece->tensors = tensors;
    for (int i = 0; i < tensors->count; i++) // statistics are summed alike on every device
        piece->is_computed |= tensors->items[i].role != TENSOR_STATISTIC;
}

const StatePiece *state_find(const StateList *list, const char *name) {
    for (int i = 0; i < list->count; i++)
        if (text_equal(list->pieces[i].name, name)) return &list->pieces[i];
    return NULL;
}

typedef struct {
    char name[STATE_NAME_SIZE + sizeof((Tensor){0}.name)];
    const int64_t *shape;
    size_t shape_bytes, bytes;
    StatePlace place;
    char *data;
    const void *saved; // set by find_saved
} StateEntry;

static StateEntry entry_of(const StatePiece *piece, const Tensor *tensor) {
    StateEntry entry = {.bytes = piece->bytes, .place = piece->place, .data = piece->data};
    text_format(entry.name, sizeof entry.name, "%s%s%s", piece->name, tensor ? "/" : "",
                tensor ? tensor->name : "");
    if (!tensor) return entry;
    entry.shape = tensor->shape;
    entry.shape_bytes = (size_t)tensor->rank * sizeof *tensor->shape;
    entry.data += (size_t)tensor->offset * sizeof(float);
    entry.bytes = (size_t)tensor->count * sizeof(float);
    return entry;
}

// The caller frees the result.
static StateEntry *list_entries(const StateList *list, size_t *count) {
    StateEntry *entries = NULL;
    *count = 0;
    for (const StatePiece *piece = list->pieces; piece < list->pieces + list->count; piece++) {
        const Tensors *tensors = piece->tensors;
        size_t more = tensors ? (size_t)tensors->count : 1;
        entries = memory_resize(entries, (*count + more + 1) * sizeof *entries);
        for (size_t i = 0; i < more; i++)
            entries[(*count)++] = entry_of(piece, tensors ? &tensors->items[i] : NULL);
    }
    return entries;
}

void state_save(const StateList *list, Buffer *out) {
    size_t count;
    StateEntry *entries = list_entries(list, &count);
    if (list->device) device_finish(list->device);
    buffer_add_u64(out, count);
    for (size_t i = 0; i < count; i++) {
        const StateEntry *entry = &entries[i];
        CHECK(list->device || entry->place == STATE_HOST);
        buffer_add_sized(out, entry->name, strlen(entry->name));
        buffer_add_sized(out, entry->shape, entry->shape_bytes);
        buffer_add_u64(out, entry->bytes);
        void *to = buffer_extend(out, entry->bytes);
        if (entry->place == STATE_DEVICE)
            list->device->read(list->device, to, entry->data, entry->bytes);
        else
            memcpy(to, entry->data, entry->bytes);
    }
    free(entries);
}

uint64_t state_hash(const StateList *list) {
    Buffer saved = {0};
    state_save(list, &saved);
    uint64_t hash = XXH3_64bits(saved.data, saved.size);
    buffer_free(&saved);
    return hash;
}

// Loading -----------------------------------------------------------------------------------------

typedef struct {
    const void *name, *shape, *data;
    size_t name_bytes, shape_bytes, bytes;
} SavedEntry;

static SavedEntry read_entry(Reader *reader) {
    SavedEntry saved = {0};
    saved.name = reader_sized(reader, &saved.name_bytes);
    saved.shape = reader_sized(reader, &saved.shape_bytes);
    saved.data = reader_sized(reader, &saved.bytes);
    return saved;
}

static bool same_bytes(const void *a, size_t a_bytes, const void *b, size_t b_bytes) {
    return a_bytes == b_bytes && (a_bytes == 0 || memcmp(a, b, a_bytes) == 0);
}

static Label label_dimensions(const void *shape, size_t bytes) {
    Label label = {""};
    Reader reader = reader_of(shape, MIN(bytes, TENSOR_MAX_RANK * sizeof(int64_t)));
    for (size_t end = 0; reader.left >= sizeof(int64_t); end = strlen(label.text))
        text_format(label.text + end, sizeof label.text - end, "%s%" PRIu64, end ? ", " : "",
                    reader_u64(&reader));
    return label;
}

// `reader` holds whole entries and nothing else.
static bool find_saved(StateEntry *entry, Reader reader, Error *err) {
    while (reader.left > 0) {
        SavedEntry saved = read_entry(&reader);
        if (!same_bytes(saved.name, saved.name_bytes, entry->name, strlen(entry->name))) continue;
        if (!same_bytes(saved.shape, saved.shape_bytes, entry->shape, entry->shape_bytes))
            return bad_input(err, "the saved %s has the shape [%s], and this run needs [%s]",
                             entry->name, label_dimensions(saved.shape, saved.shape_bytes).text,
                             label_dimensions(entry->shape, entry->shape_bytes).text);
        entry->saved = saved.data;
        return saved.bytes == entry->bytes ||
               bad_input(err, "the saved %s has %zu bytes, and this run needs %zu", entry->name,
                         saved.bytes, entry->bytes);
    }
    return bad_input(err, "the saved state has no %s", entry->name);
}

// The list's names all differ. So if each is found among no more entries, none is left over.
static bool match_entries(StateEntry *entries, size_t count, Reader reader, bool all, Error *err) {
    uint64_t saved_count = reader_u64(&reader);
    if (all && saved_count > count)
        return bad_input(err, "the saved state holds more than this run has");
    Reader whole = reader;
    for (uint64_t i = 0; i < saved_count && !whole.overrun; i++) read_entry(&whole);
    if (!reader_finished(&whole)) return bad_input(err, "the saved state is damaged");
    for (size_t i = 0; i < count; i++)
        if (!find_saved(&entries[i], reader, err)) return false;
    return true;
}

static bool load(const StateList *list, const void *data, size_t bytes, bool all, Error *err) {
    size_t count;
    StateEntry *entries = list_entries(list, &count);
    bool matched = match_entries(entries, count, reader_of(data, bytes), all, err);
    if (list->device) device_finish(list->device);
    for (size_t i = 0; matched && i < count; i++) {
        const StateEntry *entry = &entries[i];
        CHECK(list->device || entry->place == STATE_HOST);
        if (entry->place == STATE_DEVICE)
            list->device->write(list->device, entry->data, entry->saved, entry->bytes);
        else
            memcpy(entry->data, entry->saved, entry->bytes);
    }
    free(entries);
    return matched && (!list->device || list->device->check(list->device, err));
}

bool state_load(const StateList *list, const void *data, size_t bytes, Error *err) {
    return load(list, data, bytes, true, err);
}

bool state_load_part(const StateList *list, const void *data, size_t bytes, Error *err) {
    return load(list, data, bytes, false, err);
}
