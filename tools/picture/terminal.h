// Takes over the terminal on standard output, and gives it back as it was: on leaving, at exit,
// for Ctrl-Z, and before any signal that can be caught ends the process.
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

// Bad input unless standard output is a terminal that can show pictures.
bool terminal_check(Error *err);

void terminal_enter(void);
void terminal_leave(void);

typedef struct {
    int columns, rows;
} TerminalSize;

TerminalSize terminal_size(void);

// Whether the process has been continued since the last call, and so finds the screen empty.
bool terminal_was_cleared(void);

enum { KEY_NONE = -1 };

// Waits up to that long. The arrows up and right come as '+', and down and left as '-'.
int terminal_key(double seconds);

bool terminal_write(const Buffer *text, Error *err);
