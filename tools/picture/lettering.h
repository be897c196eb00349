// Small capital letters on whole pixels, for captions and the labels of charts.
#pragma once

#include "actor/env/canvas.h"

enum { LETTER_HEIGHT = 7, LETTER_PITCH = 6 }; // in dots

int lettering_width(const char *text, int dot);

// A dot is that many pixels wide. Characters that have no shape are left blank.
void lettering_draw(const RondoImage *image, int left, int top, const char *text, int dot,
                    Color color);
