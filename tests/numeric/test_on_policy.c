// The parts of PPO, IMPALA and PQN. These tests step in between updates by wrapping the device's
// `repeat`.
#include <stdlib.h>

#include "common/base/text.h"
#include "learner/parts/advantages.h"
#include "tests/support/course.h"
#include "tests/support/testing.h"

#define STILL "run.shards=1 algo.lr=0 algo.clip_norm=0 "

static Course course;
static void (*run_update)(Device *device, DeviceGraph *update);
static void (*wrap_update)(Device *device, DeviceGraph *update);

// A run's first graph evaluates the rollout, and these are its context, except in PQN.
static const Advantages *estimates;
static void (*evaluate_rollout)(void *context);

static void wrap_updates_only(Device *device, DeviceGraph *graph) {
    if (!estimates) {
        estimates = graph->context;
        evaluate_rollout = graph->body;
    }
    (graph->body == evaluate_rollout ? run_update : wrap_update)(device, graph);
}

static void open_wrapped(const char *settings, Spaces spaces,
                         void (*wrapper)(Device *, DeviceGraph *)) {
    course_open(&course, settings, spaces);
    run_update = course.device->repeat;
    wrap_update = wrapper;
    estimates = NULL;
    course.device->repeat = wrap_updates_only;
}

static void copy_back(void *host, const void *from, size_t bytes) {
    device_finish(course.device);
    course.device->read(course.device, host, from, bytes);
}

static void add_seen(Buffer *records, int stream, RecordKind kind, float seen, float reward,
                     float chance) {
    uint8_t *record = add_record(records, course.run.spaces, stream, kind, 0, reward);
    ((RecordHeader *)record)->log_prob = logf(chance);
    memcpy(record + record_layout(course.run.spaces).frames[0], &seen, sizeof seen);
}

// Worked by hand ----------------------------------------------------------------------------------

enum { WORKED_POINTS = 7 };
static float advantages[WORKED_POINTS], targets[WORKED_POINTS];

static void note_estimates(Device *device, DeviceGraph *update) {
    copy_back(advantages, estimates->advantage, sizeof advantages);
    copy_back(targets, estimates->target, sizeof targets);
    run_update(device, update);
}

// A value is the observation itself, and each of two actions now has the chance 0.5. One episode
// terminates, one is truncated, and one outlasts the round.
static void check_worked(const char *name, const float *wanted_advantages,
                         const float *wanted_targets) {
    char settings[256];
    text_format(settings, sizeof settings,
                STILL "algo.name=%s run.envs=1 run.rollout=5 net.hidden=none algo.epochs=1 "
                      "algo.gamma=0.5 algo.lambda=0.5",
                name);
    open_wrapped(settings, plain_spaces(1, 2), note_estimates);
    course_set(&course, "model.weights", (float[4 * TENSOR_ALIGNMENT]){[2 * TENSOR_ALIGNMENT] = 1});
    Buffer records = {0};
    add_seen(&records, 0, RECORD_FIRST, 1, 0, 1);
    add_seen(&records, 0, RECORD_MIDDLE, 2, 1, 1);        // a ratio of 0.5
    add_seen(&records, 0, RECORD_TERMINAL, 99, 6, 0.25f); // of 2
    add_seen(&records, 0, RECORD_FIRST, 4, 0, 1);
    add_seen(&records, 0, RECORD_MIDDLE, 2, 0, 0.25f);
    add_seen(&records, 0, RECORD_TRUNCATED, 8, 2, 1);
    add_seen(&records, 0, RECORD_FIRST, 3, 0, 1);
    add_seen(&records, 0, RECORD_MIDDLE, 10, 1, 0.5f);
    course_train(&course, &records);
    for (int p = 0; p < WORKED_POINTS; p++) {
        assert_close(advantages[p], wanted_advantages[p], 1e-6);
        assert_close(targets[p], wanted_targets[p], 1e-6);
    }
    buffer_free(&records);
    course_close(&course);
}

// The values are 1, 2 | 4, 2, 8 | 3, 10, and so the one-step errors are 1, 4 | -3, 4 | 3.
TEST(gae_is_as_worked_by_hand) {
    check_worked("ppo", (float[]){2, 4, -2, 4, 0, 3, 0}, (float[]){3, 6, 2, 6, 8, 6, 10});
}

