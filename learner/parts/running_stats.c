#include "learner/parts/running_stats.h"

#include "common/data/critic_state.h"
#include "common/policy/encoding.h"
#include "common/policy/normalizer.h"
#include "learner/parts/running_stats_kernels.h"
#include "learner/replay/batch.h"

#define STATE_NORMALIZER "critic.normalizer."

enum { WARM_START_ROUNDS = 100 };
enum { RETURN_MEAN, RETURN_SCALE, RETURN_STATISTICS };

static bool is_byte_image(const Field *field) {
    return field->type == FIELD_U8 && field_pixels(field) > 1;
}

static bool is_per_channel(const RunningStats *stats, const Field *field) {
    return stats->config.from_replay && is_byte_image(field);
}

static int field_size(const Field *field) { return field->history * field_frame_size(field); }

static void init_observations(RunningStats *stats, const AlgoContext *context) {
    const Spaces *spaces = &context->policy->spaces;
    int lines = 0;
    for (const Field *field = spaces->fields; field < spaces->fields + spaces->field_count; field++)
        if (is_per_channel(stats, field)) lines = MAX(lines, field_size(field) / field->shape[1]);
    if (lines > 0) stats->line_sums = ARENA_ARRAY(context->arena, Sums, lines);
    stats->observation_sums =
        arena_take(context->arena, stats->size, OBSERVATION_PARTS * sizeof(Sums));
    state_add(context->state, "normalizer.rounds", STATE_HOST, &stats->observed_rounds,
              sizeof stats->observed_rounds);
}

static void init_returns(RunningStats *stats, const AlgoContext *context) {
    Arena *arena = context->arena;
    size_t streams = (size_t)context->replay->ring.streams;
    stats->return_sums = ARENA_ARRAY(arena, Sums, streams);
    stats->running_returns = ARENA_ARRAY(arena, float, streams);
    stats->return_statistics = ARENA_ARRAY(arena, float, RETURN_STATISTICS);
    state_add(context->state, "returns.running", STATE_DEVICE, stats->running_returns,
              streams * sizeof(float));
    state_add(context->state, "returns.statistics", STATE_DEVICE, stats->return_statistics,
              RETURN_STATISTICS * sizeof(float));
    if (!stats->config.from_replay) return;
    stats->peak_returns = ARENA_ARRAY(arena, float, streams);
    stats->reward_factor = ARENA_ARRAY(arena, float, 1);
    state_add(context->state, "returns.peaks", STATE_DEVICE, stats->peak_returns,
              streams * sizeof(float));
}

void running_stats_init(RunningStats *stats, const AlgoContext *context, const Rollout *rollout,
                        RunningStatsConfig config) {
    *stats = (RunningStats){.device = context->device,
                            .rollout = rollout,
                            .config = config,
                            .inherited_rounds = context->shape->inherits ? WARM_START_ROUNDS : 0,
                            .layout = policy_layout(context->policy),
                            .size = spaces_observation_size(context->replay->spaces),
                            .state_size = critic_state_size(context->replay->spaces)};
    if (config.observations) init_observations(stats, context);
    if (config.rewards) init_returns(stats, context);
}

void running_stats_add_state_tensors(Tensors *tensors, int state_size) {
    Tensor vector = {.rank = 1, .shape = {state_size}, .role = TENSOR_STATISTIC};
    tensors_add(tensors, STATE_NORMALIZER "mean", vector);
    vector.init.constant = 1;
    tensors_add(tensors, STATE_NORMALIZER "scale", vector);
}

void running_stats_find_state(RunningStats *stats, const AlgoContext *context,
                              const Tensors *tensors) {
    if (!stats->state_size || !stats->config.observations) return;
    stats->state_mean = tensors_find(tensors, STATE_NORMALIZER "mean")->offset;
    stats->state_scale = tensors_find(tensors, STATE_NORMALIZER "scale")->offset;
    state_add(context->state, STATE_NORMALIZER "rounds", STATE_HOST, &stats->state_rounds,
              sizeof stats->state_rounds);
}

void running_stats_warm_start(RunningStats *stats) { stats->observed_rounds = WARM_START_ROUNDS; }

static double newest_weight(uint64_t earlier_rounds) { return 1 / ((double)earlier_rounds + 1); }

