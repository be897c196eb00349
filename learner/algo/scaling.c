#include "learner/algo/scaling.h"

#include "learner/algo/scaling_kernels.h"

enum { ADOPTED_ROUNDS = 100 };
enum { RETURN_MEAN, RETURN_SCALE, RETURN_STATISTICS };

void scaling_init(Scaling *scaling, const Workbench *bench, const Minibatch *batch,
                  ScalingConfig config) {
    Arena *arena = bench->arena;
    size_t streams = (size_t)bench->replay->ring.streams;
    *scaling = (Scaling){.device = bench->device,
                         .batch = batch,
                         .config = config,
                         .size = spaces_observation_size(&bench->policy->spaces)};
    scaling->stream_sums = arena_take(arena, streams, STREAM_SUMS * sizeof(Sums));
    scaling->summary = ARENA_ARRAY(arena, AdvantageSummary, 1);
    if (config.observations) {
        scaling->observation_sums =
            arena_take(arena, scaling->size, OBSERVATION_PARTS * sizeof(Sums));
        state_add(bench->state, "normalizer.rounds", STATE_HOST, &scaling->observed_rounds,
                  sizeof scaling->observed_rounds);
    }
    if (!config.rewards) return;
    scaling->running_returns = ARENA_ARRAY(arena, float, streams);
    scaling->return_statistics = ARENA_ARRAY(arena, float, RETURN_STATISTICS);
    state_add(bench->state, "returns.running", STATE_DEVICE, scaling->running_returns,
              streams * sizeof(float));
    state_add(bench->state, "returns.statistics", STATE_DEVICE, scaling->return_statistics,
              RETURN_STATISTICS * sizeof(float));
}

void scaling_adopt(Scaling *scaling) { scaling->observed_rounds = ADOPTED_ROUNDS; }

static double newest_share(uint64_t earlier_rounds) { return 1 / ((double)earlier_rounds + 1); }

void scaling_observe(Scaling *scaling, float *mean, float *scale, int points, int chunk) {
    const Points *all = &scaling->batch->rollout->points;
    ObservationSum sum = {.sums = scaling->observation_sums,
                          .obs = scaling->batch->obs,
                          .mean = mean,
                          .total = all->before + all->streams,
                          .size = scaling->size};
    for (; sum.first < points; sum.first += chunk) {
        sum.rows = MIN(chunk, points - sum.first);
        minibatch_observe(scaling->batch, sum.first, sum.rows);
        observation_sum(scaling->device, OBSERVATION_PARTS, sum.size, sum);
    }
    statistics_blend(scaling->device, sum.size,
                     (StatisticsBlend){mean, scale, sum.sums, OBSERVATION_PARTS, sum.size,
                                       newest_share(scaling->observed_rounds++)});
}

void scale_rewards(const Scaling *scaling, float gamma, int64_t round) {
    Device *device = scaling->device;
    Points points = scaling->batch->rollout->points;
    RewardScale args = {.points = points, .scale = (float)scaling->config.reward_scale};
    if (scaling->config.rewards) {
        float *mean = &scaling->return_statistics[RETURN_MEAN];
        float *scale = &scaling->return_statistics[RETURN_SCALE];
        Sums *sums = scaling->stream_sums;
        return_sum(device, points.streams,
                   (ReturnSum){sums, scaling->running_returns, mean, points, gamma});
        statistics_blend(
            device, 1,
            (StatisticsBlend){mean, scale, sums, points.streams, 1, newest_share((uint64_t)round)});
        args.normalizing_scale = scale;
    }
    reward_scale(device, points.streams, args);
}

void summarize_advantages(const Scaling *scaling, const float *advantage, const float *target,
                          const float *value) {
    AdvantageSum args = {.summary = scaling->summary,
                         .sums = scaling->stream_sums,
                         .advantage = advantage,
                         .target = target,
                         .value = value,
                         .points = scaling->batch->rollout->points,
                         .normalize = scaling->config.advantages};
    advantage_sum(scaling->device, args.points.streams, args);
    advantage_summarize(scaling->device, 1, args);
}
