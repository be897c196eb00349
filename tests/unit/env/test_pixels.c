// env.pixels: each built-in environment is played with and without it, side by side.
#include "actor/env/snake/snake.h"
#include "common/base/text.h"
#include "tests/unit/env/rig.h"

enum { ENVS = 3, AGENTS = 3, ROWS = ENVS * AGENTS, CHOICES = 9, UNTOUCHED = 0xa5 };
enum { SIDE = 21, STACK = 4, PICTURE = SIDE * SIDE * 3 };

// All that a step writes but the frames.
typedef struct {
    float reward[ROWS], metrics[ENVS * RONDO_MAX_FIGURES];
    uint8_t status[ROWS], mask[ROWS * CHOICES];
} Told;

typedef struct {
    Task *task;
    const RondoEnv *env;
    void *vector;
    RondoStep out;
    Told told;
    RondoWhy why;
    uint8_t allowed[sizeof((Told){0}.mask)]; // each row's latest mask
} Game;

#define game_call(game, function, ...) \
    (game)->env->function((game)->vector, __VA_ARGS__, &(game)->why)
#define game_must(game, ...) assert_int_equal(game_call(game, __VA_ARGS__), RONDO_OK)

static void *new_vector(Game *game) {
    void *vector;
    const void *handle = task_player(game->task).handle;
    CHECK(game->env->create(&vector, handle, ENVS, RONDO_TRAINING, &game->why) == RONDO_OK);
    return vector;
}

static Game *game_new(const RondoEnv *env, const char *settings, int side) {
    char text[256];
    text_format(text, sizeof text, "%s\npixels = %d\nframe_stack = %d", settings, side,
                side ? STACK : 3);
    Error err;
    Game *game = NEW(Game);
    game->task = open_with(env, text, &err);
    assert_ok(game->task, err);
    game->env = task_player(game->task).env;
    game->vector = new_vector(game);
    Told *told = &game->told;
    game->out = (RondoStep){.size = sizeof(RondoStep),
                            .status = told->status,
                            .reward = told->reward,
                            .mask = told->mask,
                            .figures = told->metrics};
    const RondoSpec *spec = &game->task->spec;
    CHECK(spec->agents <= AGENTS);
    for (uint32_t f = 0; f < spec->field_count; f++)
        game->out.frames[f] = memory_zeroed((size_t)ROWS * spec->fields[f].history,
                                            spec_frame_bytes(&spec->fields[f]));
    return game;
}

static void game_free(Game *game) {
    for (int f = 0; f < RONDO_MAX_FIELDS; f++) free(game->out.frames[f]);
    game->env->destroy(game->vector);
    task_close(game->task);
    free(game);
}

static void move_to_a_new_vector(Game *game) {
    size_t bytes;
    uint8_t *saved = NEW_ARRAY(uint8_t, ENVS * game->task->spec.state_bytes);
    game_must(game, save, saved, &bytes);
    game->env->destroy(game->vector);
    game->vector = new_vector(game);
    assert_int_equal(game_call(game, load, saved, bytes - 1), RONDO_FAILED);
    assert_int_equal(game_call(game, load, saved, 3), RONDO_FAILED);
    assert_contains(game->why.text, "too short");
    game_must(game, load, saved, bytes);
    free(saved);
}

static void play(Game *game, const uint8_t *chosen, bool resetting, uint64_t key) {
    const RondoActions *space = &game->task->spec.actions;
    uint64_t seeds[ENVS];
    Action actions[ROWS * RIG_MAX_ACTIONS];
    for (int i = 0; i < ENVS; i++) seeds[i] = rng_split(key, (uint64_t)i);
    for (int i = 0; i < COUNT_OF(actions); i++) {
        uint64_t bits = rng_split(key, (uint64_t)i);
        actions[i] = space->kind == RONDO_DISCRETE
                         ? (Action){.choice = (int32_t)rng_below(bits, space->choices[0])}
                         : (Action){.real = rng_normal(bits)};
    }
    size_t choices = space->masked ? space->choices[0] : 0;
    for (size_t row = 0; choices && row < ROWS; row++) {
        uint8_t *allowed = game->allowed + row * choices;
        if (game->told.status[row] == RONDO_ACTS)
            memcpy(allowed, game->told.mask + row * choices, choices);
        const uint8_t *first = memchr(allowed, 1, choices);
        if (first && !allowed[actions[row].choice])
            actions[row].choice = (int32_t)(first - allowed);
    }
    memset(&game->told, 0, sizeof game->told);
    if (resetting)
        game_must(game, reset, chosen, seeds, &game->out);
    else
        game_must(game, step, chosen, actions, &game->out);
}

// The last `fresh` frames of a row are the picture, and the others are left alone.
static void check_frames(const Game *seeing, size_t row, const uint8_t *picture, size_t fresh) {
    uint8_t want[STACK][PICTURE];
    memset(want, UNTOUCHED, sizeof want);
    for (size_t i = STACK - fresh; i < STACK; i++) memcpy(want[i], picture, PICTURE);
    assert_memory_equal((uint8_t *)seeing->out.frames[0] + row * sizeof want, want, sizeof want);
}

typedef struct {
    bool playing, started[AGENTS];
    int final_frames, late_starts;
} Progress;

static void check_env(Progress *progress, Game *plain, const Game *seeing, uint32_t index,
                      bool resetting) {
    uint8_t picture[PICTURE];
    game_must(plain, draw, index, (&(RondoImage){SIDE, SIDE, picture}));
    uint32_t agents = plain->task->spec.agents;
    for (uint32_t agent = 0; agent < agents; agent++) {
        size_t row = (size_t)index * agents + agent;
        uint8_t status = plain->told.status[row];
        bool first = status != RONDO_IDLE && !progress->started[agent];
        check_frames(seeing, row, picture, first ? STACK : status != RONDO_IDLE);
        progress->started[agent] |= first;
        progress->playing |= status == RONDO_ACTS;
        progress->final_frames += status > RONDO_ACTS;
        progress->late_starts += first && !resetting;
    }
}

