#include "learner/algo/ppo/early_stop.h"

#include "learner/algo/ppo/early_stop_kernels.h"

void early_stop_init(EarlyStop *stop, const Advantages *advantages, double target_kl,
                     Arena *arena) {
    const Minibatch *batch = advantages->batch;
    *stop = (EarlyStop){.advantages = advantages, .max_kl = (float)(1.5 * target_kl)};
    stop->first_log_prob = ARENA_ARRAY(arena, float, rollout_capacity(batch->rollout));
    stop->terms = ARENA_ARRAY(arena, float, batch->epoch.rows);
    stop->kl = ARENA_ARRAY(arena, float, 1);
    stop->stopped = ARENA_ARRAY(arena, bool, 1);
    stop->skipped = ARENA_ARRAY(arena, float, 1);
    advantages->agent->net.optimizer.adam.skip = stop->stopped;
}

void early_stop_begin_round(const EarlyStop *stop) {
    const Advantages *advantages = stop->advantages;
    Device *device = advantages->agent->net.device;
    device->copy(device, stop->first_log_prob, advantages->log_prob,
                 (size_t)rollout_capacity(advantages->batch->rollout) * sizeof(float));
    early_stop_decide(device, 1,
                      (EarlyStopDecide){.stopped = stop->stopped, .skipped = stop->skipped});
}

void early_stop_check(const EarlyStop *stop, const float *log_prob) {
    const Minibatch *batch = stop->advantages->batch;
    Device *device = stop->advantages->agent->net.device;
    int rows = batch->epoch.rows;
    early_stop_kl(device, rows,
                  (EarlyStopKl){.terms = stop->terms,
                                .log_prob = log_prob,
                                .weight = batch->weight,
                                .point = batch->point,
                                .first_log_prob = stop->first_log_prob});
    device->sum_rows(device, stop->kl, stop->terms, rows, 1);
    early_stop_decide(device, 1,
                      (EarlyStopDecide){stop->stopped, stop->skipped, stop->kl, stop->max_kl});
}
