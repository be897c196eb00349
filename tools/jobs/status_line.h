// The line that says how far many jobs have come. On a terminal it is the live line; elsewhere it
// is shown every few seconds.
#pragma once

#include "common/base/portable.h"

typedef struct {
    double began, next; // by host_seconds
} StatusLine;

// Off a terminal, nothing is due for the first few seconds.
StatusLine status_line_begin(void);

// Shows the text and the time taken, if a line is due or `at_once` is set.
void status_line_show(StatusLine *line, bool at_once, const char *format, ...) PRINTF_LIKE(3, 4);
