// The rules of Snake.
#include "actor/env/snake/snake.h"

#include "actor/env/simple.h"
#include "common/base/memory.h"
#include "common/base/text.h"

enum { FOOD_REWARD = 10, CRASH_REWARD = -10, STEPS_PER_CELL = 100, FOOD_GUESSES = 4 };

enum { OPTION_WIDTH, OPTION_HEIGHT, OPTION_WALLS, OPTION_VIEW, OPTION_COUNT };
enum { WALLS_SOLID, WALLS_WRAP };
enum { VIEW_FEATURES, VIEW_GRID };

static const RondoOption options[OPTION_COUNT + 1] = {
    [OPTION_WIDTH] = {"width", RONDO_OPTION_INT, "32", "cells across the board",
                      .min = SNAKE_MIN_SIDE, .max = SNAKE_MAX_SIDE},
    [OPTION_HEIGHT] = {"height", RONDO_OPTION_INT, "24", "cells down the board",
                       .min = SNAKE_MIN_SIDE, .max = SNAKE_MAX_SIDE},
    [OPTION_WALLS] = {"walls", RONDO_OPTION_CHOICE, "solid",
                      "whether an edge ends the game or leads to the opposite edge",
                      .choices = "solid|wrap"},
    [OPTION_VIEW] = {"view", RONDO_OPTION_CHOICE, "features",
                     "11 flags, or the cells around the head and the room behind each move",
                     .choices = "features|grid"},
};

static SnakeMap *map_new(int width, int height, bool wrap) {
    int area = width * height;
    SnakeMap *map = memory_zeroed(1, sizeof(SnakeMap) + (size_t)area * sizeof(Place));
    *map = (SnakeMap){.width = width, .height = height, .area = area, .wrap = wrap};
    for (int cell = 0; cell < area; cell++) {
        int x = cell % width, y = cell / width;
        Place *place = &map->places[cell];
        *place = (Place){.x = (uint8_t)x, .y = (uint8_t)y};
        place->neighbours[HEADING_RIGHT] = (uint16_t)snake_cell_at(map, x + 1, y);
        place->neighbours[HEADING_DOWN] = (uint16_t)snake_cell_at(map, x, y + 1);
        place->neighbours[HEADING_LEFT] = (uint16_t)snake_cell_at(map, x - 1, y);
        place->neighbours[HEADING_UP] = (uint16_t)snake_cell_at(map, x, y - 1);
    }
    return map;
}

// The allowance counts the new head, which a step adds before it moves the tail.
static uint32_t steps_allowed(const Snake *snake) {
    return (uint32_t)(STEPS_PER_CELL * (snake->length + 1));
}

void snake_hatch(Snake *snake, int cell) {
    memset(snake->board, 0, (size_t)snake->map->area);
    snake->board[cell] = 1 + HEADING_RIGHT;
    snake->head = snake->tail = cell;
    snake->heading = HEADING_RIGHT;
    snake->length = 1;
}

static void drop_tail(Snake *snake) {
    int tail = snake->tail;
    snake->tail = snake_neighbour(snake, tail, snake_link(snake, tail));
    snake->board[tail] = 0;
    snake->length--;
}

// Uniform over the free cells: a few guesses, which nearly always succeed, and then a count.
static int random_free_cell(const Snake *snake) {
    uint64_t key = rng_bits(snake->seed, RNG_ENVIRONMENT, 0, (uint64_t)snake->length);
    uint32_t area = (uint32_t)snake->map->area;
    for (uint64_t guess = 0; guess < FOOD_GUESSES; guess++) {
        int cell = (int)rng_below(rng_split(key, guess), area);
        if (!snake->board[cell]) return cell;
    }
    uint32_t skip = rng_below(rng_split(key, FOOD_GUESSES), area - (uint32_t)snake->length);
    for (int cell = 0;; cell++)
        if (!snake->board[cell] && skip-- == 0) return cell;
}

static void prepare(void *state, const void *shared) {
    Snake *snake = state;
    snake->map = shared;
    snake->board[snake->map->area] = 1;
}

static void start(void *state, uint64_t seed) {
    Snake *snake = state;
    const SnakeMap *map = snake->map;
    snake->seed = seed;
    snake->steps = 0;
    snake_hatch(snake,
                snake_cell_at(map, map->width / 2 - (SNAKE_START_LENGTH - 1), map->height / 2));
    for (int i = 1; i < SNAKE_START_LENGTH; i++) snake_extend(snake, HEADING_RIGHT);
    snake->food = random_free_cell(snake);
}

static SimpleOutcome advance(void *state, const void *action) {
    Snake *snake = state;
    // A limit that the snake cannot see is no death: it is truncated, and not punished.
    bool out_of_time = ++snake->steps > steps_allowed(snake);
    if (!snake_extend(snake, heading_after(snake->heading, *(const int32_t *)action)))
        return (SimpleOutcome){CRASH_REWARD, RONDO_TERMINATED};

    if (snake->head != snake->food) {
        drop_tail(snake);
        return (SimpleOutcome){0, episode_status(false, out_of_time)};
    }
    bool board_full = snake->length == snake->map->area;
    if (!board_full) snake->food = random_free_cell(snake);
    return (SimpleOutcome){FOOD_REWARD, episode_status(board_full, out_of_time)};
}

static void report(float *metrics, const void *state) {
    const Snake *snake = state;
    metrics[0] = (float)(snake->length - SNAKE_START_LENGTH);
}

static bool plausible(const void *state) {
    const Snake *snake = state;
    return snake->length >= SNAKE_START_LENGTH && snake->steps <= steps_allowed(snake) &&
           snake->food < snake->map->area && !snake->board[snake->food];
}

static int open_snake(void **task, RondoSpec *spec, const RondoSetup *setup, RondoWhy *why) {
    (void)why;
    const RondoValue *values = setup->values;
    SnakeMap *map = map_new((int)values[OPTION_WIDTH].number, (int)values[OPTION_HEIGHT].number,
                            values[OPTION_WALLS].number == WALLS_WRAP);
    bool grid = values[OPTION_VIEW].number == VIEW_GRID;
    const Dynamics dynamics = {
        .shared = map,
        .prepare = prepare,
        .start = start,
        .advance = advance,
        .observe = grid ? snake_grid : snake_features,
        .report = report,
        .draw = snake_draw,
        .plausible = plausible,
        .pack = snake_pack,
        .unpack = snake_unpack,
        .state_size = sizeof(Snake) + (size_t)map->area + 1,
        .packed_size = snake_packed_size(map->area),
    };
    spec->fields[0] =
        grid ? (RondoField){"grid", RONDO_U8, 1, {sizeof(SnakeGrid)}, .high = UINT8_MAX}
             : (RondoField){"features", RONDO_U8, 1, {SNAKE_FEATURES}, .high = 1};
    spec->actions = (RondoActions){RONDO_DISCRETE, 1, .choices = {SNAKE_ACTIONS}};
    spec->figure_count = 1;
    text_copy(spec->figures[0], RONDO_NAME_SIZE, "score");
    return simple_open(task, spec, &dynamics);
}

void snake_metrics(float *metrics, const void *vector, uint32_t index) {
    simple_metrics(metrics, vector, index);
}

const RondoEnv snake_env = {
    .name = "snake",
    .summary = "eat and grow without hitting a wall or the body",
    .options = options,
    .open = open_snake,
    SIMPLE_ENV_FUNCTIONS,
};
