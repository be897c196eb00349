#include <string.h>

#include "learner/rounds/rounds_state.h"

_Static_assert(sizeof(Exploration) <= sizeof((Message){0}.exploration), "it travels in the header");

static Message weights_message(const Version *version, int slot) {
    Message message = {.kind = MESSAGE_WEIGHTS,
                       .index = (uint32_t)slot,
                       .round = version->number,
                       .hash = version->hash,
                       .payload = version->weights};
    memcpy(message.exploration, &version->exploration, sizeof version->exploration);
    return message;
}

static Message job_message(const Rounds *rounds, const ScheduledJob *job) {
    if (job_is_shard(rounds, job))
        return (Message){.kind = MESSAGE_LEASE,
                         .job = job->id,
                         .index = (uint32_t)(job - rounds->jobs),
                         .count = job->probation > 0,
                         .round = job->round,
                         .payload = job->state};
    return (Message){.kind = MESSAGE_EVALUATE,
                     .job = job->id,
                     .index = (uint32_t)job->first,
                     .count = (uint32_t)job->count};
}

static void fill_slot(Rounds *rounds, int index, int slot, const Version *version, double now) {
    ActorState *actor = &rounds->actors[index];
    if (actor->slots[slot].filled && actor->slots[slot].version == version->number) return;
    Message message = weights_message(version, slot);
    for (int other = 0; other < MAX_SLOTS; other++)
        if (actor->slots[other].filled && actor->slots[other].hash == version->hash)
            message.payload = NULL;
    actor->slots[slot] = (WeightSlot){true, version->number, version->hash};

    if (blob_size(message.payload) >= WIRE_RECEIPT_BYTES) {
        if (rounds->link.receipts_due++ == 0) rounds->link.since = now;
        actor->receipts_due++;
    }
    rounds->setup.send(rounds->setup.context, index, &message);
}

void grant_version(Rounds *rounds, int64_t version, int actor, double now) {
    int lag = rounds->setup.shape.lag, slot = slot_of_version(version, lag);
    if (version <= version_for_round(rounds->setup.end_round - 1, lag))
        fill_slot(rounds, actor, slot, &rounds->versions[slot], now);
}

void grant_job(Rounds *rounds, ScheduledJob *job, int actor, double now) {
    int lag = rounds->setup.shape.lag;
    if (job_is_shard(rounds, job)) {
        for (int64_t v = version_for_round(job->round, lag); v <= rounds->version; v++)
            grant_version(rounds, v, actor, now);
        rounds->actors[actor].shards++;
    } else {
        const Version *version = &rounds->evaluations[part_evaluation(rounds, job)].version;
        fill_slot(rounds, actor, slot_of_evaluation(lag), version, now);
        rounds->actors[actor].parts++;
    }
    job->holder = actor;
    job->id = ++rounds->grants << JOB_INDEX_BITS | (uint64_t)(job - rounds->jobs);
    Message message = job_message(rounds, job);
    rounds->setup.send(rounds->setup.context, actor, &message);
}

void revoke_job(Rounds *rounds, ScheduledJob *job) {
    ActorState *holder = &rounds->actors[job->holder];
    *(job_is_shard(rounds, job) ? &holder->shards : &holder->parts) -= 1;
    job->holder = NOBODY;
    job->releasing = false;
    rounds->has_free_jobs = true;
}

void rounds_poisoned_job(const Rounds *rounds, MessageQueue *out) {
    const ScheduledJob *job = rounds->poisoned;
    int lag = rounds->setup.shape.lag;
    int slot = slot_of_version(version_for_round(job->round, lag), lag);
    Message weights =
        job_is_shard(rounds, job)
            ? weights_message(&rounds->versions[slot], slot)
            : weights_message(&rounds->evaluations[part_evaluation(rounds, job)].version,
                              slot_of_evaluation(lag));
    Message grant = job_message(rounds, job);
    if (job_is_shard(rounds, job)) grant.count = 1; // that round alone
    message_queue_push(out, &weights);
    message_queue_push(out, &grant);
}
