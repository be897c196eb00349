#include "actor/env/snake/snake.h"
#include "tests/unit/env/rig.h"

typedef struct {
    int x, y;
} BoardCell;

static const char SMALL[] = "width = 4\nheight = 4",
                  WRAPPED[] = "width = 5\nheight = 4\nwalls = wrap";

static int width_of(const EnvRig *rig) { return (int)rig->task->values[0].number; }

// `path` leads from the tail to the head, in the letters R, D, L and U.
static int try_position(EnvRig *rig, BoardCell tail, const char *path, BoardCell food,
                        uint32_t steps, uint64_t seed) {
    uint16_t moves = (uint16_t)strlen(path);
    uint16_t cells[] = {(uint16_t)(tail.y * width_of(rig) + tail.x),
                        (uint16_t)(food.y * width_of(rig) + food.x)};
    uint8_t packed[16] = {0};
    for (int i = 0; i < moves; i++)
        packed[i / 4] |= (uint8_t)(strcspn("RDLU", (char[]){path[i], 0}) << i % 4 * 2);

    Buffer saved = {0};
    buffer_add(&saved, "\1", 1);
    buffer_add_u64(&saved, seed);
    buffer_add(&saved, &steps, sizeof steps);
    buffer_add(&saved, &moves, sizeof moves);
    buffer_add(&saved, cells, sizeof cells);
    buffer_add(&saved, packed, (size_t)ceil_div(moves, 4));
    int result = rig_call(rig, load, saved.data, saved.size);
    buffer_free(&saved);
    return result;
}

static EnvRig *position(const char *settings, BoardCell tail, const char *path, BoardCell food,
                        uint32_t steps) {
    EnvRig *rig = rig_new("snake", settings, 1);
    assert_int_equal(try_position(rig, tail, path, food, steps, 1), RONDO_OK);
    return rig;
}

enum { SAVED_MOVES = 13, SAVED_TAIL = 15, SAVED_FOOD = 17 }; // offsets in a saved state

static int saved_number(EnvRig *rig, int offset) {
    rig_save(rig);
    return rig->saved[offset] | rig->saved[offset + 1] << 8;
}

static BoardCell saved_food(EnvRig *rig) {
    int cell = saved_number(rig, SAVED_FOOD);
    return (BoardCell){cell % width_of(rig), cell / width_of(rig)};
}

static void expect(EnvRig *rig, int action, uint8_t status, float reward) {
    assert_int_equal(rig_act(rig, action), status);
    assert_close(rig->results.reward[0], reward, 0);
}

// Blocked ahead, right, left; heading left, right, up, down; food left, right, above, below.
static void expect_features(const EnvRig *rig, const char *want) {
    char got[16] = "";
    for (int i = 0, n = 0; i < SNAKE_FEATURES; i++) {
        if (i == 3 || i == 7) got[n++] = ' ';
        got[n++] = (char)('0' + rig->results.frames[i]);
    }
    assert_string_equal(got, want);
}

TEST(it_starts_in_the_middle_heading_right) {
    EnvRig *rig = rig_new("snake", "", 1);
    rig_reset(rig, RIG_ALL, 1);
    assert_int_equal(saved_number(rig, SAVED_MOVES), 2);
    assert_int_equal(saved_number(rig, SAVED_TAIL), 12 * 32 + 14);
    assert_int_equal(rig->saved_bytes, 20);
    for (int x = 17; x < 32; x++) assert_int_equal(rig_act(rig, SNAKE_STRAIGHT), RONDO_ACTS);
    expect(rig, SNAKE_STRAIGHT, RONDO_TERMINATED, -10);
    rig_free(rig);
}

