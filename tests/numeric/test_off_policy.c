// The gradients of SAC, TD3 and DrQ-v2 against finite differences, and what an ensemble of critics
// must do.
#include <stdlib.h>

#include "common/base/text.h"
#include "tests/support/course.h"
#include "tests/support/testing.h"
#include "tools/workload/synthetic.h"

#define SMALL "run.shards=1 run.envs=2 run.rollout=8 replay.start=0 algo.batch=8 "

static const Spaces SPACES = {
    .agents = 1,
    .field_count = 1,
    .fields = {{.name = "x", .type = FIELD_F32, .rank = 1, .shape = {2}, .history = 2}},
    .actions = {.continuous = true, .count = 2, .low = {-2, 0}, .high = {2, 1}}};

static RoundResult train_round(Course *course, int64_t round) {
    Error err;
    RoundResult result;
    assert_ok(synthetic_run_make_round(&course->run, round, &err), err);
    trainer_queue(course->run.trainer, course->run.segments);
    assert_ok(trainer_collect(course->run.trainer, &result, &err), err);
    return result;
}

typedef struct {
    const char *settings;
    const char *network, *train_metric; // the loss is `ensemble` times the training metric
    int ensemble;
} GradientCase;

// The loss of the run's first update, had it started from these weights.
static double loss_at(Course *course, const GradientCase *check, const Buffer *start,
                      const float *weights) {
    char piece[STATE_NAME_SIZE];
    text_format(piece, sizeof piece, "%s.weights", check->network);
    Error err;
    assert_ok(state_load(trainer_state(course->run.trainer), start->data, start->size, &err), err);
    if (weights) course_set(course, piece, weights);
    RoundResult result = train_round(course, 0);
    return (double)check->ensemble * train_metric_value(&result, check->train_metric);
}

static float *piece_of(const Course *course, const char *network, const char *part, int *count) {
    char piece[STATE_NAME_SIZE];
    text_format(piece, sizeof piece, "%s.%s", network, part);
    return course_get(course, piece, count);
}

static void check_gradient(const GradientCase *check, Spaces spaces) {
    Course course;
    course_open(&course, check->settings, spaces);
    Buffer start = {0};
    state_save(trainer_state(course.run.trainer), &start);
    loss_at(&course, check, &start, NULL);
    int count = 0;
    float *weights = piece_of(&course, check->network, "weights", &count);
    float *means = piece_of(&course, check->network, "adam.mean", &count); // a tenth of a gradient

    double largest = 0;
    for (int i = 0; i < count; i++) {
        const float step = 2e-3f, middle = weights[i];
        weights[i] = middle + step;
        double above = loss_at(&course, check, &start, weights);
        weights[i] = middle - step;
        double below = loss_at(&course, check, &start, weights);
        weights[i] = middle;
        assert_close(10 * means[i], (above - below) / (2 * step), 5e-4);
        largest = MAX(largest, fabsf(10 * means[i]));
    }
    assert_true(largest > 0.02);
    free(means);
    free(weights);
    buffer_free(&start);
    course_close(&course);
}

// At a rate of 0, the actor meets the same critics whatever its own weights made of their targets.
#define SMOOTH SMALL "algo.updates=1 algo.lr=0 net.hidden=4 net.activation=tanh "
#define REDQ "algo.name=sac algo.critics=3 algo.target_critics=2 net.layer_norm=true"

TEST(the_gradients_match_finite_differences) {
    const GradientCase cases[] = {
        {SMOOTH "algo.name=sac algo.n_step=2", "critics", "critic_loss", 2},
        {SMOOTH "algo.name=sac algo.temperature=0.3", "actor", "actor_loss", 1},
        {SMOOTH REDQ, "critics", "critic_loss", 3},
        {SMOOTH REDQ, "actor", "actor_loss", 1},
        {SMOOTH "algo.name=td3", "actor", "actor_loss", 1},
        // Without a discount, since the target would move with the encoder.
        {SMOOTH "algo.name=td3 algo.gamma=0 net.encoder=conv 3x2 same tanh", "encoder",
         "critic_loss", 2},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) check_gradient(&cases[i], SPACES);
}

