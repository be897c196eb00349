// What the snake sees.
#include "actor/env/snake.h"

static inline bool blocked_after(const Snake *snake, int action) {
    int heading = heading_after(snake->heading, action);
    return snake_blocked(snake, snake_neighbour(snake, snake->head, heading));
}

void snake_features(void *restrict frame, const void *state) {
    uint8_t *features = frame;
    const Snake *snake = state;
    features[0] = blocked_after(snake, SNAKE_STRAIGHT);
    features[1] = blocked_after(snake, SNAKE_TURN_RIGHT);
    features[2] = blocked_after(snake, SNAKE_TURN_LEFT);
    features[3] = snake->heading == HEADING_LEFT;
    features[4] = snake->heading == HEADING_RIGHT;
    features[5] = snake->heading == HEADING_UP;
    features[6] = snake->heading == HEADING_DOWN;
    features[7] = snake->food.x < snake->head.x;
    features[8] = snake->food.x > snake->head.x;
    features[9] = snake->food.y < snake->head.y;
    features[10] = snake->food.y > snake->head.y;
}
