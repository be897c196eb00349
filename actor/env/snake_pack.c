// A saved snake is a header, then the path from its tail to its head at two bits a move. Loading
// walks that path by the rules of the game, so only a real snake can come of it.
#include <string.h>

#include "actor/env/snake.h"

enum { MOVE_BITS = 2, MOVES_PER_BYTE = 4 };

typedef struct __attribute__((packed)) {
    uint64_t seed;
    uint32_t steps;
    uint16_t moves; // one fewer than the length
    uint8_t tail_x, tail_y, food_x, food_y;
} Header;

_Static_assert(SNAKE_MAX_SIDE <= UINT8_MAX + 1, "the header must hold any cell and length");

static size_t path_bytes(int moves) { return (size_t)ceil_div(moves, MOVES_PER_BYTE); }
static int shift_of(int move) { return move % MOVES_PER_BYTE * MOVE_BITS; }

size_t snake_packed_size(int length) { return sizeof(Header) + path_bytes(length - 1); }

size_t snake_pack(uint8_t *out, const void *state) {
    const Snake *snake = state;
    Header header = {.seed = snake->seed,
                     .steps = snake->steps,
                     .moves = (uint16_t)(snake->length - 1),
                     .tail_x = (uint8_t)snake->tail.x,
                     .tail_y = (uint8_t)snake->tail.y,
                     .food_x = (uint8_t)snake->food.x,
                     .food_y = (uint8_t)snake->food.y};
    memcpy(out, &header, sizeof header);

    uint8_t *path = out + sizeof header;
    memset(path, 0, path_bytes(header.moves));
    Cell cell = snake->tail;
    for (int move = 0; move < header.moves; move++) {
        int heading = snake_link(snake, cell);
        path[move / MOVES_PER_BYTE] |= (uint8_t)(heading << shift_of(move));
        cell = snake_neighbour(snake, cell, heading);
    }
    return snake_packed_size(snake->length);
}

bool snake_unpack(void *state, Reader *in) {
    Snake *snake = state;
    Header header;
    reader_copy(in, &header, sizeof header);
    const uint8_t *path = reader_take(in, path_bytes(header.moves));
    if (in->overrun || header.tail_x >= snake->width || header.tail_y >= snake->height)
        return false;

    snake->seed = header.seed;
    snake->steps = header.steps;
    snake->food = (Cell){header.food_x, header.food_y};
    snake_hatch(snake, (Cell){header.tail_x, header.tail_y});
    for (int move = 0; move < header.moves; move++) {
        int heading = (path[move / MOVES_PER_BYTE] >> shift_of(move)) % HEADINGS;
        if (!snake_extend(snake, heading)) return false;
    }
    return true;
}
