// What every built-in environment promises, under seeded random play.
#include "tests/unit/env/rig.h"

enum { ENVS = 5, UNTOUCHED = 0xa5 };

static void for_each_variant(void (*check)(const char *name, const char *settings)) {
    for (int i = 0; builtin_envs[i]; i++) { // windows and teams do not fit the rig
        const char *name = builtin_envs[i]->name;
        if (strcmp(name, "trading") != 0 && strcmp(name, "uav") != 0 &&
            strcmp(name, "tictactoe") != 0)
            check(name, "");
    }
    check("snake", "width = 4\nheight = 5\nwalls = wrap");
}

typedef struct {
    Action parts[RIG_MAX_ENVS * RIG_MAX_ACTIONS];
} Actions;

// Environment `index` acts at random. The rest of `all` stays.
static void random_action(Actions *all, const EnvRig *rig, uint32_t index, uint64_t bits) {
    const RondoActions *space = &rig->task->spec.actions;
    for (uint32_t a = 0; a < space->count; a++, bits = rng_mix(bits))
        all->parts[index * space->count + a] =
            space->kind == RONDO_DISCRETE ? rig_action(rig, rng_below(bits, space->choices[a]))
                                          : rig_action(rig, rng_normal(bits) * space->high[a]);
}

static bool untouched(const void *memory, size_t bytes) {
    for (size_t i = 0; i < bytes; i++)
        if (((const uint8_t *)memory)[i] != UNTOUCHED) return false;
    return true;
}

static void check_row(const EnvRig *rig, uint32_t index, bool chosen) {
    const RondoSpec *spec = &rig->task->spec;
    const Results *results = &rig->results;
    bool reported = chosen && spec->figure_count && results->status[index] != RONDO_ACTS;
    assert_int_equal(untouched(&results->metrics[index], sizeof(float)), !reported);
    assert_int_equal(untouched(results->frames + index * rig->frame_bytes, rig->frame_bytes),
                     !chosen);
    assert_int_equal(untouched(&results->reward[index], sizeof(float)), !chosen);
    assert_int_equal(untouched(&results->status[index], 1), !chosen);
    if (!chosen) return;

    assert_in_range(results->status[index], RONDO_ACTS, RONDO_TRUNCATED);
    assert_true(isfinite(results->reward[index]));
    for (uint32_t i = 0; i < spec->fields[0].shape[0]; i++) {
        double value = rig_seen(rig, index, i);
        assert_true(isfinite(value) && value >= spec->fields[0].low &&
                    value <= spec->fields[0].high);
    }
}

// Resets, or steps, a random part of the environments that are due for it.
static void play_turn(EnvRig *rig, bool *playing, uint64_t key) {
    bool resetting = rng_below(key, 4) == 0;
    uint8_t chosen[RIG_MAX_ENVS] = {0};
    Actions actions;
    memset(&actions, 0xff, sizeof actions); // invalid, as choices and as floats
    for (uint32_t i = 0; i < rig->count; i++) {
        uint64_t bits = rng_split(key, i);
        chosen[i] = playing[i] != resetting && rng_below(rng_mix(bits), 4) != 0;
        if (chosen[i]) random_action(&actions, rig, i, bits);
    }
    memset(&rig->results, UNTOUCHED, sizeof rig->results);
    if (resetting)
        rig_reset(rig, chosen, key);
    else
        rig_must(rig, step, chosen, &actions, &rig->out);
    for (uint32_t i = 0; i < RIG_MAX_ENVS; i++) {
        check_row(rig, i, chosen[i]);
        if (chosen[i]) playing[i] = rig->results.status[i] == RONDO_ACTS;
    }
}

// One vector plays on undisturbed. The same play is handed back and forth between two others.
static void check_handing_over(const char *name, const char *settings) {
    EnvRig *steady = rig_new(name, settings, ENVS);
    EnvRig *holders[] = {rig_new(name, settings, ENVS), rig_new(name, settings, ENVS)};
    bool playing[2][RIG_MAX_ENVS] = {{0}};
    for (uint64_t turn = 0; turn < 3000; turn++) {
        EnvRig *holder = holders[turn / 7 % 2], *next = holders[(turn + 1) / 7 % 2];
        play_turn(steady, playing[0], rng_split(1, turn));
        play_turn(holder, playing[1], rng_split(1, turn));
        assert_memory_equal(&steady->results, &holder->results, sizeof(Results));
        if (next == holder) continue;

        rig_save(steady);
        rig_save(holder);
        assert_int_equal(steady->saved_bytes, holder->saved_bytes);
        assert_memory_equal(steady->saved, holder->saved, steady->saved_bytes);
        rig_must(next, load, holder->saved, holder->saved_bytes);
    }
    rig_free(steady);
    rig_free(holders[0]);
    rig_free(holders[1]);
}

