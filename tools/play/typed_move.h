// A line that the person types in `rondo play`.
#pragma once

#include <stdio.h>

#include "common/base/portable.h"

typedef struct {
    char text[64]; // printable, and without the spaces around it; a long line is cut
    bool quits;
    int action; // -1 if it names none
} TypedMove;

// The person knows the actions by the numbers from `first`. False at the end of the input.
bool typed_move_read(TypedMove *move, FILE *input, int first, int choices);
