// A picture and a line of status, as text for a terminal. A character cell is two pixels: an upper
// half block in one colour, on a background of another. Only what has changed is sent.
#pragma once

#include "tools/picture/picture.h"
#include "tools/picture/terminal.h"

// Starts as {0}, but for `true_color`.
typedef struct {
    bool true_color;  // or else the 256 colours of xterm
    RondoImage image; // for the caller to paint
    TerminalSize size;
    uint32_t *shown; // [rows - 1, columns, 2]  the colours on the terminal
    char status[256];
} Screen;

// Also forgets what the terminal shows, so that all is sent again.
void screen_resize(Screen *screen, TerminalSize size);
void screen_free(Screen *screen);

// Appends what brings the terminal up to date.
void screen_print(Buffer *out, Screen *screen, const char *status);
