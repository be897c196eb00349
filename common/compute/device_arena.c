#include "common/compute/device_arena.h"

#include "common/base/host.h"

static void *allocate_device(void *device, size_t bytes) {
    return ((Device *)device)->allocate(device, MEMORY_DEVICE, bytes);
}

static void release_device(void *device, void *memory) {
    ((Device *)device)->release(device, MEMORY_DEVICE, memory);
}

static void *allocate_shared(void *device, size_t bytes) {
    return ((Device *)device)->allocate(device, MEMORY_SHARED, bytes);
}

static void release_shared(void *device, void *memory) {
    ((Device *)device)->release(device, MEMORY_SHARED, memory);
}

Arena *device_arena(Device *device, MemoryKind kind) {
    if (kind == MEMORY_SHARED)
        return arena_new((Allocator){allocate_shared, release_shared, device},
                         host_memory_available());
    return arena_new((Allocator){allocate_device, release_device, device},
                     device->memory_free(device));
}
