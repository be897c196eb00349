// A buffer between guard bytes, so that an overrun is harmless and can be detected.
#pragma once

#include "common/base/portable.h"

uint8_t *guarded_new(size_t bytes);
bool guarded_is_intact(const uint8_t *memory, size_t bytes);

bool bytes_are_all(const uint8_t *memory, size_t bytes, uint8_t value);
