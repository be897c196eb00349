#include "learner/algo/tanh_actor.h"

#include "learner/algo/gauges.h"
#include "learner/algo/tanh_actor_kernels.h"

static int number_count(const TanhActor *actor) {
    return actor->pass.max_rows * net_outputs(&actor->pass.spec);
}

void tanh_actor_init(TanhActor *actor, const Workbench *bench, int rows, PassKind kind,
                     ActionNoise noise) {
    *actor = (TanhActor){.noise = noise, .gauges = bench->gauges, .seed = bench->shape->seed};
    pass_init(&actor->pass, bench->device, bench->arena, &bench->policy->net, rows, kind);
    actor->mean = ARENA_ARRAY(bench->arena, float, number_count(actor));
    actor->action = ARENA_ARRAY(bench->arena, float, number_count(actor));
    actor->d_output = ARENA_ARRAY(bench->arena, float, number_count(actor));
}

const float *tanh_actor_act(TanhActor *actor, const float *weights, const float *features) {
    Device *device = actor->pass.device;
    const float *output = net_forward(&actor->pass, weights, features, actor->pass.max_rows);
    tanh_mean(device, number_count(actor), (TanhMean){actor->mean, output});
    if (!actor->noise.deviation) return actor->mean;
    tanh_noise(device, number_count(actor),
               (TanhNoise){.action = actor->action,
                           .mean = actor->mean,
                           .deviation = actor->noise.deviation,
                           .update = gauges_updates(actor->gauges),
                           .seed = actor->seed,
                           .purpose = actor->noise.purpose,
                           .clip = actor->noise.clip});
    return actor->action;
}

void tanh_actor_backward(TanhActor *actor, NetGradients wanted, const float *weights,
                         const float *d_action) {
    tanh_slope(actor->pass.device, number_count(actor),
               (TanhSlope){actor->d_output, actor->mean, d_action});
    net_backward(&actor->pass, wanted, weights, actor->d_output, actor->pass.max_rows);
}
