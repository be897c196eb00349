// Opponents in shards and evaluations.
#include <stdlib.h>

#include "actor/rollout/evaluator.h"
#include "actor/rollout/opponent.h"
#include "common/base/memory.h"
#include "tests/support/player.h"
#include "tests/support/scripted_env.h"
#include "tests/support/testing.h"

static Error err;

// Both act at once, twice. The first gains 3 in all, and the second loses that.
static const Beat simultaneous[] = {{"AA", {0}}, {"AA", {1, -1}}, {"TT", {2, -2}}};

static Player scripted_player(const Beat *beats) {
    return player_of(scripted_task(&(Script){.agents = 2, .beats = beats}));
}

static Shard *open_shard(const Player *player, const ShardSetup *setup, const Segment *after) {
    Shard *shard = shard_open(player->task, setup, after ? after->state : NULL,
                              after ? after->header.state_bytes : 0, NULL, &err);
    assert_ok(shard, err);
    return shard;
}

TEST(the_opponents_agent_makes_no_records_and_no_return) {
    enum { ENVS = 400 };
    Player player = scripted_player(simultaneous);
    player.acting.opponent = (Opponent){OPPONENT_POLICY, player.acting.behavior, 0};
    ShardSetup setup = {.seed = 1, .envs = ENVS, .rollout = 2, .opponent_share = 0.5f};
    Shard *shard = open_shard(&player, &setup, NULL);
    Buffer bytes = {0};
    Segment segment = player_round(&player, shard, &setup, 0, &bytes);

    int transitions[ENVS][SIDES] = {0}, games[3] = {0};
    size_t record_bytes = (size_t)record_layout(&player.spec.spaces).bytes;
    for (size_t i = 0; i < segment.header.record_count; i++) {
        const RecordHeader *header = (const RecordHeader *)(segment.records + i * record_bytes);
        transitions[header->stream / SIDES][header->stream % SIDES] += header->kind > RECORD_FIRST;
    }
    assert_int_equal(segment.header.episode_count, ENVS);
    for (int env = 0; env < ENVS; env++) {
        float earned = segment.episodes[(ptrdiff_t)env * episode_width(&player.spec.spaces)];
        assert_true(earned == -3 || earned == 0 || earned == 3);
        assert_int_equal(transitions[env][0], earned >= 0 ? 2 : 0);
        assert_int_equal(transitions[env][1], earned <= 0 ? 2 : 0);
        games[1 + (int)earned / 3]++;
    }
    assert_in_range(games[0], 70, 130);
    assert_in_range(games[2], 70, 130);
    buffer_free(&bytes);
    shard_close(shard);
    player_free(&player);
}

TEST(a_reopened_shard_keeps_its_pairings_and_the_opponent_has_its_own_weights) {
    Player player = player_of(builtin_task("tictactoe"));
    float *other = NEW_ARRAY(float, policy_weight_count(&player.spec));
    player.acting.opponent = (Opponent){OPPONENT_POLICY, player.acting.behavior, 0.3f};
    ShardSetup setup = {.seed = 2, .index = 1, .envs = 8, .rollout = 3, .opponent_share = 0.5f};
    Shard *steady = open_shard(&player, &setup, NULL);
    Buffer bytes = {0}, again = {0}, changed = {0};
    Segment segment = player_round(&player, steady, &setup, 0, &bytes);
    for (int round = 1; round < 10; round++) {
        Shard *same = open_shard(&player, &setup, &segment);
        Shard *against_other = open_shard(&player, &setup, &segment);
        segment = player_round(&player, steady, &setup, round, &bytes);
        player_round(&player, same, &setup, round, &again);
        assert_int_equal(bytes.size, again.size);
        assert_memory_equal(bytes.data, again.data, bytes.size);
        player.acting.opponent.behavior.weights = other;
        player_round(&player, against_other, &setup, round, &changed);
        player.acting.opponent.behavior.weights = player.weights;
        assert_memory_not_equal(bytes.data, changed.data, MIN(bytes.size, changed.size));
        shard_close(same);
        shard_close(against_other);
    }
    buffer_free(&bytes);
    buffer_free(&again);
    buffer_free(&changed);
    shard_close(steady);
    free(other);
    player_free(&player);
}

static void play_match(SideResults sides[SIDES], Player *player, OpponentKind kind, int episodes) {
    EvaluatorSetup setup = {
        .purpose = RONDO_TEST, .count = episodes, .width = 7, .max_steps = 99, .opponent = kind};
    player->acting.opponent.kind = kind;
    Evaluator *evaluator = evaluator_open(player->task, &setup, NULL, &err);
    assert_ok(evaluator, err);
    while (!evaluator_finished(evaluator))
        assert_ok(evaluator_advance(evaluator, &player->acting, &err), err);
    for (int side = 0; side < SIDES; side++)
        sides[side] = side_results(side, evaluator_results(evaluator), episodes,
                                   evaluation_width(&player->spec.spaces, kind));
    evaluator_close(evaluator);
}