TEST(a_loaded_state_continues_identically) { for_each_variant(check_handing_over); }

static void check_independence(const char *name, const char *settings) {
    EnvRig *alone = rig_new(name, settings, 1), *crowd = rig_new(name, settings, ENVS);
    const uint8_t last[RIG_MAX_ENVS] = {[ENVS - 1] = 1};
    for (uint64_t seed = 100; seed < 120; seed++) {
        rig_reset(alone, RIG_ALL, seed);
        rig_reset(crowd, RIG_ALL, seed - (ENVS - 1));
        for (uint64_t step = 0; alone->results.status[0] == RONDO_ACTS; step++) {
            Actions actions = {0};
            random_action(&actions, alone, 0, rng_split(seed, step));
            random_action(&actions, crowd, ENVS - 1, rng_split(seed, step));
            rig_must(alone, step, RIG_ALL, &actions, &alone->out);
            rig_must(crowd, step, last, &actions, &crowd->out);
            assert_int_equal(alone->results.status[0], crowd->results.status[ENVS - 1]);
            assert_memory_equal(alone->results.frames,
                                crowd->results.frames + (ENVS - 1) * crowd->frame_bytes,
                                crowd->frame_bytes);
        }
    }
    rig_free(alone);
    rig_free(crowd);
}

TEST(an_episode_does_not_depend_on_its_place_in_a_vector) { for_each_variant(check_independence); }

static void draw_small(EnvRig *rig) {
    uint8_t pixels[9 * 7 * 3];
    rig_must(rig, draw, 0, (&(RondoImage){9, 7, pixels}));
}

// An accepted state must be one that plays, saves and loads like any other.
static void play_on(EnvRig *rig, uint64_t key) {
    for (uint64_t step = 0; step < 20; step++) {
        rig_save(rig);
        rig_must(rig, load, rig->saved, rig->saved_bytes);
        if (rig->saved[0] == 0) return; // the episode is over
        Actions action;
        random_action(&action, rig, 0, rng_split(key, step));
        memset(&rig->results, UNTOUCHED, sizeof rig->results);
        rig_must(rig, step, RIG_ALL, &action, &rig->out);
        check_row(rig, 0, true);
    }
}

static void damage(uint8_t *bytes, size_t size, uint64_t key) {
    static const uint8_t extremes[] = {0x00, 0x7f, 0xff, 0x40};
    for (uint64_t i = 0; i <= rng_below(key, 3); i++) {
        uint64_t bits = rng_split(key, i);
        uint32_t at = rng_below(bits, (uint32_t)size), kind = (uint32_t)(bits >> 32) % 3;
        if (kind == 0) bytes[at] ^= (uint8_t)(1 << (bits >> 61));
        if (kind == 1) bytes[at] = (uint8_t)(bits >> 56);
        if (kind == 2) memset(bytes + at, extremes[bits >> 62], MIN(2, size - at));
    }
}

static void check_damage(const char *name, const char *settings) {
    enum { ATTEMPTS = 3000 };
    EnvRig *source = rig_new(name, settings, 1), *target = rig_new(name, settings, 1);
    bool playing[RIG_MAX_ENVS] = {0};
    int refused = 0;
    for (uint64_t attempt = 0, turn = 0; attempt < ATTEMPTS; attempt++) {
        do play_turn(source, playing, rng_split(2, turn++));
        while (!playing[0]);
        rig_save(source);
        damage(source->saved, source->saved_bytes, rng_split(3, attempt));
        refused += rig_call(target, load, source->saved, source->saved_bytes) != RONDO_OK;
        draw_small(target);
        play_on(target, attempt);
    }
    assert_in_range(refused, ATTEMPTS / 10, ATTEMPTS - ATTEMPTS / 10);
    rig_free(source);
    rig_free(target);
}