// The ratios, held to 1, are 0.5, 1 | 1, 0.5 | 1. The first target is 1 + 0.5 * 1 + 0.125 * 4.
TEST(vtrace_is_as_worked_by_hand) {
    check_worked("impala", (float[]){3, 4, -2, 4, 0, 3, 0}, (float[]){2, 6, 1.5f, 4, 8, 6, 10});
}

// Finite differences ------------------------------------------------------------------------------

static float *steady_weights, *nudged_weights;
static bool is_pqn;

static const char *weights_piece(void) { return is_pqn ? "q.weights" : "model.weights"; }

// The advantages and targets stay those of the steady weights.
static void update_nudged(Device *device, DeviceGraph *update) {
    course_set(&course, weights_piece(), nudged_weights);
    run_update(device, update);
    course_set(&course, weights_piece(), steady_weights);
}

static double loss_with(const Buffer *records, int weight, float nudge) {
    nudged_weights[weight] = steady_weights[weight] + nudge;
    RoundResult result = course_train(&course, records);
    nudged_weights[weight] = steady_weights[weight];
    if (is_pqn) return train_metric_value(&result, "loss");
    return train_metric_value(&result, "policy_loss") +
           0.5 * train_metric_value(&result, "value_loss") -
           0.3 * train_metric_value(&result, "entropy");
}

// One round is one update, and every round has the same records.
#define SMOOTH_NET                                                                   \
    STILL "run.envs=2 run.rollout=4 algo.epochs=1 net.hidden=3 net.activation=tanh " \
          "net.encoder=conv 2x2 tanh "
#define SMOOTH SMOOTH_NET "algo.entropy=0.3 "

static void check_gradient(const char *settings, ActionSpace actions) {
    const float nudge = 0x1p-8f;
    Spaces spaces = plain_spaces(2, 1);
    spaces.fields[0].history = 3;
    spaces.actions = actions;
    is_pqn = strstr(settings, "algo.name=pqn");
    open_wrapped(settings, spaces, update_nudged);
    int count = 0, moving = 0;
    steady_weights = course_get(&course, weights_piece(), &count);
    for (int i = 0; i < count; i++)
        if (steady_weights[i] != 0) steady_weights[i] = rng_uniform(rng_split(7, i)) - 0.5f;
    course_set(&course, weights_piece(), steady_weights);
    nudged_weights = course_get(&course, weights_piece(), &count);

    Error err;
    assert_ok(synthetic_run_make_round(&course.run, 0, &err), err);
    Buffer records = {0};
    buffer_add(&records, course.run.segments->records,
               (size_t)course.run.segments->header.record_count * record_layout(&spaces).bytes);
    loss_with(&records, 0, 0);
    // Adam's first step leaves a tenth of the gradient in its mean.
    float *tenths = course_get(&course, is_pqn ? "q.adam.mean" : "model.adam.mean", &count);
    for (int i = 0; i < count; i++) {
        if (steady_weights[i] == 0) continue; // padding
        double rise = loss_with(&records, i, nudge) - loss_with(&records, i, -nudge);
        assert_close(10 * tenths[i], rise / (2 * nudge), 3e-4);
        moving += fabsf(tenths[i]) > 3e-4f;
    }
    assert_true(moving > 30);
    free(tenths);
    free(steady_weights);
    free(nudged_weights);
    buffer_free(&records);
    course_close(&course);
}

static const ActionSpace choices = {.count = 2, .choices = {2, 4}, .masked = true};
static const ActionSpace reals = {.continuous = true, .count = 2, .low = {-2, 0}, .high = {2, 1}};

TEST(the_gradient_of_ppo_matches_finite_differences) {
    check_gradient(SMOOTH "algo.name=ppo algo.clip=0.8", choices);
    check_gradient(SMOOTH "algo.name=ppo algo.clip=0.8", reals);
}

// The records end episodes within the round, where the gradient is cut.
TEST(the_gradient_through_time_matches_finite_differences) {
    check_gradient(SMOOTH "run.rollout=8 algo.name=ppo algo.clip=0.8 net.recurrent=gru 2", choices);
    check_gradient(SMOOTH "run.rollout=8 algo.name=ppo algo.clip=0.8 net.recurrent=lstm 2", reals);
    check_gradient(SMOOTH "run.rollout=8 algo.name=impala algo.max_rho=0.2 net.recurrent=mingru 2",
                   choices);
}

