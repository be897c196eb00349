#include "tests/support/player.h"

#include <stdlib.h>

#include "actor/env/registry.h"
#include "common/base/memory.h"
#include "common/compute/cpu/cpu.h"
#include "tests/support/testing.h"

Player player_of(Task *task) { return player_with_cell(task, "none"); }

Player player_with_cell(Task *task, const char *cell) {
    Player player = {.task = task};
    PolicySpec *spec = &player.spec;
    task_spaces(task, &spec->spaces);
    Error err;
    NetConfig net = {.hidden = {1, {16}}};
    text_copy(net.recurrent, sizeof net.recurrent, cell);
    assert_ok(policy_plan_layers(spec, &net, spaces_choice_count(&spec->spaces), &err), err);
    Tensors tensors = policy_tensors(spec);
    player.weights = NEW_ARRAY(float, tensors.floats);
    tensors_initialize(player.weights, &tensors, 1);
    player.acting.behavior =
        (Behavior){policy_new(spec, cpu_best_isa(), &err), player.weights, NULL};
    assert_ok(player.acting.behavior.policy, err);
    return player;
}

void player_free(Player *player) {
    policy_free(player->acting.behavior.policy);
    free(player->weights);
    task_close(player->task);
}

Task *builtin_task(const char *name) {
    Error err;
    const RondoEnv *env = env_find(name, &err);
    assert_ok(env, err);
    Task *task = task_open(env, &(Config){0}, NULL, 0, &err);
    assert_ok(task, err);
    return task;
}

Segment player_round(const Player *player, Shard *shard, const ShardSetup *setup, int64_t round,
                     Buffer *bytes) {
    const Spaces *spaces = &player->spec.spaces;
    Segment segment;
    Error err;
    bytes->size = 0;
    assert_ok(shard_act(shard, bytes, round, &player->acting, &err), err);
    assert_ok(segment_parse(&segment, bytes->data, bytes->size, spaces, setup->envs, setup->rollout,
                            setup->state_width, &err),
              err);
    int64_t state_bytes = env_runner_state_bytes(player->task, setup->envs) +
                          policy_state_bytes(&player->spec, setup->envs);
    assert_in_range(segment.header.state_bytes, 1, state_bytes);
    assert_in_range(
        bytes->size, 1,
        segment_max_bytes(spaces, setup->envs, setup->rollout, setup->state_width, state_bytes));
    return segment;
}
