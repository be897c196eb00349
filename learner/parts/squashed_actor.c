#include "learner/parts/squashed_actor.h"

#include "learner/parts/squashed_actor_kernels.h"

void squashed_actor_init(SquashedActor *actor, const AlgoContext *context, const Trainable *net,
                         int rows, PassKind kind, RngPurpose purpose) {
    Arena *arena = context->arena;
    *actor = (SquashedActor){.net = net,
                             .updates = context->updates,
                             .seed = context->shape->seed,
                             .purpose = purpose,
                             .actions = context->policy->spaces.actions.count};
    int64_t numbers = (int64_t)rows * actor->actions;
    model_pass_init(&actor->pass, context->device, arena, &net->model, rows, kind);
    actor->scaled_noise = ARENA_ARRAY(arena, float, numbers);
    actor->action = ARENA_ARRAY(arena, float, numbers);
    actor->log_terms = ARENA_ARRAY(arena, float, numbers);
    actor->log_prob = ARENA_ARRAY(arena, float, rows);
    if (kind == PASS_WITH_GRADIENTS) actor->d_output = ARENA_ARRAY(arena, float, 2 * numbers);
}

void squashed_actor_forward(SquashedActor *actor, const float *features) {
    Device *device = actor->pass.device;
    int rows = actor->pass.max_rows;
    actor->output = model_apply(&actor->pass, actor->net->weights, features, rows);
    squashed_sample(device, actor->actions, rows,
                    (SquashedSample){.scaled_noise = actor->scaled_noise,
                                     .action = actor->action,
                                     .log_terms = actor->log_terms,
                                     .output = actor->output,
                                     .update = actor->updates,
                                     .seed = actor->seed,
                                     .purpose = actor->purpose,
                                     .actions = actor->actions});
    squashed_log_prob(device, rows,
                      (SquashedLogProb){actor->log_prob, actor->log_terms, actor->actions});
}

void squashed_actor_backward(SquashedActor *actor, const float *d_action, const float *d_log_prob) {
    int rows = actor->pass.max_rows;
    squashed_backward(actor->pass.device, actor->actions, rows,
                      (SquashedBackward){.d_output = actor->d_output,
                                         .output = actor->output,
                                         .scaled_noise = actor->scaled_noise,
                                         .action = actor->action,
                                         .d_action = d_action,
                                         .d_log_prob = d_log_prob,
                                         .actions = actor->actions});
    model_backward(
        &actor->pass, actor->net->weights,
        (ModelGradients){.outputs = {actor->d_output}, .rows = rows, .weights = actor->net->grads});
}
