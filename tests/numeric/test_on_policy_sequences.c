// Recurrent PPO, IMPALA and PQN on what a real shard played. The weights stay the actor's, and the
// shard is opened anew from its saved state in each round, as if its lease had moved.
#include <stdlib.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/compute/cpu/cpu.h"
#include "learner/parts/advantages.h"
#include "tests/support/course.h"
#include "tests/support/player.h"
#include "tests/support/scripted_env.h"
#include "tests/support/testing.h"

enum { ENVS = 2, ROLLOUT = 6, ROUNDS = 10, MOST_STREAMS = 3 * ENVS, MOST_FLOATS = 8 };
enum { MOST_POINTS = 2 * MOST_STREAMS * (ROLLOUT + 1) };

#define STILL                                                                     \
    "run.shards=1 run.envs=2 run.rollout=6 algo.lr=0 algo.epochs=1 net.hidden=5 " \
    "net.activation=tanh algo.normalize_observations=true "

static const char *const cells[] = {"gru 4", "lstm 3", "mingru 4"};

static Course course;
static void (*repeat)(Device *device, DeviceGraph *graph);
static const void *evaluation; // the context of a run's first graph: in IMPALA, its Advantages

static void note_evaluation(Device *device, DeviceGraph *graph) {
    if (!evaluation) evaluation = graph->context;
    repeat(device, graph);
}

typedef struct {
    Player player;
    const char *piece; // of the trainer's state, with the weights
    Buffer bytes, state;
    Segment segment;
} Game;

static void open_game(Game *game, Task *task, const char *piece, const char *settings) {
    static const Exploration exploration = {.epsilon = 0.5f};
    *game = (Game){.player.task = task, .piece = piece};
    Player *player = &game->player;
    task_spaces(task, &player->spec.spaces);
    course_open(&course, settings, player->spec.spaces);
    repeat = course.device->repeat;
    course.device->repeat = note_evaluation;
    evaluation = NULL;

    player->spec = *trainer_policy(course.run.trainer);
    int count = 0;
    float *weights = player->weights = course_get(&course, piece, &count);
    for (int i = 0; i < count; i++) weights[i] = 2 * rng_uniform(rng_split(5, i)) - 1;
    PolicyLayout layout = policy_layout(&player->spec);
    for (int i = 0; player->spec.normalized && i < spaces_observation_size(&player->spec.spaces);
         i++)
        weights[layout.scale + i] = i < 3 ? 2 : 0.01f; // the scripted levels run to 200
    Error err;
    player->acting.behavior =
        (Behavior){policy_new(&player->spec, cpu_best_isa(), &err), weights, &exploration};
    assert_ok(player->acting.behavior.policy, err);
}

static void close_game(Game *game) {
    course_close(&course);
    player_free(&game->player);
    buffer_free(&game->bytes);
    buffer_free(&game->state);
}

static RoundResult play_and_train(Game *game, int round) {
    ShardSetup setup = {.seed = 3,
                        .envs = ENVS,
                        .rollout = ROLLOUT,
                        .state_width = policy_state_width(&game->player.spec)};
    Error err;
    Shard *shard =
        shard_open(game->player.task, &setup, game->state.data, game->state.size, NULL, &err);
    assert_ok(shard, err);
    game->segment = player_round(&game->player, shard, &setup, round, &game->bytes);
    shard_close(shard);
    game->state.size = 0;
    buffer_add(&game->state, game->segment.state, game->segment.header.state_bytes);

    course_set(&course, game->piece, game->player.weights); // a round moves the normalizer
    trainer_queue(course.run.trainer, &game->segment);
    RoundResult result;
    assert_ok(trainer_collect(course.run.trainer, &result, &err), err);
    return result;
}

// The reference takes one step of one agent at a time, and carries each state through all rounds
// itself, so it never reads the states in a segment.
typedef struct {
    Device *cpu;
    Arena *arena;
    ModelPass pass;
    float obs[MOST_STREAMS][MOST_FLOATS], state[MOST_STREAMS][MOST_FLOATS];

    // Of the latest round, in the order of the rollout's points.
    int count;
    float outputs[MOST_POINTS][2];    // the first two of the model's last output
    const uint8_t *next[MOST_POINTS]; // the record that the point's step led to, or NULL
    int ends[RECORD_KINDS];           // of all rounds: the steps that led to each kind
} Reference;