static void check_side_by_side(const RondoEnv *env, const char *settings) {
    Game *plain = game_new(env, settings, 0), *seeing = game_new(env, settings, SIDE);
    const RondoSpec *spec = &seeing->task->spec;
    const RondoField field = {"pixels", RONDO_U8, 3, {SIDE, SIDE, 3}, STACK, 0, 255};
    assert_int_equal(spec->field_count, 1);
    assert_memory_equal(&spec->fields[0], &field, sizeof field);
    assert_memory_equal(&spec->actions, &plain->task->spec.actions, sizeof spec->actions);

    Progress progress[ENVS] = {0};
    for (uint64_t turn = 0; progress[ENVS - 1].final_frames < 4; turn++) {
        uint64_t key = rng_split(1, turn);
        bool resetting = rng_below(key, 4) == 0;
        uint8_t chosen[ENVS];
        for (int i = 0; i < ENVS; i++) {
            chosen[i] = progress[i].playing != resetting && (key >> (40 + 2 * i) & 3);
            if (chosen[i]) progress[i].playing = false;
            if (chosen[i] && resetting) memset(progress[i].started, 0, sizeof progress[i].started);
        }
        if (turn % 5 == 4) move_to_a_new_vector(seeing);
        memset(seeing->out.frames[0], UNTOUCHED, (size_t)ROWS * STACK * PICTURE);
        play(plain, chosen, resetting, key);
        play(seeing, chosen, resetting, key);
        assert_memory_equal(&plain->told, &seeing->told, sizeof(Told));
        for (uint32_t i = 0; i < ENVS; i++) check_env(&progress[i], plain, seeing, i, resetting);
    }
    assert_int_equal(progress[ENVS - 1].late_starts > 0, spec->agents > 1);
    game_free(plain);
    game_free(seeing);
}

TEST(every_built_in_plays_the_same_and_shows_its_drawing) {
    for (const RondoEnv *const *env = builtin_envs; *env; env++)
        check_side_by_side(*env, text_equal((*env)->name, "trading") ? "episode = 20" : "");
    Error err;
    check_side_by_side(env_find("uav", &err), "task = coverage\ndrones = 1\nmask = true");
    check_side_by_side(env_find("uav", &err), "drones = 3\nmask = true\nview = compact");
}

static int fail_to_draw(void *vector, uint32_t index, const RondoImage *image, RondoWhy *why) {
    (void)vector, (void)index, (void)image;
    text_copy(why->text, sizeof why->text, "no ink");
    return RONDO_FAILED;
}

TEST(failures_and_missing_functions_pass_through) {
    RondoEnv env = snake_env;
    env.draw = fail_to_draw;
    env.save = NULL;
    env.load = NULL;
    Game *game = game_new(&env, "", SIDE);
    assert_true(!game->env->save && !game->env->load);
    assert_int_equal(game_call(game, step, RIG_ALL, (int32_t[ENVS]){0}, &game->out), RONDO_FAILED);
    assert_contains(game->why.text, "must be reset");
    assert_int_equal(game_call(game, reset, RIG_ALL, (uint64_t[ENVS]){0}, &game->out),
                     RONDO_FAILED);
    assert_string_equal(game->why.text, "no ink");
    game_free(game);
}

static void expect_refusal(const RondoEnv *env, const char *settings, const char *message) {
    Error err;
    assert_null(open_with(env, settings, &err));
    assert_contains(err.text, message);
    assert_int_equal(err.status, EXIT_BAD_INPUT);
}

TEST(bad_settings_are_refused) {
    expect_refusal(&snake_env, "pixels = 7", "env.pixels is 7, and must be from 8 to 512");
    expect_refusal(&snake_env, "pixels = 513", "512");
    expect_refusal(&snake_env, "pixels = -1", "env.pixels");
    expect_refusal(&snake_env, "pixels = 84x84", "env.pixels");
    expect_refusal(&snake_env, "pixel = 84", "env.pixels");
    expect_refusal(&snake_env, "pixels = 84\nframe_stack = 0", "env.frame_stack");
    expect_refusal(&snake_env, "pixels = 84\nframe_stack = 17", "16");
    RondoEnv blind = snake_env;
    blind.draw = NULL;
    expect_refusal(&blind, "pixels = 84", "snake has no draw function");
}

TEST(the_largest_pictures_make_a_valid_spec) {
    Error err;
    Task *task = open_with(&snake_env, "pixels = 512\nframe_stack = 16", &err);
    assert_ok(task && spec_check(&task->spec, &err), err);
    assert_string_equal(config_get(&task->resolved, "env.pixels"), "512");
    task_close(task);
}

TEST(an_option_of_the_same_name_stays_with_its_environment) {
    Error err;
    RondoEnv env = *env_find("cartpole", &err);
    env.options = (const RondoOption[]){{"pixels", RONDO_OPTION_BOOL, .initial = "false"}, {0}};
    Task *task = open_with(&env, "pixels = true", &err);
    assert_ok(task, err);
    assert_string_equal(task->spec.fields[0].name, "state");
    assert_string_equal(task->values[0].text, "true");
    task_close(task);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_built_in_plays_the_same_and_shows_its_drawing),
        cmocka_unit_test(failures_and_missing_functions_pass_through),
        cmocka_unit_test(bad_settings_are_refused),
        cmocka_unit_test(the_largest_pictures_make_a_valid_spec),
        cmocka_unit_test(an_option_of_the_same_name_stays_with_its_environment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
