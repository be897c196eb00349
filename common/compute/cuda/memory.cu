// Device memory, and pinned host memory. Addresses are unified, so kernels read the latter through
// the host's own pointer.
#include <string.h>

#include "common/compute/cuda/card.cuh"

size_t card_memory_free(Device *device) {
    Card *card = card_of(device);
    size_t free_bytes = 0, total_bytes = 0;
    bool known = card_enter(card) && TRY(card, cudaMemGetInfo(&free_bytes, &total_bytes));
    return known ? free_bytes : 0;
}

// Running out is an answer, not a failure. The runtime is told so, or a later call would report it.
static bool allocated(Card *card, cudaError_t status, const char *what) {
    if (status != cudaErrorMemoryAllocation) return card_ok(card, status, what);
    (void)cudaGetLastError();
    return false;
}

static void *allocate_shared(Card *card, size_t bytes) {
    void *memory = NULL;
    if (!allocated(card, cudaHostAlloc(&memory, bytes, cudaHostAllocMapped), "cudaHostAlloc"))
        return NULL;
    return memset(memory, 0, bytes);
}

// The zeroing is waited for, so that no stream can overtake it.
static void *allocate_device(Card *card, size_t bytes) {
    void *memory = NULL;
    if (!allocated(card, cudaMalloc(&memory, bytes), "cudaMalloc")) return NULL;
    if (TRY(card, cudaMemsetAsync(memory, 0, bytes, card->express)) &&
        TRY(card, cudaStreamSynchronize(card->express)))
        return memory;
    card_release(&card->device, MEMORY_DEVICE, memory);
    return NULL;
}

void *card_allocate(Device *device, MemoryKind kind, size_t bytes) {
    Card *card = card_of(device);
    CHECK(!card->recording);
    if (!card_enter(card)) return NULL;
    bytes = MAX(bytes, 1); // for none, the runtime gives NULL
    return kind == MEMORY_SHARED ? allocate_shared(card, bytes) : allocate_device(card, bytes);
}

// A card that has failed still gives its memory back, if it can.
void card_release(Device *device, MemoryKind kind, void *memory) {
    Card *card = card_of(device);
    CHECK(!card->recording);
    if (!memory || !TRY(card, cudaSetDevice(card->options.card))) return;
    if (kind == MEMORY_SHARED)
        TRY(card, cudaFreeHost(memory));
    else
        TRY(card, cudaFree(memory));
}
