// TensorBoard's records: a length, an Event of proto/tensorboard.proto, and a checksum after each.
#pragma once

#include <stdio.h>

#include "common/base/buffer.h"
#include "learner/report/metrics.h"

uint32_t crc32c(const void *data, size_t bytes);

// These append one record. `time` is in seconds since 1970.
void event_add_record(Buffer *out, const void *event, size_t bytes);
void event_add_version(Buffer *out, double time); // a file begins with this

// Tells a reader to forget what it holds for `step` and later.
void event_add_restart(Buffer *out, double time, uint64_t step);

// Each finite metric as the scalar GROUP/NAME, but for "steps", which is the axis.
void event_add_scalars(Buffer *out, double time, uint64_t step, const char *group,
                       const Metrics *metrics);

// Reads a record that those wrote; the version's step is 0. False at the end of the file, and for a
// record that is torn or damaged.
bool event_read_step(uint64_t *step, FILE *file);