static Reference *reference_new(const Model *model) {
    Reference *reference = NEW(Reference);
    Error err;
    reference->cpu = cpu_open(cpu_best_isa(), 1, &err);
    assert_ok(reference->cpu, err);
    reference->arena = arena_new(host_allocator, 1 << 24);
    model_pass_init(&reference->pass, reference->cpu, reference->arena, model, 1,
                    PASS_FORWARD_ONLY);
    return reference;
}

static void reference_free(Reference *reference) {
    arena_free(reference->arena);
    reference->cpu->close(reference->cpu);
    free(reference);
}

static void see(float *obs, const uint8_t *record, bool first) {
    const Spaces *spaces = course.run.spaces;
    for (int f = 0; f < spaces->field_count; f++) {
        const Field *field = &spaces->fields[f];
        const uint8_t *frame = record + record_layout(spaces).frames[f];
        int size = field_frame_size(field), all = size * field->history;
        for (int i = 0; i < all; i++) {
            if (!first && i + size < all)
                obs[i] = obs[i + size];
            else if (field->type == FIELD_U8)
                obs[i] = (float)frame[i % size] / field->high;
            else
                obs[i] = ((const float *)frame)[i % size];
        }
        obs += all;
    }
}

static void add_point(Reference *reference, const Game *game, int stream, const uint8_t *next) {
    const Model *model = &reference->pass.model;
    const float *weights = game->player.weights;
    PolicyLayout layout = policy_layout(&game->player.spec);
    float x[MOST_FLOATS], after[MOST_FLOATS];
    memcpy(x, reference->obs[stream], sizeof x);
    for (int i = 0; game->player.spec.normalized && i < model->input_width; i++)
        x[i] = (x[i] - weights[layout.mean + i]) * weights[layout.scale + i];
    ModelInput input = {
        .x = x, .rows = 1, .state_in = reference->state[stream], .state_out = after};
    int last = model->output_count - 1;
    memcpy(reference->outputs[reference->count],
           model_forward(&reference->pass, weights, input).values[last],
           model_output_shape(model, last).width * sizeof(float));
    reference->next[reference->count++] = next;
    if (next) memcpy(reference->state[stream], after, model->state_width * sizeof(float));
}

static void follow_stream(Reference *reference, const Game *game, int stream) {
    size_t record_bytes = (size_t)record_layout(course.run.spaces).bytes;
    uint32_t kind = RECORD_FIRST;
    for (size_t i = 0; i < game->segment.header.record_count; i++) {
        const uint8_t *record = game->segment.records + i * record_bytes;
        if (((const RecordHeader *)record)->stream != stream) continue;
        kind = ((const RecordHeader *)record)->kind;
        reference->ends[kind]++;
        if (kind == RECORD_FIRST)
            memset(reference->state[stream], 0, sizeof reference->state[stream]);
        else
            add_point(reference, game, stream, record);
        see(reference->obs[stream], record, kind == RECORD_FIRST);
        if (kind == RECORD_TRUNCATED) add_point(reference, game, stream, NULL);
    }
    if (kind == RECORD_MIDDLE) add_point(reference, game, stream, NULL);
}

static void follow_round(Reference *reference, const Game *game) {
    reference->count = 0;
    for (int stream = 0; stream < ENVS * course.run.spaces->agents; stream++)
        follow_stream(reference, game, stream);
}

static void check_actor_critic(const Script *script, const char *cell, int batch) {
    char settings[256];
    text_format(settings, sizeof settings, STILL "algo.name=impala algo.batch=%d net.recurrent=%s",
                batch, cell);
    Game game;
    open_game(&game, scripted_task(script), "model.weights", settings);
    Reference *reference = NULL;
    for (int round = 0; round < ROUNDS; round++) {
        RoundResult result = play_and_train(&game, round);
        const Advantages *estimates = evaluation;
        if (!reference) reference = reference_new(&estimates->agent->pass.model);
        follow_round(reference, &game);

        // The pass over the round.
        size_t bytes = (size_t)reference->count * sizeof(float);
        float *values = fetch(course.device, estimates->value, bytes);
        float *log_probs = fetch(course.device, estimates->log_prob, bytes);
        float *targets = fetch(course.device, estimates->target, bytes);
        double loss = 0, steps = 0;
        for (int p = 0; p < reference->count; p++) {
            const RecordHeader *next = (const RecordHeader *)reference->next[p];
            assert_close(values[p], reference->outputs[p][0], 1e-5);
            if (!next) continue;
            assert_close(log_probs[p], next->log_prob, 1e-4);
            loss += (values[p] - targets[p]) * (values[p] - targets[p]);
            steps++;
        }
        // The minibatches, which take each step once and reach the same outputs.
        assert_close(train_metric_value(&result, "kl"), 0, 1e-6);
        assert_close(train_metric_value(&result, "value_loss") / (loss / steps), 1, 1e-4);
        free(values);
        free(log_probs);
        free(targets);
    }
    assert_true(reference->ends[RECORD_TERMINAL] > 0 && reference->ends[RECORD_TRUNCATED] > 0);
    reference_free(reference);
    close_game(&game);
}

