// The board as text, for `rondo play`, and its look.
#include "actor/env/tictactoe/tictactoe.h"
#include "tools/envs/extras.h"

// A free cell shows the number that takes it. With gravity, the columns' numbers stand below.
static void print_board(Buffer *out, const void *vector) {
    const Board *board = tictactoe_board(vector, 0);
    const BoardRules *rules = board->rules;
    int cells = rules->width * rules->height;
    int room = cells < 10 ? 2 : cells < 100 || rules->gravity ? 3 : 4;
    for (int cell = 0; cell < cells; cell++) {
        if (board->cells[cell] || rules->gravity)
            buffer_print(out, "%*c", room, ".XO"[board->cells[cell]]);
        else
            buffer_print(out, "%*d", room, cell + 1);
        if ((cell + 1) % rules->width == 0) buffer_print(out, "\n");
    }
    if (!rules->gravity) return;
    for (int column = 0; column < rules->width; column++)
        buffer_print(out, "%*d", room, column + 1);
    buffer_print(out, "\n");
}

static void fit_board(Look *look, const Task *task) {
    const BoardRules *rules = task->handle;
    look_fit_grid(look, rules->width, rules->height);
}

static const Scene board_scene = {.look = {360, 360, 1.5}, .fit = fit_board};

const EnvExtras tictactoe_extras = {
    .env = &tictactoe_env, .scene = &board_scene, .print_position = print_board};
