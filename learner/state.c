// Saved state is each piece's name and bytes, in order, and then a hash of all that.
#include "learner/state.h"

#include <string.h>
#include <xxhash.h>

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

const StatePiece *state_find(const StateList *list, const char *name) {
    for (int i = 0; i < list->count; i++)
        if (text_equal(list->pieces[i].name, name)) return &list->pieces[i];
    return NULL;
}

// Returns the hash of what it added.
static uint64_t add_pieces(const StateList *list, Buffer *out) {
    size_t start = out->size;
    device_finish(list->device);
    buffer_add_u64(out, (uint64_t)list->count);
    for (int i = 0; i < list->count; i++) {
        const StatePiece *piece = &list->pieces[i];
        buffer_add_sized(out, piece->name, strlen(piece->name));
        buffer_add_u64(out, piece->bytes);
        void *to = buffer_extend(out, piece->bytes);
        if (piece->place == STATE_DEVICE)
            list->device->read(list->device, to, piece->data, piece->bytes);
        else
            memcpy(to, piece->data, piece->bytes);
    }
    return XXH3_64bits(out->data + start, out->size - start);
}

void state_save(const StateList *list, Buffer *out) { buffer_add_u64(out, add_pieces(list, out)); }

uint64_t state_hash(const StateList *list) {
    Buffer scratch = {0};
    uint64_t hash = add_pieces(list, &scratch);
    buffer_free(&scratch);
    return hash;
}

static bool is_intact(const uint8_t *data, size_t bytes) {
    uint64_t hash = 0;
    if (bytes < sizeof hash) return false;
    memcpy(&hash, data + bytes - sizeof hash, sizeof hash);
    return hash == XXH3_64bits(data, bytes - sizeof hash);
}

// Sets saved[i] to the bytes of the list's piece i.
static bool locate_pieces(const void **saved, const StateList *list, Reader reader, Error *err) {
    uint64_t count = reader_u64(&reader);
    for (int i = 0; i < list->count; i++) {
        const StatePiece *piece = &list->pieces[i];
        size_t name_bytes = 0, bytes = 0;
        const void *name = reader_sized(&reader, &name_bytes);
        saved[i] = reader_sized(&reader, &bytes);
        if (reader.overrun || name_bytes != strlen(piece->name) ||
            memcmp(name, piece->name, name_bytes) != 0)
            return bad_input(err, "the saved state has no %s", piece->name);
        if (bytes != piece->bytes)
            return bad_input(err, "the saved %s has %zu bytes, and this run needs %zu", piece->name,
                             bytes, piece->bytes);
    }
    if (count != (uint64_t)list->count || !reader_finished(&reader))
        return bad_input(err, "the saved state holds more than this run has");
    return true;
}

bool state_load(const StateList *list, const void *data, size_t bytes, Error *err) {
    if (!is_intact(data, bytes)) return bad_input(err, "the saved state is damaged");
    const void *saved[STATE_MAX_PIECES] = {0};
    if (!locate_pieces(saved, list, reader_of(data, bytes - sizeof(uint64_t)), err)) return false;

    device_finish(list->device);
    for (int i = 0; i < list->count; i++) {
        const StatePiece *piece = &list->pieces[i];
        if (piece->place == STATE_DEVICE)
            list->device->write(list->device, piece->data, saved[i], piece->bytes);
        else
            memcpy(piece->data, saved[i], piece->bytes);
    }
    return list->device->check(list->device, err);
}
