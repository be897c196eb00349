// Messages in a file, with a version and a checksum: a job that an actor can run with no learner.
#pragma once

#include "common/base/error.h"
#include "common/wire/message.h"

// Empties the queue.
bool transcript_write(const char *path, MessageQueue *messages, Error *err);
// Free the queue whether or not this succeeds.
bool transcript_read(MessageQueue *messages, const char *path, Error *err);
