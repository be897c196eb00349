#include "learner/algo/squashed_actor.h"

#include "learner/algo/gauges.h"
#include "learner/algo/squashed_actor_kernels.h"

void squashed_actor_init(SquashedActor *actor, const Workbench *bench, int rows, PassKind kind,
                         RngPurpose purpose) {
    Arena *arena = bench->arena;
    *actor = (SquashedActor){.gauges = bench->gauges,
                             .seed = bench->shape->seed,
                             .purpose = purpose,
                             .actions = bench->policy->spaces.actions.count};
    int64_t numbers = (int64_t)rows * actor->actions;
    pass_init(&actor->pass, bench->device, arena, &bench->policy->net, rows, kind);
    actor->offset = ARENA_ARRAY(arena, float, numbers);
    actor->action = ARENA_ARRAY(arena, float, numbers);
    actor->log_terms = ARENA_ARRAY(arena, float, numbers);
    actor->log_prob = ARENA_ARRAY(arena, float, rows);
    if (kind == PASS_WITH_GRADIENTS) actor->d_output = ARENA_ARRAY(arena, float, 2 * numbers);
}

void squashed_actor_act(SquashedActor *actor, const float *weights, const float *features) {
    Device *device = actor->pass.device;
    int rows = actor->pass.max_rows;
    actor->output = net_forward(&actor->pass, weights, features, rows);
    squashed_draw(device, actor->actions, rows,
                  (SquashedDraw){.offset = actor->offset,
                                 .action = actor->action,
                                 .log_terms = actor->log_terms,
                                 .output = actor->output,
                                 .update = gauges_updates(actor->gauges),
                                 .seed = actor->seed,
                                 .purpose = actor->purpose,
                                 .actions = actor->actions});
    squashed_total(device, rows,
                   (SquashedTotal){actor->log_prob, actor->log_terms, actor->actions});
}

void squashed_actor_backward(SquashedActor *actor, NetGradients wanted, const float *weights,
                             const float *d_action, const float *d_log_prob) {
    int rows = actor->pass.max_rows;
    squashed_slope(actor->pass.device, actor->actions, rows,
                   (SquashedSlope){.d_output = actor->d_output,
                                   .output = actor->output,
                                   .offset = actor->offset,
                                   .action = actor->action,
                                   .d_action = d_action,
                                   .d_log_prob = d_log_prob,
                                   .actions = actor->actions});
    net_backward(&actor->pass, wanted, weights, actor->d_output, rows);
}