// The noise is too small to reach the bounds, where the gradient is by design not the derivative.
#define DRQ                                                                              \
    SMOOTH "algo.name=drq algo.shift=1 algo.noise_clip=0.05 algo.critics=3 net.trunk=6 " \
           "net.encoder=conv 2x1 tanh, conv 2x2 tanh "

TEST(drqs_gradients_match_finite_differences) {
    const GradientCase cases[] = {
        {DRQ "algo.gamma=0", "encoder", "critic_loss", 3}, // and nothing of the actor's loss
        {DRQ "algo.n_step=3", "trunk", "critic_loss", 3},
        {DRQ "algo.n_step=3", "critics", "critic_loss", 3},
        {DRQ, "actor", "actor_loss", 1},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) check_gradient(&cases[i], (Spaces)PIXEL_SPACES(3, 3));
}

enum { CRITICS = 5, FEATURES = 4, ACTIONS = 2, HIDDEN = 6 };

static Tensors critics_tensors(int ensemble) {
    NetConfig config = {.hidden = {2, {HIDDEN, HIDDEN}}, .layer_norm = true};
    NetSpec spec;
    Error err;
    assert_ok(net_spec_from_config(&spec, &config, FEATURES + ACTIONS, 1, ensemble, &err), err);
    return net_model(&spec, (ModelInit){0}).tensors;
}

// The caller frees what it gets.
static float *critic_of(const Course *ensemble, int index) {
    Tensors from = critics_tensors(CRITICS), to = critics_tensors(1);
    int count = 0;
    float *weights = course_get(ensemble, "critics.weights", &count);
    float *own = calloc(to.floats, sizeof(float));
    assert_non_null(own);
    for (int t = 0; t < to.count; t++) {
        int64_t run = t == 0 ? HIDDEN : to.items[t].count; // the critics interleave in the first
        for (int64_t i = 0; i < to.items[t].count; i++)
            own[to.items[t].offset + i] =
                weights[from.items[t].offset + (i / run * CRITICS + index) * run + i % run];
    }
    free(weights);
    return own;
}

// Without a discount, the critics share nothing but their batches.
#define APART SMALL "algo.name=td3 algo.gamma=0 algo.lr=0.01 net.hidden=6,6 net.layer_norm=true "

TEST(critics_trained_as_one_model_equal_those_trained_alone) {
    Course ensemble, alone;
    course_open(&ensemble, APART "algo.updates=6 algo.critics=5", SPACES);
    float *initial[CRITICS];
    for (int e = 0; e < CRITICS; e++) initial[e] = critic_of(&ensemble, e);
    train_round(&ensemble, 0);

    for (int e = 0; e < CRITICS; e++) {
        course_open(&alone, APART "algo.updates=6 algo.critics=1", SPACES);
        course_set(&alone, "critics.weights", initial[e]);
        train_round(&alone, 0);
        int count = 0;
        float *want = course_get(&alone, "critics.weights", &count), *got = critic_of(&ensemble, e);
        assert_memory_not_equal(got, initial[e], count * sizeof(float));
        for (int i = 0; i < count; i++)
            assert_close(got[i], want[i], alone.device->is_host ? 0 : 1e-5);
        free(got);
        free(want);
        free(initial[e]);
        course_close(&alone);
    }
    course_close(&ensemble);
}

// The mean target of some updates without reward, when 64 target critics have the values 64 to 1.
static double mean_target(int in_target, int updates) {
    char settings[256];
    text_format(settings, sizeof settings,
                SMALL "algo.name=td3 net.hidden=none algo.gamma=1 algo.tau=1e-9 algo.critics=64 "
                      "algo.target_critics=%d algo.updates=%d",
                in_target, updates);
    Course course;
    course_open(&course, settings, SPACES);
    float weights[(FEATURES + ACTIONS + 1) * NET_MAX_ENSEMBLE] = {0};
    for (int value = 1; value <= NET_MAX_ENSEMBLE; value++)
        weights[COUNT_OF(weights) - value] = (float)value;
    course_set(&course, "critics.target", weights);

    Buffer records = {0};
    add_record(&records, &SPACES, 0, RECORD_FIRST, 0, 0);
    add_record(&records, &SPACES, 0, RECORD_TRUNCATED, 0, 0);
    RoundResult result = course_train(&course, &records);
    buffer_free(&records);
    course_close(&course);
    return train_metric_value(&result, "target");
}