TEST(the_learner_reproduces_the_actors_probabilities_across_resets_and_time_limits) {
    for (int i = 0; i < COUNT_OF(cells); i++)
        check_actor_critic(&(Script){.level_history = 2, .continuous = i == 1}, cells[i], 12);
}

// They take turns at random, wait across the ends of rounds, and end one by one.
TEST(agents_that_wait_or_end_early_keep_their_states) {
    for (int i = 0; i < COUNT_OF(cells); i++)
        check_actor_critic(&(Script){.agents = 3, .masked = true}, cells[i], 24);
}

TEST(a_round_that_is_longer_than_a_minibatch_is_cut_into_pieces) {
    check_actor_critic(&(Script){.agents = 3}, "lstm 3", 2);
    check_actor_critic(&(Script){0}, "gru 4", 4);
}

TEST(pqn_bootstraps_from_the_state_after_each_step) {
    Game game;
    open_game(&game, builtin_task("cartpole"), "q.weights",
              STILL "algo.name=pqn algo.batch=6 algo.lambda=0 algo.gamma=0.5 net.recurrent=gru 4 "
                    "algo.normalize_observations=false");
    Model model = {0};
    policy_build(&model, &game.player.spec, (ModelInit){0});
    Reference *reference = reference_new(&model);
    for (int round = 0; round < ROUNDS; round++) {
        RoundResult result = play_and_train(&game, round);
        follow_round(reference, &game);
        double q = 0, target = 0;
        for (int p = 0; p < reference->count; p++) {
            const RecordHeader *next = (const RecordHeader *)reference->next[p];
            if (!next) continue;
            const float *after = reference->outputs[p + 1];
            q += reference->outputs[p][*(const int32_t *)(next + 1)];
            target += 1 + (next->kind == RECORD_TERMINAL ? 0 : 0.5 * MAX(after[0], after[1]));
        }
        assert_close(train_metric_value(&result, "q"), q / (ENVS * ROLLOUT), 1e-5);
        assert_close(train_metric_value(&result, "target"), target / (ENVS * ROLLOUT), 1e-5);
    }
    assert_true(reference->ends[RECORD_TERMINAL] > 0);
    reference_free(reference);
    close_game(&game);
}

// So many streams that the pass over the round takes them in several groups and windows.
TEST(the_pass_over_a_round_gives_the_same_values_in_any_chunks) {
    float *values[2];
    int points = 0;
    for (int i = 0; i < 2; i++) {
        char settings[256];
        text_format(settings, sizeof settings,
                    STILL "algo.name=impala run.envs=260 run.rollout=2 net.hidden=none "
                          "algo.batch=%d net.recurrent=gru 2",
                    i ? 256 : 4096);
        course_open(&course, settings, plain_spaces(1, 2));
        repeat = course.device->repeat;
        course.device->repeat = note_evaluation;
        evaluation = NULL;
        Error err;
        assert_ok(synthetic_run_train(&course.run, &(RoundResult){0}, 2, &err), err);
        const Advantages *estimates = evaluation;
        PointCount *total =
            fetch(course.device, estimates->batch->rollout->points.before + 260, sizeof *total);
        points = total->points;
        values[i] = fetch(course.device, estimates->value, points * sizeof(float));
        free(total);
        course_close(&course);
    }
    assert_true(points > 2 * 260);
    for (int p = 0; p < points; p++) assert_close(values[0][p], values[1][p], 1e-6);
    free(values[0]);
    free(values[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            the_learner_reproduces_the_actors_probabilities_across_resets_and_time_limits),
        cmocka_unit_test(agents_that_wait_or_end_early_keep_their_states),
        cmocka_unit_test(a_round_that_is_longer_than_a_minibatch_is_cut_into_pieces),
        cmocka_unit_test(pqn_bootstraps_from_the_state_after_each_step),
        cmocka_unit_test(the_pass_over_a_round_gives_the_same_values_in_any_chunks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
