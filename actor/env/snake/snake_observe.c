// What the snake sees.
#include <string.h>

#include "actor/env/snake/snake.h"

// Blocked ahead, right, left; heading left, right, up, down; food left, right, above, below.
void snake_features(void *restrict frame, const void *state) {
    static const uint8_t one_hot[HEADINGS][4] = {
        [HEADING_LEFT] = {1, 0, 0, 0},
        [HEADING_RIGHT] = {0, 1, 0, 0},
        [HEADING_UP] = {0, 0, 1, 0},
        [HEADING_DOWN] = {0, 0, 0, 1},
    };
    uint8_t *features = frame;
    const Snake *snake = state;
    const Place *head = &snake->map->places[snake->head], *food = &snake->map->places[snake->food];
    for (int action = 0; action < SNAKE_ACTIONS; action++)
        features[action] =
            snake->board[head->neighbours[heading_after(snake->heading, action)]] != 0;
    memcpy(&features[3], one_hot[snake->heading], 4);
    features[7] = food->x < head->x;
    features[8] = food->x > head->x;
    features[9] = food->y < head->y;
    features[10] = food->y > head->y;
}
