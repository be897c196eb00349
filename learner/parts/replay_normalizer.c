#include "learner/parts/replay_normalizer.h"

const Setting normalize_settings[] = {
    SETTING_NAMED(NormalizeConfig, BOOL, "normalize_observations", observations, "false",
                  "standardize each number, or channel of an image, by its running mean and "
                  "std"),
    SETTING_NAMED(NormalizeConfig, BOOL, "normalize_rewards", rewards, "false",
                  "divide rewards by the running std of the discounted return"),
    SETTING(BOOL, NormalizeConfig, raw_images, "false",
            "images of bytes are left out of algo.normalize_observations"),
    {0},
};

void replay_normalizer_init(ReplayNormalizer *normalizer, const AlgoContext *context,
                            const Batch *batch, NormalizeConfig config, float *weights) {
    *normalizer = (ReplayNormalizer){.batch = batch};
    normalizer->weights = weights;
    if (!config.observations && !config.rewards) return;
    rollout_init(&normalizer->rollout, context->replay, context->shape, context->arena);
    running_stats_init(&normalizer->stats, context, &normalizer->rollout,
                       (RunningStatsConfig){.observations = config.observations,
                                            .rewards = config.rewards,
                                            .raw_images = config.raw_images,
                                            .from_replay = true,
                                            .return_limit = config.return_limit});
}

void replay_normalizer_add_round(ReplayNormalizer *normalizer, int64_t round) {
    RunningStats *stats = &normalizer->stats;
    const Batch *batch = normalizer->batch;
    if (!stats->config.observations && !stats->config.rewards) return;
    rollout_load(&normalizer->rollout);
    running_stats_add_observations(stats, normalizer->weights, batch->obs, 2 * batch->config.size);
    running_stats_add_returns(stats, batch->config.gamma, round);
}

void normalize_batch(const ReplayNormalizer *normalizer) {
    const Batch *batch = normalizer->batch;
    normalize_observations(&normalizer->stats, normalizer->weights, batch->obs,
                           2 * batch->config.size);
    normalize_sampled_rewards(&normalizer->stats, batch->reward, batch->config.size);
}