TEST(a_damaged_state_is_refused_or_harmless) { for_each_variant(check_damage); }

static void check_lengths(const char *name, const char *settings) {
    EnvRig *rig = rig_new(name, settings, 2);
    rig_reset(rig, RIG_ALL, 1);
    rig_save(rig);
    for (size_t bytes = 0; bytes <= rig->saved_bytes + 1; bytes++) {
        uint8_t *copy = NEW_ARRAY(uint8_t, bytes);
        memcpy(copy, rig->saved, MIN(bytes, rig->saved_bytes));
        bool whole = bytes == rig->saved_bytes;
        assert_int_equal(rig_call(rig, load, copy, bytes), whole ? RONDO_OK : RONDO_FAILED);
        if (!whole) assert_contains(rig->why.text, bytes < rig->saved_bytes ? "short" : "long");
        free(copy);
    }
    rig_free(rig);
}

TEST(a_state_of_the_wrong_length_is_refused) { for_each_variant(check_lengths); }

static void expect_refusal(EnvRig *rig, double value, const char *message) {
    Action action = rig_action(rig, value);
    assert_int_equal(rig_call(rig, step, RIG_ALL, &action, &rig->out), RONDO_FAILED);
    assert_contains(rig->why.text, message);
}

TEST(misuse_fails_with_a_message) {
    EnvRig *rig = rig_new("cartpole", "", 1);
    expect_refusal(rig, 0, "environment 0 must be reset");
    rig_reset(rig, RIG_ALL, 1);
    expect_refusal(rig, 2, "action 2 is not between 0 and 1");
    expect_refusal(rig, -1, "action -1 is not between 0 and 1");
    while (rig_act(rig, 0) == RONDO_ACTS) continue;
    expect_refusal(rig, 0, "environment 0 must be reset");
    assert_int_equal(rig_call(rig, draw, 1, &(RondoImage){0}), RONDO_FAILED);
    assert_contains(rig->why.text, "no environment 1");
    rig_free(rig);

    rig = rig_new("pendulum", "", 1);
    rig_reset(rig, RIG_ALL, 1);
    expect_refusal(rig, NAN, "not a number");
    assert_int_equal(rig_act(rig, INFINITY), RONDO_ACTS);
    assert_true(isfinite(rig->results.reward[0]));
    rig_free(rig);
}

static uint8_t *picture(EnvRig *rig, uint32_t width, uint32_t height, int before) {
    size_t bytes = (size_t)width * height * 3;
    uint8_t *pixels = memset(NEW_ARRAY(uint8_t, bytes), before, bytes);
    rig_must(rig, draw, 0, (&(RondoImage){width, height, pixels}));
    return pixels;
}

static void check_pictures(const char *name, const char *settings) {
    const uint32_t sizes[][2] = {{1, 1}, {2, 150}, {84, 84}, {300, 90}};
    EnvRig *rig = rig_new(name, settings, 1);
    double push = rig->task->spec.actions.kind == RONDO_CONTINUOUS; // without one, an arm rests
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        uint32_t width = sizes[i][0], height = sizes[i][1];
        rig_reset(rig, RIG_ALL, 1);
        uint8_t *first = picture(rig, width, height, 0), *again = picture(rig, width, height, 255);
        for (int step = 0; step < 5; step++) rig_act(rig, push);
        uint8_t *later = picture(rig, width, height, 0);
        assert_memory_equal(first, again, (size_t)width * height * 3);
        if (width >= 84) assert_memory_not_equal(first, later, (size_t)width * height * 3);
        free(first);
        free(again);
        free(later);
    }
    rig_free(rig);
}

TEST(a_picture_fills_the_image_and_follows_the_state) { for_each_variant(check_pictures); }

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loaded_state_continues_identically),
        cmocka_unit_test(an_episode_does_not_depend_on_its_place_in_a_vector),
        cmocka_unit_test(a_damaged_state_is_refused_or_harmless),
        cmocka_unit_test(a_state_of_the_wrong_length_is_refused),
        cmocka_unit_test(misuse_fails_with_a_message),
        cmocka_unit_test(a_picture_fills_the_image_and_follows_the_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
