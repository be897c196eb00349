#include "learner/algo/critics.h"

#include "learner/algo/critics_kernels.h"
#include "learner/algo/gauges.h"

const Setting critics_settings[] = {
    SETTING_NAMED(CriticsConfig, INT, "critics", count, "2", "Q functions, trained as one model",
                  .min = 1, .max = NET_MAX_MEMBERS),
    SETTING_NAMED(CriticsConfig, INT, "target_critics", in_target, "0",
                  "a target is the least of this many critics, drawn at random; 0 for all",
                  .min = 0, .max = NET_MAX_MEMBERS),
    SETTING(REAL, CriticsConfig, tau, "0.005", "how far the target networks follow at a time",
            .min = 1e-9, .max = 1),
    {0},
};

bool critics_plan(NetSpec *spec, const CriticsConfig *config, const NetConfig *net, int features,
                  const Spaces *spaces, Error *err) {
    if (config->in_target > config->count)
        return bad_input(err, "algo.target_critics is %d, and cannot be more than algo.critics, %d",
                         (int)config->in_target, (int)config->count);
    int inputs = features + spaces->actions.count;
    return net_spec_from_config(spec, net, inputs, 1, (int)config->count, err) ||
           failure_in(err, "with algo.critics = %d", (int)config->count);
}

void critics_init(Critics *critics, const Workbench *bench, const NetSpec *spec,
                  const CriticsConfig *config, const Batch *batch) {
    Arena *arena = bench->arena;
    int rows = batch->config.size, actions = bench->policy->spaces.actions.count;
    int64_t weight_count = net_weight_count(spec), lines = rows;
    *critics = (Critics){.device = bench->device,
                         .batch = batch,
                         .gauges = bench->gauges,
                         .config = *config,
                         .rows = rows,
                         .features = spec->inputs - actions,
                         .actions = actions};
    if (config->in_target == 0) critics->config.in_target = config->count;

    optimizer_init(&critics->optimizer, bench, "critics", weight_count, adam_without_norm());
    critics->target_weights = ARENA_ARRAY(arena, float, weight_count);
    state_add_computed(bench->state, "critics.target", critics->target_weights,
                       critics->optimizer.bytes);
    pass_init(&critics->online, bench->device, arena, spec, rows, PASS_WITH_GRADIENTS);
    pass_init(&critics->target, bench->device, arena, spec, rows, PASS_FORWARD_ONLY);
    critics->bounds = ARENA_ARRAY(arena, float, 2 * (int64_t)actions);
    critics->chosen = ARENA_ARRAY(arena, uint64_t, 1);
    critics->input = ARENA_ARRAY(arena, float, spec->inputs *lines);
    critics->d_input = ARENA_ARRAY(arena, float, spec->inputs *lines);
    critics->next_value = ARENA_ARRAY(arena, float, lines);
    critics->dq = ARENA_ARRAY(arena, float, spec->members *lines);
    critics->d_action = ARENA_ARRAY(arena, float, (lines * actions));
    critics->figures = ARENA_ARRAY(arena, float, (lines * CRITIC_FIGURES));
    critics->means = ARENA_ARRAY(arena, float, CRITIC_FIGURES);
}

void critics_initialize(const Critics *critics, Gauges *gauges, int network) {
    static const EncoderSpec no_encoder;
    Device *device = critics->device;
    const Optimizer *optimizer = &critics->optimizer;
    optimizer_initialize(optimizer, &no_encoder, &critics->online.spec, critics->batch->config.seed,
                         network);
    device->copy(device, critics->target_weights, optimizer->weights, optimizer->bytes);

    const ActionSpace *space = &critics->batch->replay->spaces->actions;
    size_t bytes = (size_t)space->count * sizeof(float);
    device->write(device, critics->bounds, space->low, bytes);
    device->write(device, critics->bounds + space->count, space->high, bytes);

    gauges_add(gauges, "q", &critics->means[CRITIC_Q]);
    gauges_add(gauges, "target", &critics->means[CRITIC_TARGET]);
    gauges_add(gauges, "critic_loss", &critics->means[CRITIC_LOSS]);
}