TEST(the_gradient_of_recurrent_pqn_matches_finite_differences) {
    const ActionSpace choice = {.count = 1, .choices = {4}, .masked = true};
    check_gradient(SMOOTH_NET "run.rollout=8 algo.name=pqn net.recurrent=gru 2", choice);
    check_gradient(SMOOTH_NET "run.rollout=8 algo.name=pqn net.recurrent=lstm 2", choice);
    check_gradient(SMOOTH_NET "run.rollout=8 algo.name=pqn net.recurrent=mingru 2 "
                              "net.encoder=none net.hidden=6 net.layer_norm=true",
                   choice);
}

// No gradient flows through rho, so its limit here is one that every ratio exceeds.
TEST(the_gradient_of_impala_matches_finite_differences) {
    check_gradient(SMOOTH "algo.name=impala algo.max_rho=0.2", choices);
}

// Epochs ------------------------------------------------------------------------------------------

enum { STREAMS = 4, ROLLOUT = 5, HISTORY = 3, EPOCHS = 2, ROUNDS = 8, ROWS = 8, IDS = 256 };
enum { UPDATES = 3 * EPOCHS };

// Frames count up in each stream, from a multiple of IDS. A step's reward is its newest frame.
static int owed[STREAMS * IDS];

// Each minibatch of a round, in shared memory.
typedef struct {
    float weight[ROWS], obs[ROWS][HISTORY];
    int32_t point[ROWS];
    float rewards[2 * STREAMS * (ROLLOUT + 1)];
} Recorded;
static Recorded *recorded;
static int recorded_count;

static void note_minibatch(Device *device, DeviceGraph *update) {
    run_update(device, update);
    const Minibatch *batch = estimates->batch;
    assert_int_equal(batch->epoch.rows, ROWS);
    assert_in_range(recorded_count, 0, UPDATES - 1);
    Recorded *note = &recorded[recorded_count++];
    device->copy(device, note->weight, batch->weight, sizeof note->weight);
    device->copy(device, note->obs, batch->obs, sizeof note->obs);
    device->copy(device, note->point, batch->point, sizeof note->point);
    device->copy(device, note->rewards, batch->rollout->points.reward, sizeof note->rewards);
}

static void tick_off_steps(const Recorded *note) {
    float total = 0;
    for (int b = 0; b < ROWS && note->weight[b] > 0; b++) {
        int id = (int)note->rewards[note->point[b]];
        for (int back = 0; back < HISTORY; back++)
            assert_close(note->obs[b][HISTORY - 1 - back], id - back, 0);
        owed[id]--;
        total += note->weight[b];
    }
    assert_close(total, 1, 1e-6);
}

static void begin_episode(Buffer *records, int stream, int *id) {
    for (int left = HISTORY - 1; left >= 0; left--)
        add_seen(records, stream, left ? RECORD_HISTORY : RECORD_FIRST, (float)++*id, 0, 1);
}

// Stream 0 fills its ring: it takes every step that it can, and each ends an episode.
static void add_steps(Buffer *records, int stream, int *id, uint64_t key) {
    if (*id == stream * IDS || rng_below(key >> 32, 3) == 0) begin_episode(records, stream, id);
    int steps = stream == 0 ? ROLLOUT + 1 : (int)rng_below(key, ROLLOUT + 2);
    for (int step = 0; step < steps; step++) {
        uint32_t die = rng_below(rng_split(key, step), stream == 0 ? 2 : 6);
        RecordKind kind = die == 0 ? RECORD_TERMINAL : die == 1 ? RECORD_TRUNCATED : RECORD_MIDDLE;
        owed[*id] = EPOCHS;
        add_seen(records, stream, kind, (float)(*id + 1), (float)*id, 0.5f);
        ++*id;
        if (kind != RECORD_MIDDLE) begin_episode(records, stream, id);
    }
}

TEST(an_epoch_takes_every_step_once) {
    Spaces spaces = plain_spaces(1, 2);
    spaces.agents = 2;
    spaces.fields[0].history = HISTORY;
    open_wrapped(STILL "algo.name=ppo run.envs=2 run.rollout=5 algo.batch=7 algo.epochs=2 "
                       "net.hidden=none",
                 spaces, note_minibatch);
    recorded = course.device->allocate(course.device, MEMORY_SHARED, UPDATES * sizeof *recorded);
    assert_non_null(recorded);
    int ids[STREAMS] = {0, IDS, 2 * IDS, 3 * IDS};
    for (int round = 0; round < ROUNDS; round++) {
        Buffer records = {0};
        for (int stream = 0; stream < STREAMS; stream++)
            add_steps(&records, stream, &ids[stream], rng_bits(3, RNG_ENVIRONMENT, stream, round));
        course_train(&course, &records);
        while (recorded_count > 0) tick_off_steps(&recorded[--recorded_count]);
        for (int id = 0; id < COUNT_OF(owed); id++) assert_int_equal(owed[id], 0);
        buffer_free(&records);
    }
    course.device->release(course.device, MEMORY_SHARED, recorded);
    course_close(&course);
}

