// Two players take turns to mark a cell, and the first with a full line wins. The settings also
// give Gomoku and Connect Four.
#pragma once

#include <stdbool.h>

#include "actor/env/env.h"

enum { BOARD_MAX_SIDE = 15 };

typedef struct {
    int width, height, line;
    bool gravity; // a move names a column, and not a cell
} BoardRules;

enum { MARK_NONE, MARK_FIRST, MARK_SECOND };

typedef struct {
    const BoardRules *rules;
    uint8_t cells[BOARD_MAX_SIDE * BOARD_MAX_SIDE]; // [height, width], from the top left
    int moves;
    bool playing;
} Board;

extern const RondoEnv tictactoe_env;

const Board *tictactoe_board(const void *vector, uint32_t index);

// Whether a marked cell is part of a full line.
bool board_in_line(const Board *board, int cell);

void board_draw(const RondoImage *image, const Board *board);
