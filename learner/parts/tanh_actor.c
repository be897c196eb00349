#include "learner/parts/tanh_actor.h"

#include "learner/parts/tanh_actor_kernels.h"

void tanh_actor_init(TanhActor *actor, const AlgoContext *context, const Trainable *net, int rows,
                     PassKind kind, ActionNoise noise) {
    *actor = (TanhActor){.net = net,
                         .noise = noise,
                         .updates = context->updates,
                         .seed = context->shape->seed,
                         .count = rows * context->policy->spaces.actions.count};
    model_pass_init(&actor->pass, context->device, context->arena, &net->model, rows, kind);
    actor->mean = ARENA_ARRAY(context->arena, float, actor->count);
    actor->action = ARENA_ARRAY(context->arena, float, actor->count);
    actor->d_output = ARENA_ARRAY(context->arena, float, actor->count);
}

const float *tanh_actor_forward(TanhActor *actor, const float *weights, const float *features) {
    Device *device = actor->pass.device;
    actor->output = model_apply(&actor->pass, weights, features, actor->pass.max_rows);
    tanh_mean(device, actor->count, (TanhMean){actor->mean, actor->output});
    if (!actor->noise.std) return actor->mean;
    tanh_noise(device, actor->count,
               (TanhNoise){.action = actor->action,
                           .mean = actor->mean,
                           .std = actor->noise.std,
                           .update = actor->updates,
                           .seed = actor->seed,
                           .purpose = actor->noise.purpose,
                           .clip = actor->noise.clip});
    return actor->action;
}

void tanh_actor_backward(TanhActor *actor, const float *d_action, float penalty) {
    tanh_backward(actor->pass.device, actor->count,
                  (TanhBackward){.d_output = actor->d_output,
                                 .output = actor->output,
                                 .mean = actor->mean,
                                 .d_action = d_action,
                                 .penalty_scale = 2.0f * penalty / (float)actor->count});
    model_backward(&actor->pass, actor->net->weights,
                   (ModelGradients){.outputs = {actor->d_output},
                                    .rows = actor->pass.max_rows,
                                    .weights = actor->net->grads});
}
