// The rules of Snake.
#include "actor/env/snake.h"

#include "actor/env/simple.h"
#include "common/base/text.h"

enum { FOOD_REWARD = 10, CRASH_REWARD = -10, STEPS_PER_CELL = 100, FOOD_GUESSES = 4 };

enum { OPTION_WIDTH, OPTION_HEIGHT, OPTION_WALLS, OPTION_COUNT };
enum { WALLS_SOLID, WALLS_WRAP };

static const RondoOption options[OPTION_COUNT + 1] = {
    [OPTION_WIDTH] = {"width", RONDO_OPTION_INT, "32", "cells across the board",
                      .min = SNAKE_MIN_SIDE, .max = SNAKE_MAX_SIDE},
    [OPTION_HEIGHT] = {"height", RONDO_OPTION_INT, "24", "cells down the board",
                       .min = SNAKE_MIN_SIDE, .max = SNAKE_MAX_SIDE},
    [OPTION_WALLS] = {"walls", RONDO_OPTION_CHOICE, "solid",
                      "whether an edge ends the game or leads to the opposite edge",
                      .choices = "solid|wrap"},
};

static int area(const Snake *snake) { return snake->width * snake->height; }

// The allowance counts the new head, which a step adds before it moves the tail.
static uint32_t steps_allowed(const Snake *snake) {
    return (uint32_t)(STEPS_PER_CELL * (snake->length + 1));
}

static void set_link(Snake *snake, Cell cell, int heading) {
    snake->board[snake_index(snake, cell)] = (uint8_t)(1 + heading);
}

void snake_hatch(Snake *snake, Cell cell) {
    memset(snake->board, 0, (size_t)area(snake));
    snake->head = snake->tail = cell;
    snake->heading = HEADING_RIGHT;
    snake->length = 1;
    set_link(snake, cell, HEADING_RIGHT);
}

inline bool snake_extend(Snake *snake, int heading) {
    Cell next = snake_neighbour(snake, snake->head, heading);
    if (snake_blocked(snake, next)) return false;
    set_link(snake, snake->head, heading);
    set_link(snake, next, heading);
    snake->head = next;
    snake->heading = heading;
    snake->length++;
    return true;
}

static void drop_tail(Snake *snake) {
    Cell tail = snake->tail;
    snake->tail = snake_neighbour(snake, tail, snake_link(snake, tail));
    snake->board[snake_index(snake, tail)] = 0;
    snake->length--;
}

// Uniform over the free cells: a few guesses, which nearly always succeed, and then a count.
static int random_free_index(const Snake *snake) {
    uint64_t key = rng_bits(snake->seed, RNG_ENVIRONMENT, 0, (uint64_t)snake->length);
    for (uint64_t guess = 0; guess < FOOD_GUESSES; guess++) {
        int index = (int)rng_below(rng_split(key, guess), (uint32_t)area(snake));
        if (!snake->board[index]) return index;
    }
    uint32_t skip =
        rng_below(rng_split(key, FOOD_GUESSES), (uint32_t)(area(snake) - snake->length));
    for (int index = 0;; index++)
        if (!snake->board[index] && skip-- == 0) return index;
}

static void place_food(Snake *snake) {
    int index = random_free_index(snake);
    snake->food = (Cell){index % snake->width, index / snake->width};
}

static void prepare(void *state, const RondoValue *values) {
    Snake *snake = state;
    snake->width = (int)values[OPTION_WIDTH].number;
    snake->height = (int)values[OPTION_HEIGHT].number;
    snake->wrap = values[OPTION_WALLS].number == WALLS_WRAP;
}

static void start(void *state, uint64_t seed) {
    Snake *snake = state;
    snake->seed = seed;
    snake->steps = 0;
    snake_hatch(snake, (Cell){snake->width / 2 - (SNAKE_START_LENGTH - 1), snake->height / 2});
    for (int i = 1; i < SNAKE_START_LENGTH; i++) snake_extend(snake, HEADING_RIGHT);
    place_food(snake);
}

static Outcome advance(void *state, const void *action) {
    Snake *snake = state;
    // A limit that the snake cannot see is no death: it is truncated, and not punished.
    bool out_of_time = ++snake->steps > steps_allowed(snake);
    if (!snake_extend(snake, heading_after(snake->heading, *(const int32_t *)action)))
        return (Outcome){CRASH_REWARD, RONDO_TERMINATED};

    if (!cell_equal(snake->head, snake->food)) {
        drop_tail(snake);
        return (Outcome){0, episode_status(false, out_of_time)};
    }
    bool board_full = snake->length == area(snake);
    if (!board_full) place_food(snake);
    return (Outcome){FOOD_REWARD, episode_status(board_full, out_of_time)};
}

static void report(float *figures, const void *state) {
    const Snake *snake = state;
    figures[0] = (float)(snake->length - SNAKE_START_LENGTH);
}

static bool plausible(const void *state) {
    const Snake *snake = state;
    return snake->length >= SNAKE_START_LENGTH && snake->steps <= steps_allowed(snake) &&
           !snake_blocked(snake, snake->food);
}

static int open_snake(void **task, RondoSpec *spec, const RondoSetup *setup, RondoWhy *why) {
    (void)why;
    int cells = (int)setup->values[OPTION_WIDTH].number * (int)setup->values[OPTION_HEIGHT].number;
    const Dynamics dynamics = {
        .prepare = prepare,
        .start = start,
        .advance = advance,
        .observe = snake_features,
        .report = report,
        .draw = snake_draw,
        .plausible = plausible,
        .pack = snake_pack,
        .unpack = snake_unpack,
        .state_size = sizeof(Snake) + (size_t)cells,
        .packed_size = snake_packed_size(cells),
    };
    spec->fields[0] = (RondoField){"features", RONDO_U8, 1, {SNAKE_FEATURES}, .low = 0, .high = 1};
    spec->actions = (RondoActions){RONDO_DISCRETE, 1, .choices = {SNAKE_ACTIONS}};
    spec->figure_count = 1;
    text_copy(spec->figures[0], RONDO_NAME_SIZE, "score");
    return simple_open(task, spec, setup, &dynamics);
}

const RondoEnv snake_env = {
    .name = "snake",
    .summary = "eat and grow without hitting a wall or the body",
    .options = options,
    .open = open_snake,
    SIMPLE_ENV_MEMBERS,
};
