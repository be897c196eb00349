// Standard error for processes that must not wait for its reader. A terminal can be paused and a
// pipe can be full or closed, so a thread writes to those. Any thread may call these.
#pragma once

#include "common/base/portable.h"

// The text is kept until the reader takes it. Past 4 MiB the oldest lines are dropped, with a note.
void stderr_print(const char *format, ...) PRINTF_LIKE(1, 2);

// Whether earlier text has been waiting for a while, so that what is soon outdated is better left
// out.
bool stderr_is_stalled(void);

// Waits until all is written; after a request to stop, for two seconds at most. `exit` does it too.
void stderr_flush(void);
void stderr_flush_for(double seconds); // at most