TEST(turns_and_features_follow_the_heading) {
    EnvRig *rig = position("", (BoardCell){3, 1}, "RR", (BoardCell){6, 2}, 0);
    expect(rig, SNAKE_STRAIGHT, RONDO_ACTS, 0); // to (6, 1)
    expect_features(rig, "000 0100 0001");
    expect(rig, SNAKE_TURN_LEFT, RONDO_ACTS, 0); // (6, 0)
    expect_features(rig, "100 0010 0001");
    expect(rig, SNAKE_TURN_LEFT, RONDO_ACTS, 0); // (5, 0)
    expect_features(rig, "010 1000 0101");
    expect(rig, SNAKE_TURN_LEFT, RONDO_ACTS, 0); // (5, 1), beside the cell that the tail has left
    expect_features(rig, "000 0001 0101");
    rig_free(rig);

    rig = position("", (BoardCell){29, 5}, "RR", (BoardCell){6, 2}, 0);
    expect(rig, SNAKE_TURN_RIGHT, RONDO_ACTS, 0); // (31, 6)
    expect_features(rig, "001 0001 1010");
    rig_free(rig);
}

static const SnakeGrid *expect_window(const EnvRig *rig, const char *want) {
    const SnakeGrid *grid = (const SnakeGrid *)rig->results.frames;
    for (int row = 0; row < SNAKE_WINDOW; row++)
        for (int column = 0; column < SNAKE_WINDOW; column++)
            assert_int_equal(grid->window[row][column],
                             want[row * (SNAKE_WINDOW + 1) + column] == '#' ? 255 : 0);
    return grid;
}

//  . . . . . . F .
//  . . . . . . . .
//  o o o . . . . .   The head arrives at the bottom edge, and shuts in the two cells to its right.
//  . . H . . . . .
TEST(the_grid_turns_with_the_head_and_measures_the_rooms) {
    EnvRig *rig = position("view = grid\nwidth = 8\nheight = 4", (BoardCell){0, 1}, "DRR",
                           (BoardCell){6, 0}, 0);
    expect(rig, SNAKE_TURN_RIGHT, RONDO_ACTS, 0);
    const SnakeGrid *grid = expect_window(rig, "##### ##### ..#.. ..### .....");
    assert_memory_equal(grid->room, ((uint8_t[]){0, 255 * 2 / 8, 255}), 3);
    assert_memory_equal(grid->roomiest, ((uint8_t[]){0, 0, 255}), 3);
    assert_memory_equal(grid->food_side, ((uint8_t[]){0, 0, 255, 255}), 4);
    assert_memory_equal(grid->food_offset, ((uint8_t[]){0, 0, 255 * 3 / 8, 255 * 4 / 8}), 4);
    assert_int_equal(grid->length, 255 * 4 / 32);
    rig_free(rig);
}

TEST(the_grid_sees_through_wrapped_walls) {
    EnvRig *rig = position("view = grid\nwidth = 4\nheight = 4\nwalls = wrap", (BoardCell){0, 0},
                           "RR", (BoardCell){0, 2}, 0);
    expect(rig, SNAKE_STRAIGHT, RONDO_ACTS, 0);
    const SnakeGrid *grid = expect_window(rig, "..#.. ..... ..#.. ..#.. ..#..");
    assert_memory_equal(grid->room, ((uint8_t[]){255, 255, 255}), 3);
    rig_free(rig);
}

TEST(food_gives_ten_points_and_a_cell) {
    EnvRig *rig = position(SMALL, (BoardCell){0, 0}, "RR", (BoardCell){3, 0}, 0);
    expect(rig, SNAKE_STRAIGHT, RONDO_ACTS, 10);
    assert_int_not_equal(saved_food(rig).y, 0);
    assert_int_equal(saved_number(rig, SAVED_MOVES), 3);
    assert_int_equal(saved_number(rig, SAVED_TAIL), 0);
    expect(rig, SNAKE_TURN_LEFT, RONDO_TERMINATED, -10);
    assert_close(rig->results.metrics[0], 1, 0);
    rig_free(rig);
}

TEST(a_tail_that_is_about_to_move_still_kills) {
    EnvRig *rig = position("", (BoardCell){4, 5}, "RRD", (BoardCell){0, 0}, 0);
    expect(rig, SNAKE_TURN_RIGHT, RONDO_ACTS, 0); // a square, with the tail at the head's right
    expect_features(rig, "010 1000 1010");
    expect(rig, SNAKE_TURN_RIGHT, RONDO_TERMINATED, -10);
    rig_free(rig);
}

