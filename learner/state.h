// Each piece of state is registered once. Saving, loading and hashing walk that one list, so a
// resumed run cannot forget a piece.
#pragma once

#include "common/base/buffer.h"
#include "common/compute/device.h"
#include "common/model/tensors.h"

enum { STATE_MAX_PIECES = 64, STATE_NAME_SIZE = 48 };

typedef enum { STATE_HOST, STATE_DEVICE } StatePlace;

typedef struct {
    char name[STATE_NAME_SIZE]; // "q.weights"
    StatePlace place;
    void *data;
    size_t bytes;
    bool is_computed;       // floats whose rounding depends on the device; the rest is alike on all
    const Tensors *tensors; // its layout, or NULL for plain bytes
} StatePiece;

// Starts as {.device = device}. It borrows the data. With only host pieces, it needs no device.
typedef struct {
    Device *device;
    int count;
    StatePiece pieces[STATE_MAX_PIECES];
} StateList;

void state_add(StateList *list, const char *name, StatePlace place, void *data, size_t bytes);
void state_add_computed(StateList *list, const char *name, float *device_data, size_t bytes);
// Registers device_data[tensors->floats]. `tensors` is borrowed too. A checkpoint holds
// each tensor as NAME/TENSOR, so these names and shapes are a stored format (docs/formats.md).
void state_add_tensors(StateList *list, const char *name, float *device_data,
                       const Tensors *tensors);
const StatePiece *state_find(const StateList *list, const char *name); // or NULL

// These three wait until the device is idle.
void state_save(const StateList *list, Buffer *out);
uint64_t state_hash(const StateList *list);
// Matches by name and shape, in any order. Anything missing, left over or of another shape is bad
// input, and changes nothing.
bool state_load(const StateList *list, const void *data, size_t bytes, Error *err);
// The same, but the data may hold more than the list.
bool state_load_part(const StateList *list, const void *data, size_t bytes, Error *err);
