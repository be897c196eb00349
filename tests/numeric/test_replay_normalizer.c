// Normalized observations and rewards, for the algorithms that learn from the replay.
#include <stdlib.h>

#include "common/base/rng.h"
#include "common/base/text.h"
#include "tests/support/course.h"
#include "tests/support/testing.h"

enum { ROLLOUT = 16, ROUNDS = 4, SIDE = 4, CHANNELS = 2, IMAGE = SIDE * SIDE * CHANNELS };

#define NORMALIZED                                                                           \
    "run.shards=1 run.envs=1 run.rollout=16 replay.start=32 replay.capacity=100 "            \
    "algo.batch=5 algo.updates=2 net.hidden=8 net.activation=tanh algo.normalize_rewards=1 " \
    "algo.normalize_observations=1 "

static const char *const names[] = {"dqn", "sac", "td3", "drq"};

// Reading i of a step is offset + unit * draw(step, i).
typedef struct {
    float offset, unit, reward_unit;
    bool rare; // only step 0 is rewarded
} Units;

static float draw(int step, int i) { return rng_uniform(rng_split(rng_mix(step + 1), i)); }

// Channel 0 holds codes from 0 to 8, and channel 1 any byte.
static uint8_t pixel(int step, int i) { return (uint8_t)(draw(step, 9 + i) * (i % 2 ? 256 : 9)); }

static void open_course(Course *course, const char *name, const char *more) {
    static char words[512];
    text_format(words, sizeof words, NORMALIZED "algo.name=%s %s", name, more);
    Spaces spaces = plain_spaces(2, 3);
    spaces.fields[spaces.field_count++] =
        (Field){"grid", FIELD_U8, 3, {SIDE, SIDE, CHANNELS}, .history = 1, .high = 255};
    if (!text_equal(name, "dqn"))
        spaces.actions = (ActionSpace){.continuous = true, .count = 1, .low = {-1}, .high = {1}};
    course_open(course, words, spaces);
}

// Every step is a whole episode.
static RoundResult train_round(Course *course, int round, Units units) {
    const Spaces *spaces = course->run.spaces;
    RecordLayout layout = record_layout(spaces);
    Buffer records = {0};
    for (int step = round * ROLLOUT; step < (round + 1) * ROLLOUT; step++) {
        float reward = units.reward_unit * (units.rare ? (float)(step == 0) : draw(step, 2));
        float readings[2];
        for (int i = 0; i < 2; i++) readings[i] = units.offset + units.unit * draw(step, i);
        uint8_t *first = add_record(&records, spaces, 0, RECORD_FIRST, 0, 0);
        memcpy(first + layout.frames[0], readings, sizeof readings);
        for (int i = 0; i < IMAGE; i++) first[layout.frames[1] + i] = pixel(step, i);
        add_record(&records, spaces, 0, RECORD_TERMINAL, 0, reward);
    }
    RoundResult result = course_train(course, &records);
    buffer_free(&records);
    return result;
}

static RoundResult train(Course *course, int first, int end, Units units) {
    RoundResult result = {0};
    for (int round = first; round < end; round++) result = train_round(course, round, units);
    return result;
}

static void assert_statistics(const float *weights, PolicyLayout layout, int at, Sums sums) {
    double mean = sums.sum / sums.count;
    assert_close(weights[layout.mean + at], mean, 1e-5);
    assert_close(weights[layout.scale + at] * sqrt(sums.squares / sums.count - mean * mean), 1,
                 1e-4);
}

TEST(a_version_holds_the_mean_and_std_of_each_number_and_each_channel) {
    Sums readings[2] = {{0}}, channels[CHANNELS] = {{0}};
    for (int step = 0; step < ROUNDS * ROLLOUT; step++) {
        for (int i = 0; i < 2; i++) sums_add(&readings[i], 5000 + 3000 * draw(step, i));
        for (int i = 0; i < IMAGE; i++) sums_add(&channels[i % CHANNELS], pixel(step, i) / 255.0);
    }
    for (int n = 0; n < COUNT_OF(names); n++) {
        Course course;
        open_course(&course, names[n], "");
        const float *weights = train(&course, 0, ROUNDS, (Units){5000, 3000, 1, false}).weights;
        PolicyLayout layout = policy_layout(trainer_policy(course.run.trainer));
        for (int i = 0; i < 2; i++) assert_statistics(weights, layout, i, readings[i]);
        for (int i = 0; i < IMAGE; i++)
            assert_statistics(weights, layout, 2 + i, channels[i % CHANNELS]);
        course_close(&course);
    }
}

TEST(the_units_do_not_change_what_is_learned) {
    for (int n = 0; n < COUNT_OF(names); n++) {
        Course small, large;
        open_course(&small, names[n], "");
        RoundResult want = train(&small, 0, ROUNDS, (Units){0, 1, 1, false});
        open_course(&large, names[n], "");
        RoundResult got = train(&large, 0, ROUNDS, (Units){5000, 3000, 700, false});
        assert_true(got.updates > 0);
        for (int i = 0; i < want.train_metric_count; i++)
            assert_close(got.train_metrics[i].value, want.train_metrics[i].value, 1e-3);
        course_close(&small);
        course_close(&large);
    }
}

// With one step in an episode, a target is the scaled reward.
static double mean_target(int rounds, Units units) {
    Course course;
    open_course(&course, "dqn", "replay.capacity=1000 algo.batch=20000 algo.updates=1");
    RoundResult result = train(&course, 0, rounds, units);
    double target = train_metric_value(&result, "target");
    course_close(&course);
    return target;
}

TEST(rewards_are_divided_by_the_std_but_no_return_grows_past_ten) {
    Sums rewards = {0};
    for (int step = 0; step < 2 * ROLLOUT; step++) sums_add(&rewards, draw(step, 2));
    assert_close(mean_target(2, (Units){0, 1, 700, false}),
                 sums_mean(rewards) / sqrt(sums_variance(rewards)), 0.01);
    // One reward in 400 steps would be 20 stds.
    assert_close(mean_target(25, (Units){0, 1, 700, true}) * 400 / 10, 1, 0.2);
}

TEST(the_saved_state_holds_the_statistics) {
    Units units = {5000, 3000, 700, false};
    for (int n = 0; n < COUNT_OF(names); n++) {
        Course first, second;
        Buffer saved = {0};
        Error err;
        open_course(&first, names[n], "");
        train(&first, 0, 2, units);
        state_save(trainer_state(first.run.trainer), &saved);
        // Other units leave other statistics to be replaced.
        open_course(&second, names[n], "");
        train(&second, 0, 2, (Units){0, 1, 1, false});
        assert_ok(trainer_restore(second.run.trainer, 2, saved.data, saved.size, &err), err);
        const float *want = train(&first, 2, 3, units).weights;
        const float *got = train(&second, 2, 3, units).weights;
        PolicyLayout layout = policy_layout(trainer_policy(first.run.trainer));
        assert_memory_equal(got + layout.mean, want + layout.mean,
                            (size_t)(layout.count - layout.mean) * sizeof(float));
        buffer_free(&saved);
        course_close(&first);
        course_close(&second);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_version_holds_the_mean_and_std_of_each_number_and_each_channel),
        cmocka_unit_test(the_units_do_not_change_what_is_learned),
        cmocka_unit_test(rewards_are_divided_by_the_std_but_no_return_grows_past_ten),
        cmocka_unit_test(the_saved_state_holds_the_statistics),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
