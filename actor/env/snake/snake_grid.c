// What the snake sees with env.view = grid. All of it is turned so that the snake heads upward.
#include <string.h>

#include "actor/env/snake/snake.h"

enum { ON = UINT8_MAX, REACH = SNAKE_WINDOW / 2, MAX_AREA = SNAKE_MAX_SIDE * SNAKE_MAX_SIDE };

static const int step_x[HEADINGS] = {[HEADING_RIGHT] = 1, [HEADING_LEFT] = -1};
static const int step_y[HEADINGS] = {[HEADING_DOWN] = 1, [HEADING_UP] = -1};

static uint8_t share(int part, int whole) {
    return (uint8_t)(ON * MIN(MAX(part, 0), whole) / whole);
}

static void see_window(uint8_t window[SNAKE_WINDOW][SNAKE_WINDOW], const Snake *snake) {
    const Place *head = &snake->map->places[snake->head];
    int dx = step_x[snake->heading], dy = step_y[snake->heading];
    for (int ahead = -REACH; ahead <= REACH; ahead++)
        for (int right = -REACH; right <= REACH; right++) {
            int cell = snake_cell_at(snake->map, head->x + ahead * dx - right * dy,
                                     head->y + ahead * dy + right * dx);
            window[REACH - ahead][REACH + right] = snake->board[cell] ? ON : 0;
        }
}

// Counts the free cells that are joined to the one behind each move, and stops at `enough`. A
// search that runs into an earlier one is in the same room, so it need go no further.
static void measure_rooms(int rooms[SNAKE_ACTIONS], const Snake *snake, int enough) {
    enum { FIRST_MARK = 1 + HEADINGS }; // above all that the board holds
    uint8_t marks[MAX_AREA + 1];
    uint16_t queue[MAX_AREA];
    memcpy(marks, snake->board, (size_t)snake->map->area + 1);
    for (int action = 0; action < SNAKE_ACTIONS; action++) {
        int start = snake_neighbour(snake, snake->head, heading_after(snake->heading, action));
        int own = FIRST_MARK + action, met = marks[start] >= FIRST_MARK ? marks[start] : 0;
        int count = 0;
        if (!marks[start]) {
            marks[start] = (uint8_t)own;
            queue[count++] = (uint16_t)start;
        }
        for (int next = 0; next < count && count < enough && !met; next++)
            for (int heading = 0; heading < HEADINGS; heading++) {
                int cell = snake_neighbour(snake, queue[next], heading);
                if (marks[cell] >= FIRST_MARK && marks[cell] != own) met = marks[cell];
                if (marks[cell]) continue;
                marks[cell] = (uint8_t)own;
                queue[count++] = (uint16_t)cell;
            }
        rooms[action] = met ? rooms[met - FIRST_MARK] : MIN(count, enough);
    }
}

void snake_grid(void *frame, const void *state) {
    SnakeGrid *grid = frame;
    const Snake *snake = state;
    const SnakeMap *map = snake->map;
    see_window(grid->window, snake);

    int rooms[SNAKE_ACTIONS], enough = MAX(MIN(2 * snake->length, map->area - snake->length), 1);
    measure_rooms(rooms, snake, enough);
    int most = MAX(MAX(rooms[0], rooms[1]), MAX(rooms[2], 1));
    for (int action = 0; action < SNAKE_ACTIONS; action++) {
        grid->room[action] = share(rooms[action], enough);
        grid->roomiest[action] = rooms[action] == most ? ON : 0;
    }

    const Place *head = &map->places[snake->head], *food = &map->places[snake->food];
    for (int turns = 0; turns < HEADINGS; turns++) {
        int heading = (snake->heading + turns) % HEADINGS;
        int offset = (food->x - head->x) * step_x[heading] + (food->y - head->y) * step_y[heading];
        grid->food_side[turns] = offset > 0 ? ON : 0;
        grid->food_offset[turns] = share(offset, MAX(map->width, map->height));
    }
    grid->length = share(snake->length, map->area);
}