TEST(a_round_without_steps_changes_no_weight) {
    course_open(&course,
                "algo.name=ppo run.shards=1 run.envs=1 run.rollout=2 net.hidden=2 "
                "algo.normalize_observations=true algo.normalize_rewards=true",
                plain_spaces(1, 2));
    int count = 0;
    float *before = course_get(&course, "model.weights", &count);
    course_train(&course, &(Buffer){0});
    float *after = course_get(&course, "model.weights", &count);
    assert_memory_equal(before, after, count * sizeof(float));
    free(before);
    free(after);
    course_close(&course);
}

// The recorded probability is far from the current one, as it can be with run.lag. That must not
// stop the first step, and any step passes this target.
TEST(a_round_that_stops_after_its_first_step_is_one_of_a_single_epoch) {
    static const char *const settings[] = {"algo.epochs=1", "algo.epochs=4 algo.target_kl=1e-5"};
    static const char *const pieces[] = {"model.weights", "model.adam.mean", "model.adam.variance"};
    float *ends[2][COUNT_OF(pieces)];
    int count = 0;
    for (int run = 0; run < 2; run++) {
        char words[256];
        text_format(words, sizeof words,
                    "algo.name=ppo run.shards=1 run.envs=1 run.rollout=1 net.hidden=none "
                    "algo.lr=0.05 algo.clip=100 %s",
                    settings[run]);
        course_open(&course, words, plain_spaces(1, 2));
        for (int round = 0; round < 3; round++) {
            Buffer records = {0};
            add_seen(&records, 0, RECORD_FIRST, 1, 0, 1);
            add_seen(&records, 0, RECORD_TERMINAL, 2, 5, 0.05f);
            RoundResult result = course_train(&course, &records);
            if (run == 1) assert_close(train_metric_value(&result, "skipped_fraction"), 0.75, 0);
            buffer_free(&records);
        }
        for (int i = 0; i < COUNT_OF(pieces); i++)
            ends[run][i] = course_get(&course, pieces[i], &count);
        course_close(&course);
    }
    for (int i = 0; i < COUNT_OF(pieces); i++) {
        assert_memory_equal(ends[0][i], ends[1][i], count * sizeof(float));
        free(ends[0][i]);
        free(ends[1][i]);
    }
}

// Of w[count, count].
static void assert_orthogonal(const float *w, int count, double gain) {
    for (int i = 0; i < count * count; i++) {
        double dot = 0;
        for (int k = 0; k < count; k++) dot += w[i / count * count + k] * w[i % count * count + k];
        assert_close(dot / (gain * gain), i / count == i % count, 1e-5);
    }
}

TEST(orthogonal_first_weights_have_their_gains) {
    course_open(&course, "algo.name=ppo net.init=orthogonal net.hidden=4", plain_spaces(4, 4));
    const PolicySpec *policy = trainer_policy(course.run.trainer);
    Tensors tensors = policy_tensors(policy);
    int count = 0;
    float *weights = course_get(&course, "model.weights", &count);
    assert_orthogonal(weights + tensors.items[0].offset, 4, sqrt(2));
    assert_orthogonal(weights + tensors.items[2].offset, 4, 0.01);
    assert_orthogonal(weights + policy_weight_count(policy), 4, sqrt(2)); // the critic's
    free(weights);
    course_close(&course);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(orthogonal_first_weights_have_their_gains),
        cmocka_unit_test(gae_is_as_worked_by_hand),
        cmocka_unit_test(vtrace_is_as_worked_by_hand),
        cmocka_unit_test(the_gradient_of_ppo_matches_finite_differences),
        cmocka_unit_test(the_gradient_of_impala_matches_finite_differences),
        cmocka_unit_test(the_gradient_through_time_matches_finite_differences),
        cmocka_unit_test(the_gradient_of_recurrent_pqn_matches_finite_differences),
        cmocka_unit_test(an_epoch_takes_every_step_once),
        cmocka_unit_test(a_round_that_stops_after_its_first_step_is_one_of_a_single_epoch),
        cmocka_unit_test(a_round_without_steps_changes_no_weight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