TEST(a_match_is_won_by_the_higher_return) {
    static const Beat both_gain[] = {{"AA", {0}}, {"TT", {2, 5}}};
    Player player = scripted_player(both_gain);
    SideResults sides[SIDES];
    play_match(sides, &player, OPPONENT_SCRIPTED, 9);
    assert_true(sides[0].losses == 5 && side_games(&sides[0]) == 5 && sides[0].mean_return == 2);
    assert_true(sides[1].wins == 4 && side_games(&sides[1]) == 4 && sides[1].mean_return == 5);
    player_free(&player);
}

// Between two random players, the first wins 737 games in 1,260, and the second 363.
TEST(the_random_opponent_is_uniform) {
    enum { GAMES = 10000 };
    Player player = player_of(builtin_task("tictactoe"));
    player.acting.behavior.exploration = &(Exploration){.epsilon = 1};
    SideResults sides[SIDES];
    play_match(sides, &player, OPPONENT_RANDOM, SIDES * GAMES);
    assert_close((double)sides[0].wins / GAMES, 737.0 / 1260, 0.01);
    assert_close((double)sides[1].wins / GAMES, 363.0 / 1260, 0.01);
    player_free(&player);
}

// With gravity it fills one column, which a random player seldom blocks.
TEST(the_stubborn_opponent_keeps_to_its_choice) {
    Config config = {0};
    const char *text = "[env]\nwidth = 15\nheight = 6\nline = 4\ngravity = true";
    Task *plain = builtin_task("tictactoe");
    assert_ok(config_parse(&config, text, strlen(text), "test", &err), err);
    Player player = player_of(task_open(plain->env, &config, NULL, 0, &err));
    player.acting.behavior.exploration = &(Exploration){.epsilon = 1};
    SideResults stubborn[SIDES], scripted[SIDES];
    play_match(stubborn, &player, OPPONENT_STUBBORN, 400);
    play_match(scripted, &player, OPPONENT_SCRIPTED, 400);
    for (int side = 0; side < SIDES; side++) {
        assert_in_range(stubborn[side].losses, 170, 200);
        assert_in_range(scripted[side].losses, 120, 165);
    }
    player_free(&player);
    task_close(plain);
    config_free(&config);
}

static bool is_zero_sum(Task *task) {
    bool zero_sum = true;
    assert_ok(task_is_zero_sum(task, &zero_sum, NULL, &err), err);
    task_close(task);
    return zero_sum;
}

TEST(zero_sum_games_are_told_from_others) {
    static const Beat shared[] = {{"AA", {0}}, {"TT", {1, 1}}},
                      unequal[] = {{"AA", {0}}, {"TT", {3, -1}}},
                      silent[] = {{"AA", {0}}, {"TT", {0}}};
    assert_true(is_zero_sum(builtin_task("tictactoe")));
    assert_true(is_zero_sum(scripted_task(&(Script){.agents = 2, .beats = simultaneous})));
    const Beat *others[] = {shared, unequal, silent, NULL};
    for (int i = 0; i < COUNT_OF(others); i++)
        assert_false(is_zero_sum(scripted_task(&(Script){.agents = 2, .beats = others[i]})));
    assert_false(is_zero_sum(builtin_task("cartpole")));
}

// Each agent counts its own finds. The first two episodes happen to have one between them.
enum { FORAGING_STEPS = 200 };
static Beat foraging[FORAGING_STEPS + 1];
static const RondoEnv *forager;

static int reset_foraging(void *vector, const uint8_t *chosen, const uint64_t *seeds,
                          const RondoStep *out, RondoWhy *why) {
    static const Beat endings[] = {{"TT", {1, 0}}, {"TT", {0, 1}}, {"TT", {2, 1}}};
    static int episodes;
    for (int i = 0; i < FORAGING_STEPS; i++) foraging[i].statuses = "AA";
    foraging[FORAGING_STEPS] = endings[episodes++ % COUNT_OF(endings)];
    return forager->reset(vector, chosen, seeds, out, why);
}

TEST(two_long_episodes_with_one_sum_make_no_zero_sum_game) {
    Task *task = scripted_task(&(Script){.agents = 2, .beats = foraging});
    forager = task->env;
    RondoEnv env = *forager;
    env.reset = reset_foraging;
    task->env = &env;
    assert_false(is_zero_sum(task));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_opponents_agent_makes_no_records_and_no_return),
        cmocka_unit_test(a_reopened_shard_keeps_its_pairings_and_the_opponent_has_its_own_weights),
        cmocka_unit_test(a_match_is_won_by_the_higher_return),
        cmocka_unit_test(the_random_opponent_is_uniform),
        cmocka_unit_test(the_stubborn_opponent_keeps_to_its_choice),
        cmocka_unit_test(zero_sum_games_are_told_from_others),
        cmocka_unit_test(two_long_episodes_with_one_sum_make_no_zero_sum_game),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
