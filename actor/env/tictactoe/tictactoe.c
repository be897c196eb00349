#include "actor/env/tictactoe/tictactoe.h"

#include <stdlib.h>
#include <string.h>

#include "actor/env/spec.h"
#include "common/base/memory.h"

enum { PLAYERS = 2 };
enum { OPTION_WIDTH, OPTION_HEIGHT, OPTION_LINE, OPTION_GRAVITY, OPTION_COUNT };

static const RondoOption options[OPTION_COUNT + 1] = {
    [OPTION_WIDTH] = {"width", RONDO_OPTION_INT, "3", "cells across the board", .min = 3,
                      .max = BOARD_MAX_SIDE},
    [OPTION_HEIGHT] = {"height", RONDO_OPTION_INT, "3", "cells down the board", .min = 3,
                       .max = BOARD_MAX_SIDE},
    [OPTION_LINE] = {"line", RONDO_OPTION_INT, "3", "marks in a row that win", .min = 3,
                     .max = BOARD_MAX_SIDE},
    [OPTION_GRAVITY] = {"gravity", RONDO_OPTION_BOOL, "false",
                        .help =
                            "a move names a column, and its mark falls to the lowest free cell"},
};

typedef struct {
    uint32_t count;
    Board boards[];
} BoardVector;

// The rules ---------------------------------------------------------------------------------------

static int cell_count(const BoardRules *rules) { return rules->width * rules->height; }

// An action is allowed if the cell of that number is free: with gravity, the top of its column.
static int action_count(const BoardRules *rules) {
    return rules->gravity ? rules->width : cell_count(rules);
}

static int count_like_marks(const Board *board, int cell, int dx, int dy) {
    int width = board->rules->width, count = 0;
    for (int x = cell % width + dx, y = cell / width + dy;
         x >= 0 && x < width && y >= 0 && y < board->rules->height &&
         board->cells[y * width + x] == board->cells[cell];
         x += dx, y += dy)
        count++;
    return count;
}

bool board_in_line(const Board *board, int cell) {
    static const int directions[][2] = {{1, 0}, {0, 1}, {1, 1}, {1, -1}};
    for (int i = 0; i < COUNT_OF(directions); i++) {
        int dx = directions[i][0], dy = directions[i][1];
        if (1 + count_like_marks(board, cell, dx, dy) + count_like_marks(board, cell, -dx, -dy) >=
            board->rules->line)
            return true;
    }
    return false;
}

static bool would_fall(const Board *board, int cell) {
    int below = cell + board->rules->width;
    return board->rules->gravity && below < cell_count(board->rules) && !board->cells[below];
}

// Returns whether the move wins.
static bool make_move(Board *board, int action) {
    int cell = action;
    while (would_fall(board, cell)) cell += board->rules->width;
    board->cells[cell] = (uint8_t)(MARK_FIRST + board->moves++ % PLAYERS);
    return board_in_line(board, cell);
}

// The environment ---------------------------------------------------------------------------------

static int open_game(void **task, RondoSpec *spec, const RondoSetup *setup, RondoWhy *why) {
    BoardRules rules = {.width = (int)setup->values[OPTION_WIDTH].number,
                        .height = (int)setup->values[OPTION_HEIGHT].number,
                        .line = (int)setup->values[OPTION_LINE].number,
                        .gravity = setup->values[OPTION_GRAVITY].number != 0};
    if (rules.line > MAX(rules.width, rules.height))
        return refuse(why, "env.line=%d does not fit a board of %d by %d cells", rules.line,
                      rules.width, rules.height);
    spec->agents = PLAYERS;
    spec->field_count = 1;
    spec->fields[0] =
        (RondoField){.name = "board",
                     .type = RONDO_U8,
                     .rank = 3,
                     .shape = {(uint32_t)rules.height, (uint32_t)rules.width, PLAYERS},
                     .history = 1,
                     .high = 1};
    spec->actions = (RondoActions){RONDO_DISCRETE, 1, .choices = {(uint32_t)action_count(&rules)},
                                   .masked = true};
    spec->state_bytes = 1 + (uint64_t)cell_count(&rules);
    *task = memcpy(NEW(BoardRules), &rules, sizeof rules);
    return RONDO_OK;
}

static int create(void **vector, const void *task, uint32_t count, uint32_t purpose,
                  RondoWhy *why) {
    (void)purpose;
    BoardVector *made = calloc(1, sizeof *made + count * sizeof(Board));
    if (!made) return refuse(why, "not enough memory for %u environments", count);
    made->count = count;
    for (uint32_t i = 0; i < count; i++) made->boards[i].rules = task;
    *vector = made;
    return RONDO_OK;
}

const Board *tictactoe_board(const void *vector, uint32_t index) {
    return &((const BoardVector *)vector)->boards[index];
}

