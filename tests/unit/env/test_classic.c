// The classic control tasks against Gymnasium's trajectories, from
// tests/reference/reference_envs.py.
#include "common/base/text.h"
#include "tests/unit/env/rig.h"

static const char *next_word(char **text) {
    const char *word = strsep(text, " \n");
    return word ? word : "";
}

static double next_number(char **text) {
    const char *word = next_word(text);
    char *end;
    double value = strtod(word, &end);
    if (end == word || *end) fail_msg("\"%s\" is not a number", word);
    return value;
}

// Each of the three saves Gymnasium's state, in its order, and then a count of steps.
static void load_start(EnvRig *rig, const double *values, int count, uint64_t steps) {
    Buffer saved = {0};
    buffer_add(&saved, "\1", 1);
    buffer_add(&saved, values, (size_t)count * sizeof(double));
    buffer_add_u64(&saved, steps);
    rig_must(rig, load, saved.data, saved.size);
    buffer_free(&saved);
}

static void read_start(EnvRig *rig, char **text) {
    double values[4];
    int count = (int)next_number(text);
    CHECK(count <= COUNT_OF(values));
    for (int i = 0; i < count; i++) values[i] = next_number(text);
    load_start(rig, values, count, 0);
}

static uint8_t follow_interval(EnvRig *rig, char **text) {
    static const char *const status_names[] = {"idle", "acts", "terminated", "truncated"};
    double rewards = 0;
    for (int left = (int)next_number(text); left > 0; left--) {
        rig_act(rig, next_number(text));
        rewards += rig->results.reward[0];
    }
    assert_string_equal(status_names[rig->results.status[0]], next_word(text));
    assert_close(rewards, next_number(text), 1e-7);
    for (uint32_t i = 0; i < rig->task->spec.fields[0].shape[0]; i++)
        assert_close(rig_seen(rig, 0, i), next_number(text), 2e-7);
    return rig->results.status[0];
}

static void follow_file(const char *name, int terminated, int truncated) {
    char path[PATH_MAX];
    Buffer file = {0};
    Error err;
    text_format(path, sizeof path, "%s/tests/data/envs/%s.txt", SOURCE_DIR, name);
    assert_ok(file_read(&file, path, 1 << 20, &err), err);
    EnvRig *rig = rig_new(name, "", 1);

    int endings[RONDO_TRUNCATED + 1] = {0};
    char *text = file.data;
    assert_string_equal(next_word(&text), "gymnasium");
    next_word(&text);
    for (const char *word = next_word(&text); *word; word = next_word(&text)) {
        if (text_equal(word, "start"))
            read_start(rig, &text);
        else
            endings[follow_interval(rig, &text)]++;
    }
    assert_int_equal(endings[RONDO_TERMINATED], terminated);
    assert_int_equal(endings[RONDO_TRUNCATED], truncated);
    rig_free(rig);
    buffer_free(&file);
}

TEST(cartpole_follows_gymnasium) { follow_file("CartPole-v1", 3, 1); }
TEST(acrobot_follows_gymnasium) { follow_file("Acrobot-v1", 3, 1); }
TEST(pendulum_follows_gymnasium) { follow_file("Pendulum-v1", 0, 2); }

TEST(falling_on_the_last_step_is_termination) {
    EnvRig *rig = rig_new("cartpole", "", 1);
    load_start(rig, (double[]){0, 0, 0.2, 1}, 4, 499);
    assert_int_equal(rig_act(rig, 0), RONDO_TERMINATED);
    rig_free(rig);
}

// Every number of the first state is uniform in [-limit, limit], and apart from the others.
static void check_starts(const char *name, const double *limits, int count) {
    enum { EPISODES = 4000 };
    EnvRig *rig = rig_new(name, "", 1);
    for (int i = 0; i < count; i++) {
        double sum = 0, squares = 0, products = 0;
        for (uint64_t seed = 0; seed < EPISODES; seed++) {
            double values[4];
            rig_reset(rig, RIG_ALL, seed);
            rig_save(rig);
            memcpy(values, rig->saved + 1, (size_t)count * sizeof(double));
            double x = values[i] / limits[i];
            assert_true(fabs(x) <= 1);
            sum += x;
            squares += x * x;
            products += x * values[(i + 1) % count] / limits[(i + 1) % count];
        }
        assert_close(sum / EPISODES, 0, 0.04);
        assert_close(squares / EPISODES, 1.0 / 3, 0.015);
        assert_close(products / EPISODES, 0, 0.02);
    }
    rig_free(rig);
}

TEST(episodes_start_as_in_gymnasium) {
    check_starts("cartpole", (double[]){0.05, 0.05, 0.05, 0.05}, 4);
    check_starts("acrobot", (double[]){0.1, 0.1, 0.1, 0.1}, 4);
    check_starts("pendulum", (double[]){M_PI, 1}, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cartpole_follows_gymnasium),
        cmocka_unit_test(acrobot_follows_gymnasium),
        cmocka_unit_test(pendulum_follows_gymnasium),
        cmocka_unit_test(falling_on_the_last_step_is_termination),
        cmocka_unit_test(episodes_start_as_in_gymnasium),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
