// The preset's best policy loses no game of tic-tac-toe, whatever is played against it. The rules
// are written again here, apart from the environment's.
#include "tests/support/process.h"
#include "tests/support/results.h"
#include "tools/play/trained.h"

typedef struct {
    Behavior behavior;
    int games, losses;
} LineWalk;

// A player's marks are nine bits.
static bool has_line(unsigned marks) {
    static const unsigned lines[] = {0007, 0070, 0700, 0111, 0222, 0444, 0421, 0124};
    for (int i = 0; i < COUNT_OF(lines); i++)
        if ((marks & lines[i]) == lines[i]) return true;
    return false;
}

static int policy_move(const Behavior *behavior, unsigned own, unsigned other) {
    uint8_t board[9][2], mask[9];
    for (int cell = 0; cell < 9; cell++) {
        board[cell][0] = own >> cell & 1;
        board[cell][1] = other >> cell & 1;
        mask[cell] = !((own | other) >> cell & 1);
    }
    int32_t action = 0;
    PolicyBatch batch = {.count = 1,
                         .rows = &(int){0},
                         .frames = {board},
                         .mask = mask,
                         .actions = &action,
                         .log_probs = &(float){0}};
    Error err;
    assert_ok(policy_act(behavior->policy, &batch, behavior->weights, NULL, &err), err);
    return action;
}

// NOLINTNEXTLINE(misc-no-recursion)
static void walk_lines(LineWalk *walk, unsigned own, unsigned other, bool own_turn) {
    if (has_line(own) || has_line(other) || (own | other) == 0777) {
        walk->games++;
        walk->losses += has_line(other);
    } else if (own_turn) {
        walk_lines(walk, own | 1u << policy_move(&walk->behavior, own, other), other, false);
    } else {
        for (int cell = 0; cell < 9; cell++)
            if (!((own | other) >> cell & 1)) walk_lines(walk, own, other | 1u << cell, true);
    }
}

TEST(no_line_of_replies_beats_it_on_either_side) {
    run_expecting(
        0, "rondo train selfplay run.steps=150_000 run.device=cpu run.threads=1 --run-dir game");
    Trained trained;
    LineWalk walk = {0};
    Error err;
    assert_ok(
        trained_open(&trained, run_file("game", "best.safetensors").text, &(Config){0}, &err) &&
            trained_behavior(&walk.behavior, &trained, &err),
        err);
    walk_lines(&walk, 0, 0, true);
    walk_lines(&walk, 0, 0, false);
    assert_true(walk.games > 400);
    assert_int_equal(walk.losses, 0);
    policy_free(walk.behavior.policy);
    trained_close(&trained);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_line_of_replies_beats_it_on_either_side)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