// A player sees its own marks in channel 0 and the other's in channel 1.
static void publish(const Board *board, uint32_t index, int player, uint8_t status,
                    const RondoStep *out) {
    size_t row = (size_t)index * PLAYERS + (size_t)player;
    int cells = cell_count(board->rules), actions = action_count(board->rules);
    uint8_t *frame = (uint8_t *)out->frames[0] + row * (size_t)cells * PLAYERS;
    for (int cell = 0; cell < cells; cell++) {
        *frame++ = board->cells[cell] == MARK_FIRST + player;
        *frame++ = board->cells[cell] == MARK_SECOND - player;
    }
    uint8_t *mask = out->mask + row * (size_t)actions;
    for (int action = 0; action < actions; action++) mask[action] = !board->cells[action];
    out->status[row] = status;
}

static int reset(void *vector, const uint8_t *chosen, const uint64_t *seeds, const RondoStep *out,
                 RondoWhy *why) {
    (void)seeds, (void)why;
    BoardVector *self = vector;
    for (uint32_t i = 0; i < self->count; i++) {
        if (!chosen[i]) continue;
        self->boards[i] = (Board){.rules = self->boards[i].rules, .playing = true};
        publish(&self->boards[i], i, 0, RONDO_ACTS, out);
    }
    return RONDO_OK;
}

static int step(void *vector, const uint8_t *chosen, const void *actions, const RondoStep *out,
                RondoWhy *why) {
    BoardVector *self = vector;
    for (uint32_t i = 0; i < self->count; i++) {
        if (!chosen[i]) continue;
        Board *board = &self->boards[i];
        if (!board->playing) return refuse(why, "environment %u must be reset first", i);
        int mover = board->moves % PLAYERS, other = 1 - mover;
        size_t row = (size_t)i * PLAYERS;
        int32_t action = ((const int32_t *)actions)[row + (size_t)mover];
        if (action < 0 || action >= action_count(board->rules) || board->cells[action])
            return refuse(why, "action %d is not allowed", action);

        bool won = make_move(board, action);
        if (won) {
            out->reward[row + (size_t)mover] = 1;
            out->reward[row + (size_t)other] = -1;
        }
        board->playing = !won && board->moves < cell_count(board->rules);
        publish(board, i, other, board->playing ? RONDO_ACTS : RONDO_TERMINATED, out);
        if (!board->playing) publish(board, i, mover, RONDO_TERMINATED, out);
    }
    return RONDO_OK;
}

// Saving: for each environment, whether it is playing, and its cells ------------------------------

static int save(void *vector, void *state, size_t *bytes, RondoWhy *why) {
    (void)why;
    const BoardVector *self = vector;
    uint8_t *next = state;
    for (const Board *board = self->boards; board < self->boards + self->count; board++) {
        *next++ = board->playing;
        memcpy(next, board->cells, (size_t)cell_count(board->rules));
        next += cell_count(board->rules);
    }
    *bytes = (size_t)(next - (uint8_t *)state);
    return RONDO_OK;
}

// Takes only a position that play can reach.
static bool load_board(Board *board, const uint8_t *state) {
    Board loaded = {.rules = board->rules, .playing = state[0]};
    int cells = cell_count(board->rules), lead = 0;
    memcpy(loaded.cells, state + 1, (size_t)cells);
    for (int cell = 0; cell < cells; cell++) {
        if (loaded.cells[cell] == MARK_NONE) continue;
        if (loaded.cells[cell] > MARK_SECOND || would_fall(&loaded, cell) ||
            (loaded.playing && board_in_line(&loaded, cell)))
            return false;
        loaded.moves++;
        lead += loaded.cells[cell] == MARK_FIRST ? 1 : -1;
    }
    if (state[0] > 1 || lead != loaded.moves % PLAYERS || (loaded.playing && loaded.moves == cells))
        return false;
    *board = loaded;
    return true;
}

static int load(void *vector, const void *state, size_t bytes, RondoWhy *why) {
    BoardVector *self = vector;
    size_t each = self->count ? 1 + (size_t)cell_count(self->boards[0].rules) : 0;
    if (bytes != each * self->count)
        return refuse(why, "a saved state of %zu bytes is too %s for %u environments", bytes,
                      bytes < each * self->count ? "short" : "long", self->count);
    for (uint32_t i = 0; i < self->count; i++)
        if (!load_board(&self->boards[i], (const uint8_t *)state + i * each))
            return refuse(why, "the saved state of environment %u is damaged", i);
    return RONDO_OK;
}

static int draw(void *vector, uint32_t index, const RondoImage *image, RondoWhy *why) {
    const BoardVector *self = vector;
    if (index >= self->count)
        return refuse(why, "there is no environment %u among %u", index, self->count);
    board_draw(image, &self->boards[index]);
    return RONDO_OK;
}

const RondoEnv tictactoe_env = {
    .version = RONDO_ENV_VERSION,
    .size = sizeof(RondoEnv),
    .name = "tictactoe",
    .summary = "two players race to mark a line; with other settings, Connect Four",
    .options = options,
    .open = open_game,
    .close = free,
    .create = create,
    .destroy = free,
    .reset = reset,
    .step = step,
    .save = save,
    .load = load,
    .draw = draw,
};
