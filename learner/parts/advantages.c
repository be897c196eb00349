#include "learner/parts/advantages.h"

#include "learner/parts/advantages_kernels.h"

static void evaluate(void *self) {
    const Advantages *advantages = self;
    ActorCritic *agent = advantages->agent;
    const Minibatch *batch = advantages->batch;
    const float *weights = agent->net.weights;
    for (int i = 0; i < minibatch_chunk_count(batch); i++) {
        RolloutChunk chunk = minibatch_gather_chunk(batch, i);
        normalize_observations(&agent->stats, weights, batch->obs, chunk.rows);
        if (!advantages->log_prob) chunk.input.only = 1U << CRITIC_OUTPUT;
        ModelOutput out = model_forward(&agent->pass, weights, chunk.input);
        minibatch_scatter(batch, &chunk, advantages->value, out.values[CRITIC_OUTPUT]);
        if (!advantages->log_prob) continue;
        minibatch_gather_actions(batch, &chunk);
        distribution_forward(&agent->pi, weights, out.values[ACTOR_OUTPUT], batch, chunk.rows);
        minibatch_scatter(batch, &chunk, advantages->log_prob, agent->pi.log_prob);
    }
}

void advantages_init(Advantages *advantages, ActorCritic *agent, const Minibatch *batch,
                     RolloutEvaluation wanted, Arena *arena) {
    int64_t points = rollout_capacity(batch->rollout);
    *advantages = (Advantages){.agent = agent, .batch = batch};
    advantages->value = ARENA_ARRAY(arena, float, points);
    if (wanted == EVALUATE_VALUES_AND_LOG_PROBS)
        advantages->log_prob = ARENA_ARRAY(arena, float, points);
    advantages->advantage = ARENA_ARRAY(arena, float, points);
    advantages->target = ARENA_ARRAY(arena, float, points);
    advantages->summary = ARENA_ARRAY(arena, AdvantageSummary, 1);
    advantages->sums =
        arena_take(arena, batch->rollout->points.streams, STREAM_SUMS * sizeof(Sums));
    for (int i = 0; i < ROLLOUT_LENGTHS; i++)
        advantages->graphs[i] = (DeviceGraph){.body = evaluate, .context = advantages};
}

void advantages_evaluate_rollout(Advantages *advantages) {
    const Rollout *rollout = advantages->batch->rollout;
    Device *device = rollout->replay->device;
    device->repeat(device, &advantages->graphs[rollout_length_index(rollout)]);
}

void advantages_summarize(const Advantages *advantages, bool normalize) {
    const Rollout *rollout = advantages->batch->rollout;
    AdvantageSum args = {.summary = advantages->summary,
                         .sums = advantages->sums,
                         .advantage = advantages->advantage,
                         .target = advantages->target,
                         .value = advantages->value,
                         .points = rollout->points,
                         .normalize = normalize};
    advantage_sum(rollout->replay->device, args.points.streams, args);
    advantage_summarize(rollout->replay->device, 1, args);
}
