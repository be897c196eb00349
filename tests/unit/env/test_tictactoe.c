// The rules, against the known count of tic-tac-toe's games and against games worked by hand.
#include "actor/env/task.h"
#include "actor/env/tictactoe/tictactoe.h"
#include "tests/support/testing.h"

enum { CELLS = BOARD_MAX_SIDE * BOARD_MAX_SIDE };

#define CONNECT_FOUR "[env]\nwidth = 7\nheight = 6\nline = 4\ngravity = true"

static struct {
    Task *task;
    void *vector;
    uint8_t frames[2 * 2 * CELLS], status[2], mask[2 * CELLS];
    float reward[2];
    RondoStep out;
    RondoWhy why;
} game;

static Error err;
static const uint8_t CHOSEN = 1;

static Task *open_task(const char *settings) {
    Config config = {0};
    assert_ok(config_parse(&config, settings, strlen(settings), "test", &err), err);
    Task *task = task_open(&tictactoe_env, &config, NULL, 0, &err);
    config_free(&config);
    return task;
}

static void begin(const char *settings) {
    assert_ok(game.task = open_task(settings), err);
    game.out =
        (RondoStep){sizeof game.out, {game.frames}, game.status, game.reward, game.mask, NULL};
    assert_int_equal(
        tictactoe_env.create(&game.vector, game.task->handle, 1, RONDO_TEST, &game.why), RONDO_OK);
    assert_int_equal(
        tictactoe_env.reset(game.vector, &CHOSEN, &(uint64_t){0}, &game.out, &game.why), RONDO_OK);
}

static void end(void) {
    tictactoe_env.destroy(game.vector);
    task_close(game.task);
}

static int move(int action) {
    memset(game.status, RONDO_IDLE, sizeof game.status);
    memset(game.reward, 0, sizeof game.reward);
    return tictactoe_env.step(game.vector, &CHOSEN, (int32_t[]){action, action}, &game.out,
                              &game.why);
}

static int load(const void *state, size_t bytes) {
    return tictactoe_env.load(game.vector, state, bytes, &game.why);
}

// `endings` counts the first player's losses, draws and wins.
static void count_games(int endings[3], int player) { // NOLINT(misc-no-recursion)
    uint8_t state[10], mask[9];
    size_t bytes = sizeof state;
    assert_int_equal(tictactoe_env.save(game.vector, state, &bytes, &game.why), RONDO_OK);
    memcpy(mask, game.mask + (ptrdiff_t)9 * player, sizeof mask);
    for (int action = 0; action < 9; action++) {
        if (!mask[action]) continue;
        assert_true(load(state, bytes) == RONDO_OK && move(action) == RONDO_OK);
        if (game.status[1 - player] == RONDO_ACTS)
            count_games(endings, 1 - player);
        else
            endings[1 + (int)game.reward[0]]++;
    }
}

TEST(there_are_255168_games) {
    int endings[3] = {0};
    begin("");
    count_games(endings, 0);
    assert_int_equal(endings[0], 77904);
    assert_int_equal(endings[1], 46080);
    assert_int_equal(endings[2], 131184);
    end();
}

TEST(a_player_sees_its_own_marks_first) {
    begin("");
    assert_true(move(4) == RONDO_OK && move(0) == RONDO_OK);
    static const uint8_t first[18] = {[2 * 4] = 1, [1] = 1}, second[18] = {[2 * 4 + 1] = 1};
    assert_memory_equal(game.frames, first, sizeof first);
    assert_memory_equal(game.frames + 18, second, sizeof second); // as before its move
    assert_true(game.status[0] == RONDO_ACTS && game.status[1] == RONDO_IDLE);
    assert_true(move(4) == RONDO_FAILED && move(9) == RONDO_FAILED && move(-1) == RONDO_FAILED);
    assert_contains(game.why.text, "action -1 is not allowed");
    end();
}

TEST(marks_fall_and_four_in_a_line_win) {
    // Up, across, both diagonals, and a row that does not go on round the edge.
    static const struct {
        const char *columns;
        float reward;
    } games[] = {{"0101010", 1},     {"60011223", -1},   {"60515243", -1},
                 {"01123223633", 1}, {"65543443033", 1}, {"50601600", 0}};
    for (int i = 0; i < COUNT_OF(games); i++) {
        begin(CONNECT_FOUR);
        for (const char *at = games[i].columns; *at; at++) assert_int_equal(move(*at - '0'), 0);
        bool over = game.status[0] == RONDO_TERMINATED && game.status[1] == RONDO_TERMINATED;
        if (over != (games[i].reward != 0)) fail_msg("%s", games[i].columns);
        assert_true(game.reward[0] == games[i].reward && game.reward[1] == -games[i].reward);
        assert_int_equal(move(4), over ? RONDO_FAILED : RONDO_OK);
        end();
    }
    begin(CONNECT_FOUR);
    for (int i = 0; i < 6; i++) assert_int_equal(move(2), RONDO_OK);
    assert_memory_equal(game.mask, "\1\1\0\1\1\1\1", 7);
    assert_int_equal(move(2), RONDO_FAILED);
    end();
}

TEST(what_cannot_be_is_refused) {
    static const uint8_t impossible[][10] = {
        {2}, {1, 3}, {1, 2}, {1, 1, 1}, {1, 1, 1, 1, 2, 2}, {1, 1, 2, 1, 1, 2, 2, 2, 1, 1}};
    begin("");
    for (int i = 0; i < COUNT_OF(impossible); i++)
        assert_int_equal(load(impossible[i], 10), RONDO_FAILED);
    assert_int_equal(load((uint8_t[10]){1, 1}, 9), RONDO_FAILED);
    assert_int_equal(load((uint8_t[10]){1, 1}, 10), RONDO_OK);
    end();
    begin("env.gravity = true");
    assert_int_equal(load((uint8_t[10]){1, 1}, 10), RONDO_FAILED); // in the air
    end();
    assert_null(open_task("env.line = 4"));
    assert_contains(err.text, "env.line=4 does not fit a board of 3 by 3");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(there_are_255168_games),
        cmocka_unit_test(a_player_sees_its_own_marks_first),
        cmocka_unit_test(marks_fall_and_four_in_a_line_win),
        cmocka_unit_test(what_cannot_be_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