// Returns [B, E].
static const float *values(const Critics *critics, Pass *pass, const float *weights,
                           const float *features, const float *action, const float *bounds) {
    critics_join(critics->device, pass->spec.inputs, critics->rows,
                 (CriticsJoin){critics->input, features, action, bounds, critics->features,
                               critics->actions});
    return net_forward(pass, weights, critics->input, critics->rows);
}

static void take_input_gradient(const Critics *critics, float *part, int first, int width) {
    critics_split(critics->device, critics->rows, width,
                  (CriticsSplit){part, critics->d_input + first, width,
                                 critics->features + critics->actions});
}

float *critics_next_value(Critics *critics, const float *next_features, const float *next_action) {
    int members = (int)critics->config.count;
    const float *q = values(critics, &critics->target, critics->target_weights, next_features,
                            next_action, NULL);
    critics_choose(critics->device, 1,
                   (CriticsChoose){.chosen = critics->chosen,
                                   .update = gauges_updates(critics->gauges),
                                   .seed = critics->batch->config.seed,
                                   .members = members,
                                   .wanted = (int)critics->config.in_target});
    critics_least(critics->device, critics->rows,
                  (CriticsLeast){critics->next_value, q, critics->chosen, members});
    return critics->next_value;
}

void critics_fit(Critics *critics, float *d_features, const float *features,
                 const float *next_value) {
    Device *device = critics->device;
    const Batch *batch = critics->batch;
    const Optimizer *optimizer = &critics->optimizer;
    const float *q = values(critics, &critics->online, optimizer->weights, features,
                            (const float *)batch->action, critics->bounds);
    critics_loss(device, critics->rows,
                 (CriticsLoss){.dq = critics->dq,
                               .figures = critics->figures,
                               .q = q,
                               .reward = batch->reward,
                               .discount = batch->discount,
                               .next_value = next_value,
                               .shares = {batch->valid, batch->valid_count},
                               .members = (int)critics->config.count});
    device->sum_rows(device, critics->means, critics->figures, critics->rows, CRITIC_FIGURES);

    NetGradients wanted = {optimizer->gradients, d_features ? critics->d_input : NULL};
    net_backward(&critics->online, wanted, optimizer->weights, critics->dq, critics->rows);
    if (d_features) take_input_gradient(critics, d_features, 0, critics->features);
}

void critics_step(const Critics *critics, Targets targets) {
    float *following = targets == TARGETS_FOLLOW ? critics->target_weights : NULL;
    optimizer_step_and_track(&critics->optimizer, following, (float)critics->config.tau);
}

Verdict critics_verdict(const Critics *critics, Verdict usual) {
    return critics->config.in_target < critics->config.count ? VERDICT_MEAN : usual;
}

const float *critics_judge(Critics *critics, float *loss_shares, const float *features,
                           const float *action, Verdict verdict) {
    const float *weights = critics->optimizer.weights;
    int members = (int)critics->config.count;
    const int contenders[] = {[VERDICT_LEAST] = members, [VERDICT_MEAN] = 0, [VERDICT_FIRST] = 1};
    const float *q = values(critics, &critics->online, weights, features, action, NULL);
    critics_climb(critics->device, critics->rows,
                  (CriticsClimb){.dq = critics->dq,
                                 .loss = loss_shares,
                                 .q = q,
                                 .shares = {critics->batch->valid, critics->batch->valid_count},
                                 .members = members,
                                 .contenders = contenders[verdict]});
    net_backward(&critics->online, (NetGradients){.input = critics->d_input}, weights, critics->dq,
                 critics->rows);
    take_input_gradient(critics, critics->d_action, critics->features, critics->actions);
    return critics->d_action;
}
