// How an observation becomes a network's input: the fields in order, each [history, frame]
// flattened. Acting and training both convert through this, and so see the same floats.
#pragma once

#include "common/base/portable.h"

// For a u8 field whose largest value is `high`.
HD float observation_scale(float high) { return 1.0f / high; }

HD float observation_from_u8(uint8_t value, float scale) { return (float)value * scale; }