TEST(wrapped_walls_lead_to_the_opposite_edge) {
    EnvRig *rig = position(WRAPPED, (BoardCell){1, 0}, "RR", (BoardCell){2, 2}, 0);
    expect(rig, SNAKE_STRAIGHT, RONDO_ACTS, 0); // (4, 0)
    expect_features(rig, "000 0100 1001");
    expect(rig, SNAKE_STRAIGHT, RONDO_ACTS, 0); // (0, 0)
    expect_features(rig, "000 0100 0101");
    expect(rig, SNAKE_TURN_LEFT, RONDO_ACTS, 0); // (0, 3)
    expect_features(rig, "000 0010 0110");
    expect(rig, SNAKE_TURN_LEFT, RONDO_ACTS, 0); // (4, 3)
    expect_features(rig, "000 1000 1010");
    expect(rig, SNAKE_TURN_LEFT, RONDO_ACTS, 0); // (4, 0)
    expect_features(rig, "000 0001 1001");
    rig_free(rig);

    rig = position(WRAPPED, (BoardCell){0, 0}, "RRRR", (BoardCell){2, 2}, 0);
    expect(rig, SNAKE_STRAIGHT, RONDO_TERMINATED, -10);
    rig_free(rig);
}

TEST(the_time_limit_truncates_without_a_penalty) {
    EnvRig *rig = position("", (BoardCell){4, 5}, "RR", (BoardCell){0, 0}, 0);
    for (int step = 1; step <= 400; step++) expect(rig, SNAKE_TURN_RIGHT, RONDO_ACTS, 0);
    expect(rig, SNAKE_TURN_RIGHT, RONDO_TRUNCATED, 0);
    expect_features(rig, "000 0001 1010");
    assert_close(rig->results.metrics[0], 0, 0);
    rig_free(rig);

    rig = position(SMALL, (BoardCell){1, 0}, "RR", (BoardCell){0, 3}, 400);
    expect(rig, SNAKE_STRAIGHT, RONDO_TERMINATED, -10); // a crash is a crash, even then
    rig_free(rig);
}

TEST(eating_adds_a_hundred_steps_and_does_not_restart_the_clock) {
    EnvRig *rig =
        position("width = 128\nwalls = wrap", (BoardCell){0, 0}, "RR", (BoardCell){3, 0}, 399);
    expect(rig, SNAKE_STRAIGHT, RONDO_ACTS, 10);
    assert_int_not_equal(saved_food(rig).y, 0);
    for (int step = 401; step <= 500; step++) expect(rig, SNAKE_STRAIGHT, RONDO_ACTS, 0);
    expect(rig, SNAKE_STRAIGHT, RONDO_TRUNCATED, 0);
    rig_free(rig);
}

TEST(a_full_board_ends_the_game) {
    EnvRig *rig = position(SMALL, (BoardCell){0, 0}, "RRRDLLLDRRRDL", (BoardCell){1, 3}, 0);
    expect(rig, SNAKE_STRAIGHT, RONDO_ACTS, 10);
    expect(rig, SNAKE_STRAIGHT, RONDO_TERMINATED, 10);
    assert_close(rig->results.metrics[0], 13, 0);
    rig_free(rig);
}

// With a quarter of the board free, both ways of placing food are common.
TEST(food_is_uniform_over_the_free_cells) {
    enum { SAMPLES = 8000 };
    int counts[4] = {0};
    EnvRig *rig = rig_new("snake", SMALL, 1);
    for (uint64_t seed = 0; seed < SAMPLES; seed++) {
        assert_int_equal(
            try_position(rig, (BoardCell){0, 0}, "RRRDLLLDRR", (BoardCell){3, 2}, 0, seed),
            RONDO_OK);
        expect(rig, SNAKE_STRAIGHT, RONDO_ACTS, 10);
        BoardCell food = saved_food(rig);
        assert_int_equal(food.y, 3);
        counts[food.x]++;
    }
    for (int x = 0; x < 4; x++) assert_in_range(counts[x], 1850, 2150); // four standard deviations
    rig_free(rig);
}

