// The learner's terminal: lines of log, and below them one live line. Any thread may call these.
// None waits for the reader.
#pragma once

#include "common/base/portable.h"

// Control characters are replaced, since the text may be a peer's.
void console_say(const char *format, ...) PRINTF_LIKE(1, 2);
// The same, for what the user should see even where the other lines are hidden.
void console_warn(const char *format, ...) PRINTF_LIKE(1, 2);
// From now on each line begins with which of the two it is, for a program that sorts them. Call it
// before any other thread starts.
void console_mark_lines(void);

// On a terminal this replaces the live line. Elsewhere it is a plain line. It is left out while the
// reader is stalled.
void console_progress(const char *text);
bool console_is_live(void);

// Leaves the live line standing, so that other output may follow.
void console_finish(void);
