#pragma once

#include "common/compute/kernel.h"

// An entry is a record's place in the ring, as an int64_t, and then the record.
typedef struct {
    uint32_t *ring;         // [places, words]
    const uint8_t *entries; // [rows, entry_bytes]  no two have the same place
    int words, entry_bytes;
} ReplayScatter;

HD void replay_scatter_cell(const ReplayScatter *k, int row, int word) {
    const int64_t *place = (const int64_t *)(k->entries + (int64_t)row * k->entry_bytes);
    k->ring[*place * k->words + word] = ((const uint32_t *)(place + 1))[word];
}
GRID_KERNEL(replay_scatter, ReplayScatter)
