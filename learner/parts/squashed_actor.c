#include "learner/parts/squashed_actor.h"

#include "learner/parts/squashed_actor_kernels.h"

static void init_actor(SquashedActor *actor, const AlgoContext *context, const Trainable *net,
                       int rows, int pass_rows, PassKind kind, RngPurpose purpose) {
    Arena *arena = context->arena;
    *actor = (SquashedActor){.net = net,
                             .updates = context->updates,
                             .seed = context->shape->seed,
                             .purpose = purpose,
                             .rows = rows,
                             .actions = context->policy->spaces.actions.count,
                             .smooth = context->policy->head == HEAD_SMOOTH_SQUASHED};
    int64_t numbers = (int64_t)rows * actor->actions;
    model_pass_init(&actor->pass, context->device, arena, &net->model, pass_rows, kind);
    actor->scaled_noise = ARENA_ARRAY(arena, float, numbers);
    actor->action = ARENA_ARRAY(arena, float, numbers);
    actor->log_terms = ARENA_ARRAY(arena, float, numbers);
    actor->log_prob = ARENA_ARRAY(arena, float, rows);
    if (kind == PASS_WITH_GRADIENTS)
        actor->d_output = ARENA_ARRAY(arena, float, 2 * (int64_t)pass_rows * actor->actions);
}

void squashed_actor_init(SquashedActor *actor, const AlgoContext *context, const Trainable *net,
                         int rows, PassKind kind, RngPurpose purpose) {
    init_actor(actor, context, net, rows, rows, kind, purpose);
}

void squashed_actor_init_joined(SquashedActor *actor, const AlgoContext *context,
                                const Trainable *net, int rows, RngPurpose purpose) {
    init_actor(actor, context, net, rows, 2 * rows, PASS_WITH_GRADIENTS, purpose);
}

void squashed_actor_forward(SquashedActor *actor, const float *features) {
    squashed_actor_forward_with(actor, features, (BatchStatistics){0});
}

void squashed_actor_forward_with(SquashedActor *actor, const float *features,
                                 BatchStatistics batch) {
    Device *device = actor->pass.device;
    int rows = actor->rows;
    ModelInput input = {features, actor->pass.max_rows, .batch = batch};
    actor->output = model_forward(&actor->pass, actor->net->weights, input).values[0];
    squashed_sample(device, actor->actions, rows,
                    (SquashedSample){.scaled_noise = actor->scaled_noise,
                                     .action = actor->action,
                                     .log_terms = actor->log_terms,
                                     .output = actor->output,
                                     .update = actor->updates,
                                     .seed = actor->seed,
                                     .purpose = actor->purpose,
                                     .actions = actor->actions,
                                     .smooth = actor->smooth});
    squashed_log_prob(device, rows,
                      (SquashedLogProb){actor->log_prob, actor->log_terms, actor->actions});
}

void squashed_actor_backward(SquashedActor *actor, const float *d_action, const float *d_log_prob) {
    int rows = actor->pass.max_rows;
    squashed_backward(actor->pass.device, actor->actions, actor->rows,
                      (SquashedBackward){.d_output = actor->d_output,
                                         .output = actor->output,
                                         .scaled_noise = actor->scaled_noise,
                                         .action = actor->action,
                                         .d_action = d_action,
                                         .d_log_prob = d_log_prob,
                                         .actions = actor->actions,
                                         .smooth = actor->smooth});
    model_backward(
        &actor->pass, actor->net->weights,
        (ModelGradients){.outputs = {actor->d_output}, .rows = rows, .weights = actor->net->grads});
}