// The least of m different numbers from 1 to n has the mean (n + 1) / (m + 1).
TEST(the_target_is_the_least_of_an_evenly_drawn_subset) {
    assert_close(mean_target(0, 2), 1, 1e-6);
    assert_close(mean_target(1, 300), 65 / 2.0, 0.1);
    assert_close(mean_target(2, 300), 65 / 3.0, 0.1);
}

static Exploration exploration_after(int rounds, const char *settings) {
    Course course;
    course_open(&course, settings, SPACES);
    RoundResult result = {0};
    for (int round = 0; round < rounds; round++) result = train_round(&course, round);
    course_close(&course);
    return result.exploration;
}

#define LATE                                                                             \
    "run.shards=1 run.envs=2 run.rollout=8 replay.start=32 algo.batch=2 algo.updates=1 " \
    "net.hidden=none "

TEST(actions_are_random_until_training_starts) {
    assert_close(exploration_after(1, LATE "algo.name=sac").epsilon, 1, 0);
    assert_close(exploration_after(2, LATE "algo.name=sac").epsilon, 0, 0);
    assert_close(exploration_after(1, LATE "algo.name=td3 algo.random_start=false").epsilon, 0, 0);
    assert_close(exploration_after(2, LATE "algo.name=td3 algo.noise=0.25").std, 0.25, 0);
}

TEST(drqs_noise_follows_its_schedule) {
#define FALLING LATE "algo.name=drq algo.noise=1 algo.noise_end=0.25 algo.noise_steps=96"
    assert_close(exploration_after(1, FALLING).epsilon, 1, 0);
    assert_close(exploration_after(2, FALLING).epsilon, 0, 0);
    assert_close(exploration_after(2, FALLING).std, 0.75, 1e-6);
    assert_close(exploration_after(7, FALLING).std, 0.25, 0);
}

// As after a divergence at step 4, which lowered algo.lr from 0.5.
TEST(the_critics_rate_falls_with_a_lowered_one) {
    Course lowered;
    Spaces spaces = plain_spaces(1, 1);
    spaces.actions = (ActionSpace){.continuous = true, .count = 1, .low = {-1}, .high = {1}};
    course_open(&lowered,
                "algo.name=td3 run.shards=1 run.envs=1 run.rollout=4 replay.start=0 net.hidden=2 "
                "algo.batch=2 algo.lr=0.125 algo.lr_earlier=4:0.5 algo.critic_lr=0.25",
                spaces);
    static const double rates[][2] = {{0.5, 0.25}, {0.125, 0.0625}};
    for (int round = 0; round < COUNT_OF(rates); round++) {
        Error err;
        RoundResult result;
        assert_ok(synthetic_run_make_round(&lowered.run, round, &err), err);
        trainer_queue(lowered.run.trainer, lowered.run.segments);
        assert_ok(trainer_collect(lowered.run.trainer, &result, &err), err);
        assert_close(train_metric_value(&result, "lr"), rates[round][0], 0);
        assert_close(train_metric_value(&result, "critic_lr"), rates[round][1], 0);
    }
    course_close(&lowered);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_critics_rate_falls_with_a_lowered_one),
        cmocka_unit_test(the_gradients_match_finite_differences),
        cmocka_unit_test(drqs_gradients_match_finite_differences),
        cmocka_unit_test(critics_trained_as_one_model_equal_those_trained_alone),
        cmocka_unit_test(the_target_is_the_least_of_an_evenly_drawn_subset),
        cmocka_unit_test(actions_are_random_until_training_starts),
        cmocka_unit_test(drqs_noise_follows_its_schedule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
