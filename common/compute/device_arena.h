// Arenas whose memory comes from a device.
#pragma once

#include "common/base/arena.h"
#include "common/compute/device.h"

// Its limit is the memory of that kind that is free now.
Arena *device_arena(Device *device, MemoryKind kind);
