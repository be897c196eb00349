// Snake: steer towards food, and grow with each bite, without hitting a wall or the body.
#pragma once

#include "actor/env/env.h"
#include "common/base/buffer.h"

enum {
    SNAKE_MIN_SIDE = 4,
    SNAKE_MAX_SIDE = 128,
    SNAKE_START_LENGTH = 3,
    SNAKE_FEATURES = 11,
    SNAKE_WINDOW = 5,
};

enum { SNAKE_STRAIGHT, SNAKE_TURN_RIGHT, SNAKE_TURN_LEFT, SNAKE_ACTIONS };

// Clockwise, with y growing downward.
enum { HEADING_RIGHT, HEADING_DOWN, HEADING_LEFT, HEADING_UP, HEADINGS };

// Cells are numbered row by row. One more, numbered `area`, stands for all the solid walls.
typedef struct {
    uint16_t neighbours[HEADINGS];
    uint8_t x, y;
} Place;

// The board's shape, worked out once, so that a step needs no coordinates and no test for an edge.
typedef struct {
    int width, height, area;
    bool wrap;
    Place places[]; // [area]
} SnakeMap;

// The body is a chain through the board: each of its cells holds the heading in which the head left
// it. So a step touches only the two ends, however long the snake is.
typedef struct {
    const SnakeMap *map;
    uint64_t seed;
    uint32_t steps;
    int length, heading;
    int head, tail, food; // cells
    uint8_t board[];      // [area + 1]  0 if free, or else 1 + the heading; the wall is never free
} Snake;

// A frame of env.view = grid. Flags and shares run from 0 to 255.
typedef struct {
    uint8_t window[SNAKE_WINDOW][SNAKE_WINDOW]; // blocked cells about the head; row 0 is ahead
    uint8_t room[SNAKE_ACTIONS], roomiest[SNAKE_ACTIONS];
    uint8_t food_side[HEADINGS], food_offset[HEADINGS]; // ahead, right, behind, left
    uint8_t length;
} SnakeGrid;

extern const RondoEnv snake_env;
void snake_metrics(float *metrics, const void *vector, uint32_t index);

// For coordinates up to a side's length beyond the board.
static inline int snake_cell_at(const SnakeMap *map, int x, int y) {
    if (map->wrap) {
        x = (x + map->width) % map->width;
        y = (y + map->height) % map->height;
    }
    bool inside = x >= 0 && x < map->width && y >= 0 && y < map->height;
    return inside ? y * map->width + x : map->area;
}

static inline int heading_after(int heading, int action) {
    static const int quarter_turns[SNAKE_ACTIONS] = {0, 1, 3};
    return (heading + quarter_turns[action]) & (HEADINGS - 1);
}

static inline int snake_neighbour(const Snake *snake, int cell, int heading) {
    return snake->map->places[cell].neighbours[heading];
}

// The way from a cell of the body towards the head.
static inline int snake_link(const Snake *snake, int cell) { return snake->board[cell] - 1; }

// Clears the board and puts a snake of one cell on it.
void snake_hatch(Snake *snake, int cell);

// Moves the head and leaves the tail. Returns false, and changes nothing, if a wall or the body is
// in the way, even a tail that is about to move.
static inline bool snake_extend(Snake *snake, int heading) {
    int head = snake->head, next = snake_neighbour(snake, head, heading);
    if (snake->board[next]) return false;
    snake->board[head] = snake->board[next] = (uint8_t)(1 + heading);
    snake->head = next;
    snake->heading = heading;
    snake->length++;
    return true;
}

// snake_observe.c
void snake_features(void *frame, const void *state);

// snake_grid.c
void snake_grid(void *frame, const void *state);

// snake_pack.c
size_t snake_packed_size(int length);
size_t snake_pack(uint8_t *out, const void *state);
bool snake_unpack(void *state, Reader *in);

// snake_draw.c
void snake_draw(const RondoImage *image, const void *state);
