// A saved snake is a header, then the path from its tail to its head at two bits a move. Loading
// walks that path by the rules of the game, so only a real snake can come of it.
#include <string.h>

#include "actor/env/snake/snake.h"

enum { MOVE_BITS = 2, MOVES_PER_BYTE = 4 };

typedef struct __attribute__((packed)) {
    uint64_t seed;
    uint32_t steps;
    uint16_t moves; // one fewer than the length
    uint16_t tail, food;
} PackedSnakeHeader;

_Static_assert(SNAKE_MAX_SIDE <= UINT8_MAX, "any cell or length must fit in 16 bits");

static size_t path_bytes(int moves) { return (size_t)ceil_div(moves, MOVES_PER_BYTE); }
static int shift_of(int move) { return move % MOVES_PER_BYTE * MOVE_BITS; }

size_t snake_packed_size(int length) { return sizeof(PackedSnakeHeader) + path_bytes(length - 1); }

size_t snake_pack(uint8_t *out, const void *state) {
    const Snake *snake = state;
    PackedSnakeHeader header = {.seed = snake->seed,
                                .steps = snake->steps,
                                .moves = (uint16_t)(snake->length - 1),
                                .tail = (uint16_t)snake->tail,
                                .food = (uint16_t)snake->food};
    memcpy(out, &header, sizeof header);

    uint8_t *path = out + sizeof header;
    memset(path, 0, path_bytes(header.moves));
    int cell = snake->tail;
    for (int move = 0; move < header.moves; move++) {
        int heading = snake_link(snake, cell);
        path[move / MOVES_PER_BYTE] |= (uint8_t)(heading << shift_of(move));
        cell = snake_neighbour(snake, cell, heading);
    }
    return snake_packed_size(snake->length);
}

bool snake_unpack(void *state, Reader *in) {
    Snake *snake = state;
    PackedSnakeHeader header;
    reader_copy(in, &header, sizeof header);
    const uint8_t *path = reader_take(in, path_bytes(header.moves));
    if (in->overrun || header.tail >= snake->map->area) return false;

    snake->seed = header.seed;
    snake->steps = header.steps;
    snake->food = header.food;
    snake_hatch(snake, header.tail);
    for (int move = 0; move < header.moves; move++) {
        int heading = (path[move / MOVES_PER_BYTE] >> shift_of(move)) % HEADINGS;
        if (!snake_extend(snake, heading)) return false;
    }
    return true;
}