// `blend` begins at the field's first number.
static void blend_field(const RunningStats *stats, const Field *field, StatisticsBlend blend) {
    if (stats->config.raw_images && is_byte_image(field)) return;
    if (is_per_channel(stats, field)) {
        int height = field->shape[0], channels = field_size(field) / field_pixels(field);
        line_sum(stats->device, height, channels,
                 (LineSum){stats->line_sums, blend.sums, blend.size, field->shape[1], channels});
        blend.sums = stats->line_sums;
        blend.parts = height;
        blend.size = channels;
    }
    statistics_blend(stats->device, field_size(field), blend);
}

void running_stats_add_observations(RunningStats *stats, float *weights, float *scratch,
                                    int chunk) {
    if (!stats->config.observations) return;
    float *mean = weights + stats->layout.mean, *scale = weights + stats->layout.scale;
    int points = stats->rollout->length, seen = stats->size - stats->state_size;
    const Replay *replay = stats->rollout->replay;
    const Points *all = &stats->rollout->points;
    ObservationSum sum = {.sums = stats->observation_sums,
                          .obs = scratch,
                          .mean = mean,
                          .total = all->before + all->streams,
                          .size = stats->size};
    for (; sum.first < points; sum.first += chunk) {
        sum.rows = MIN(chunk, points - sum.first);
        batch_gather_observations(replay, scratch, all->refs + sum.first, sum.rows);
        observation_sum(stats->device, OBSERVATION_PARTS, seen, sum);
        if (!stats->state_size) continue;
        ObservationSum state = sum;
        state.sums += seen;
        state.obs += seen;
        state.mean = weights + stats->state_mean;
        observation_sum(stats->device, OBSERVATION_PARTS, stats->state_size, state);
    }
    if (stats->state_size)
        statistics_blend(stats->device, stats->state_size,
                         (StatisticsBlend){weights + stats->state_mean,
                                           weights + stats->state_scale, sum.sums + seen,
                                           OBSERVATION_PARTS, sum.size,
                                           newest_weight(stats->state_rounds++)});
    double weight = newest_weight(stats->observed_rounds++);
    for (int f = 0, at = 0; at < seen; f++) {
        const Field *field = &replay->spaces->fields[f];
        blend_field(stats, field,
                    (StatisticsBlend){mean + at, scale + at, sum.sums + at, OBSERVATION_PARTS,
                                      sum.size, weight});
        at += field_size(field);
    }
}

void running_stats_add_returns(const RunningStats *stats, float gamma, int64_t round) {
    if (!stats->config.rewards) return;
    Device *device = stats->device;
    Points points = stats->rollout->points;
    float *mean = &stats->return_statistics[RETURN_MEAN];
    float *scale = &stats->return_statistics[RETURN_SCALE];
    float *peaks = stats->peak_returns;
    Sums *sums = stats->return_sums;
    return_sum(device, points.streams,
               (ReturnSum){sums, stats->running_returns, peaks, mean, points, gamma});
    statistics_blend(device, 1,
                     (StatisticsBlend){mean, scale, sums, points.streams, 1,
                                       newest_weight((uint64_t)round + stats->inherited_rounds)});
    float limit = stats->config.return_limit > 0 ? stats->config.return_limit : REWARD_LIMIT;
    if (peaks)
        reward_factor(device, 1,
                      (RewardFactor){stats->reward_factor, scale, peaks, points.streams, limit});
}

void normalize_observations(const RunningStats *stats, const float *weights, float *obs, int rows) {
    if (!stats->config.observations) return;
    int seen = stats->size - stats->state_size;
    normalizer_apply_strided(stats->device, obs, weights + stats->layout.mean,
                             weights + stats->layout.scale, rows, seen, stats->size);
    if (stats->state_size)
        normalizer_apply_strided(stats->device, obs + seen, weights + stats->state_mean,
                                 weights + stats->state_scale, rows, stats->state_size,
                                 stats->size);
}

void normalize_rollout_rewards(const RunningStats *stats) {
    Points points = stats->rollout->points;
    RewardScale args = {.points = points, .scale = (float)stats->config.reward_scale};
    if (stats->config.rewards) args.normalizing_scale = &stats->return_statistics[RETURN_SCALE];
    reward_scale(stats->device, points.streams, args);
}

void normalize_sampled_rewards(const RunningStats *stats, float *rewards, int count) {
    if (!stats->config.rewards) return;
    reward_multiply(stats->device, count, (RewardMultiply){rewards, stats->reward_factor});
}
