// Catch: a ball falls down a square board, and a paddle on the bottom row has to be under it.
// docs/own-environment.md walks through this file.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rondo/env.h>

// One game. It has no pointers and no padding, so it can be saved as it is.
typedef struct {
    int32_t ball_x, ball_y, paddle_x;
} Game;

typedef struct {
    int32_t size;
    uint32_t count;
    Game games[];
} Vector;

static const RondoOption options[] = {
    {"size", RONDO_OPTION_INT, "10", "cells along each side", 5, 64, NULL},
    {0},
};

static int fail(RondoWhy *why, const char *cause) {
    (void)snprintf(why->text, sizeof why->text, "%s", cause);
    return RONDO_FAILED;
}

// The task is what all games share: here, only the board's size.
static int catch_open(void **task, RondoSpec *spec, const RondoSetup *setup, RondoWhy *why) {
    uint32_t *size = *task = malloc(sizeof *size);
    if (!size) return fail(why, "out of memory");
    *size = (uint32_t)setup->values[0].number;

    spec->agents = 1;
    spec->field_count = 1;
    spec->fields[0] = (RondoField){.name = "board",
                                   .type = RONDO_U8,
                                   .rank = 2,
                                   .shape = {*size, *size},
                                   .history = 1,
                                   .high = 1};
    spec->actions = (RondoActions){.kind = RONDO_DISCRETE, .count = 1, .choices = {3}};
    spec->state_bytes = sizeof(Game);
    return RONDO_OK;
}

static int catch_create(void **vector, const void *task, uint32_t count, uint32_t purpose,
                        RondoWhy *why) {
    (void)purpose;
    Vector *v = *vector = calloc(1, sizeof(Vector) + count * sizeof(Game));
    if (!v) return fail(why, "out of memory");
    v->size = *(const int32_t *)task;
    v->count = count;
    return RONDO_OK;
}

// Writes the whole frame: the buffer may hold anything.
static void observe(const Vector *v, uint32_t i, const RondoStep *out) {
    const Game *game = &v->games[i];
    size_t cells = (size_t)v->size * (size_t)v->size;
    uint8_t *board = (uint8_t *)out->frames[0] + i * cells;
    memset(board, 0, cells);
    board[game->ball_y * v->size + game->ball_x] = 1;
    board[(v->size - 1) * v->size + game->paddle_x] = 1;
}

// All chance comes from the seed, whose 64 bits are already well mixed.
static int catch_reset(void *vector, const uint8_t *chosen, const uint64_t *seeds,
                       const RondoStep *out, RondoWhy *why) {
    (void)why;
    Vector *v = vector;
    for (uint32_t i = 0; i < v->count; i++) {
        if (!chosen[i]) continue;
        v->games[i] =
            (Game){.ball_x = (int32_t)(seeds[i] % (uint64_t)v->size), .paddle_x = v->size / 2};
        out->status[i] = RONDO_ACTS;
        observe(v, i, out);
    }
    return RONDO_OK;
}

static int catch_step(void *vector, const uint8_t *chosen, const void *actions,
                      const RondoStep *out, RondoWhy *why) {
    (void)why;
    Vector *v = vector;
    for (uint32_t i = 0; i < v->count; i++) {
        if (!chosen[i]) continue;
        Game *game = &v->games[i];
        int32_t x = game->paddle_x + ((const int32_t *)actions)[i] - 1; // left, stay, right
        if (x >= 0 && x < v->size) game->paddle_x = x;
        game->ball_y++;

        int landed = game->ball_y == v->size - 1;
        if (landed) out->reward[i] = game->paddle_x == game->ball_x ? 1.0f : -1.0f;
        out->status[i] = landed ? RONDO_TERMINATED : RONDO_ACTS;
        observe(v, i, out);
    }
    return RONDO_OK;
}

static int catch_save(void *vector, void *state, size_t *bytes, RondoWhy *why) {
    (void)why;
    const Vector *v = vector;
    *bytes = v->count * sizeof(Game);
    memcpy(state, v->games, *bytes);
    return RONDO_OK;
}

// The bytes come from another machine, and `observe` uses them as indices.
static int catch_load(void *vector, const void *state, size_t bytes, RondoWhy *why) {
    Vector *v = vector;
    if (bytes != v->count * sizeof(Game)) return fail(why, "the state has the wrong size");
    memcpy(v->games, state, bytes);
    for (const Game *game = v->games; game < v->games + v->count; game++)
        if (game->ball_x < 0 || game->ball_x >= v->size || game->ball_y < 0 ||
            game->ball_y >= v->size - 1 || game->paddle_x < 0 || game->paddle_x >= v->size)
            return fail(why, "the state is off the board");
    return RONDO_OK;
}

const RondoEnv rondo_env = {
    .version = RONDO_ENV_VERSION,
    .size = sizeof(RondoEnv),
    .name = "catch",
    .summary = "move a paddle under a falling ball",
    .options = options,
    .open = catch_open,
    .close = free,
    .create = catch_create,
    .destroy = free,
    .reset = catch_reset,
    .step = catch_step,
    .save = catch_save,
    .load = catch_load,
};