TEST(impossible_positions_are_refused) {
    const struct {
        BoardCell tail, food;
        const char *path;
        uint32_t steps;
    } cases[] = {
        {{0, 0}, {3, 3}, "R", 0},               // too short
        {{0, 0}, {3, 3}, "RL", 0},              // doubles back
        {{0, 0}, {3, 3}, "RDLU", 0},            // crosses itself
        {{0, 0}, {3, 3}, "RU", 0},              // through a wall
        {{0, 4}, {3, 3}, "UU", 0},              // tail off the board
        {{0, 0}, {3, 4}, "RR", 0},              // food off the board
        {{0, 0}, {1, 0}, "RR", 0},              // food on the body
        {{0, 0}, {3, 3}, "RR", 401},            // out of time
        {{0, 0}, {0, 3}, "RRRDLLLDRRRDLLL", 0}, // already won
    };
    EnvRig *rig = rig_new("snake", SMALL, 1);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(
            try_position(rig, cases[i].tail, cases[i].path, cases[i].food, cases[i].steps, 1),
            RONDO_FAILED);
        assert_contains(rig->why.text, "damaged");
    }
    rig_free(rig);
}

static int random_move(const uint8_t *features, uint64_t bits) {
    (void)features;
    return (int)rng_below(bits, SNAKE_ACTIONS);
}

// A safe move, preferring one towards the food.
static int greedy_move(const uint8_t *features, uint64_t bits) {
    (void)bits;
    static const int place[HEADINGS] = {1, 3, 0, 2}; // among left, right, up, down
    int heading = 0, safe = SNAKE_STRAIGHT;
    while (!features[3 + place[heading]]) heading++;
    for (int action = 0; action < SNAKE_ACTIONS; action++) {
        if (features[action]) continue;
        if (features[7 + place[heading_after(heading, action)]]) return action;
        if (features[safe]) safe = action;
    }
    return safe;
}

static double mean_score(int (*policy)(const uint8_t *, uint64_t), int games, double *mean_steps) {
    EnvRig *rig = rig_new("snake", "", 1);
    double score = 0;
    uint64_t steps = 0;
    for (int game = 0; game < games; game++) {
        rig_reset(rig, RIG_ALL, (uint64_t)game);
        while (rig_act(rig, policy(rig->results.frames, rng_split(1, steps++))) == RONDO_ACTS)
            continue;
        score += rig->results.metrics[0];
    }
    rig_free(rig);
    *mean_steps = (double)steps / games;
    return score / games;
}

// Another implementation of these rules gave 0.1, and 35.0 in 735 steps, over 200 games.
TEST(simple_players_reach_their_known_scores) {
    double steps, random = mean_score(random_move, 1000, &steps);
    double greedy = mean_score(greedy_move, 1000, &steps);
    print_message("random %.2f; greedy %.1f in %.0f steps\n", random, greedy, steps);
    assert_true(random > 0.05 && random < 0.2);
    assert_true(greedy > 32 && greedy < 38);
    assert_true(steps > 660 && steps < 810);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_starts_in_the_middle_heading_right),
        cmocka_unit_test(turns_and_features_follow_the_heading),
        cmocka_unit_test(the_grid_turns_with_the_head_and_measures_the_rooms),
        cmocka_unit_test(the_grid_sees_through_wrapped_walls),
        cmocka_unit_test(food_gives_ten_points_and_a_cell),
        cmocka_unit_test(a_tail_that_is_about_to_move_still_kills),
        cmocka_unit_test(wrapped_walls_lead_to_the_opposite_edge),
        cmocka_unit_test(the_time_limit_truncates_without_a_penalty),
        cmocka_unit_test(eating_adds_a_hundred_steps_and_does_not_restart_the_clock),
        cmocka_unit_test(a_full_board_ends_the_game),
        cmocka_unit_test(food_is_uniform_over_the_free_cells),
        cmocka_unit_test(impossible_positions_are_refused),
        cmocka_unit_test(simple_players_reach_their_known_scores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
