#include "learner/parts/policy_nets.h"

#include "learner/parts/fill.h"

static void register_statistics(PolicyNets *policy, const AlgoContext *context, float *mean) {
    Tensor vector = {.rank = 1,
                     .shape = {spaces_observation_size(&context->policy->spaces)},
                     .role = TENSOR_STATISTIC};
    tensors_add(&policy->statistics, "normalizer.mean", vector);
    tensors_add(&policy->statistics, "normalizer.scale", vector);
    state_add_tensors(context->state, "normalizer.statistics", mean, &policy->statistics);
}

void policy_nets_init(PolicyNets *policy, const AlgoContext *context, const Batch *batch,
                      NormalizeConfig normalize, ModelInit init) {
    const PolicySpec *spec = context->policy;
    PolicyLayout layout = policy_layout(spec);
    Model encoder = encoder_model(&spec->encoder, init), actor = net_model(&spec->net, init);
    int rows = batch->config.size;
    float *weights = policy->weights = ARENA_ARRAY(context->arena, float, layout.count);

    // `weights` is NULL if the arena is full.
    TrainableConfig config = {.adam = adam_without_norm()};
    if (encoder.tensors.count > 0) {
        trainable_init_at(&policy->encoder, context, "encoder", &encoder, config, weights);
        policy->d_features = arena_take(context->arena, rows, spec->net.inputs * sizeof(float));
    }
    trainable_init_at(&policy->actor, context, "actor", &actor, config,
                      weights ? weights + layout.net : NULL);
    replay_normalizer_init(&policy->normalizer, context, batch, normalize, weights);
    if (spec->normalized)
        register_statistics(policy, context, weights ? weights + layout.mean : NULL);
    model_pass_init(&policy->encoder_pass, context->device, context->arena, &encoder, 2 * rows,
                    PASS_WITH_GRADIENTS);
}

void policy_nets_initialize(const PolicyNets *policy, uint64_t seed) {
    const RunningStats *stats = &policy->normalizer.stats;
    if (policy->d_features) trainable_initialize(&policy->encoder, seed);
    trainable_initialize(&policy->actor, seed);
    if (stats->config.observations)
        set_floats(stats->device, policy->weights + stats->layout.scale, stats->size, 1);
}

Features sample_and_encode(PolicyNets *policy, const Batch *batch, const int64_t *update) {
    batch_sample(batch, update);
    normalize_batch(&policy->normalizer);
    // One pass takes both, since next_obs follows obs in the batch.
    int rows = batch->config.size;
    ModelInput input = {.x = batch->obs, .rows = 2 * rows, .gradient_rows = rows};
    const float *both = model_forward(&policy->encoder_pass, policy->weights, input).values[0];
    return (Features){both, both + (int64_t)rows * policy->actor.model.input_width};
}

void encoder_backward_and_step(PolicyNets *policy, const Batch *batch) {
    if (!policy->d_features) return;
    model_backward(&policy->encoder_pass, policy->encoder.weights,
                   (ModelGradients){.outputs = {policy->d_features},
                                    .rows = batch->config.size,
                                    .weights = policy->encoder.grads});
    trainable_step(&policy->encoder);
}
