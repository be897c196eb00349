// Snake: steer towards food, and grow with each bite, without hitting a wall or the body.
#pragma once

#include "actor/env/env.h"
#include "common/base/buffer.h"

enum {
    SNAKE_MIN_SIDE = 4,
    SNAKE_MAX_SIDE = 128,
    SNAKE_START_LENGTH = 3,
    SNAKE_FEATURES = 11,
};

enum { SNAKE_STRAIGHT, SNAKE_TURN_RIGHT, SNAKE_TURN_LEFT, SNAKE_ACTIONS };

// Clockwise, with y growing downward.
enum { HEADING_RIGHT, HEADING_DOWN, HEADING_LEFT, HEADING_UP, HEADINGS };

typedef struct {
    int x, y;
} Cell;

// The body is a chain through the board: each of its cells holds the heading in which the head left
// it. So a step touches only the two ends, however long the snake is.
typedef struct {
    int width, height;
    bool wrap;

    uint64_t seed;
    uint32_t steps;
    int length, heading;
    Cell head, tail, food;
    uint8_t board[]; // [height, width]  0 if free, or else 1 + the heading
} Snake;

extern const RondoEnv snake_env;

static inline bool cell_equal(Cell a, Cell b) { return a.x == b.x && a.y == b.y; }

static inline Cell heading_offset(int heading) {
    static const Cell offsets[HEADINGS] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}};
    return offsets[heading];
}

static inline int heading_after(int heading, int action) {
    static const int quarter_turns[SNAKE_ACTIONS] = {0, 1, 3};
    return (heading + quarter_turns[action]) & (HEADINGS - 1);
}

// Off the board if a solid wall is in the way.
static inline Cell snake_neighbour(const Snake *snake, Cell cell, int heading) {
    Cell offset = heading_offset(heading), next = {cell.x + offset.x, cell.y + offset.y};
    if (snake->wrap) {
        next.x = next.x < 0 ? snake->width - 1 : next.x == snake->width ? 0 : next.x;
        next.y = next.y < 0 ? snake->height - 1 : next.y == snake->height ? 0 : next.y;
    }
    return next;
}

static inline int snake_index(const Snake *snake, Cell cell) {
    return cell.y * snake->width + cell.x;
}

// By a wall or by the body, even a tail that is about to move.
static inline bool snake_blocked(const Snake *snake, Cell cell) {
    return (unsigned)cell.x >= (unsigned)snake->width ||
           (unsigned)cell.y >= (unsigned)snake->height || snake->board[snake_index(snake, cell)];
}

// The way from a cell of the body towards the head.
static inline int snake_link(const Snake *snake, Cell cell) {
    return snake->board[snake_index(snake, cell)] - 1;
}

// Clears the board and puts a snake of one cell on it.
void snake_hatch(Snake *snake, Cell cell);
// Moves the head and leaves the tail. Returns false, and changes nothing, if the way is blocked.
bool snake_extend(Snake *snake, int heading);

// snake_observe.c
void snake_features(void *frame, const void *state);

// snake_pack.c
size_t snake_packed_size(int length);
size_t snake_pack(uint8_t *out, const void *state);
bool snake_unpack(void *state, Reader *in);

// snake_draw.c
void snake_draw(const RondoImage *image, const void *state);
