// A simulated actor. It follows the rules of actor/worker_pool.c, and checks what the learner
// sends.
#include "tests/support/cluster_parts.h"

static const NodeSlot *slot_for(const Cluster *cluster, const ClusterNode *node,
                                const NodeJob *shard) {
    const ClusterScenario *scenario = &cluster->scenario;
    int64_t version = version_for_round(shard->round, scenario->lag);
    const NodeSlot *slot = &node->slots[slot_of_version(version, scenario->lag)];
    return shard->round < scenario->rounds && slot->filled && slot->version == version ? slot
                                                                                       : NULL;
}

static void remove_job(ClusterNode *node, NodeJob *job) {
    memmove(job, job + 1, (size_t)(node->jobs + --node->job_count - job) * sizeof *job);
}

static NodeJob *choose_job(const Cluster *cluster, ClusterNode *node) {
    NodeJob *shard = NULL, *evaluation = NULL;
    for (NodeJob *job = node->jobs; job < node->jobs + node->job_count; job++) {
        if (job->running) continue;
        if (job->released) return job;
        if (!job->is_shard)
            evaluation = evaluation ? evaluation : job;
        else if ((!shard || job->round < shard->round) && slot_for(cluster, node, job))
            shard = job;
    }
    return shard ? shard : evaluation;
}

// An evaluation plays one episode at a time, and gives way between them.
static void start_jobs(Cluster *cluster, ClusterNode *node) {
    const ClusterScenario *scenario = &cluster->scenario;
    for (NodeJob *job; node->busy < node->threads && (job = choose_job(cluster, node));) {
        if (job->released) {
            cluster_reply(cluster, node, (Message){.kind = MESSAGE_RELEASED, .job = job->id});
            remove_job(node, job);
            continue;
        }
        double spread = scenario->uneven ? 1 : 0.1;
        job->seconds = scenario->segment_seconds * node->slowness * (job->is_shard ? 1 : 0.5) *
                       (1 + spread * (rng_uniform(cluster_draw(cluster)) - 0.5));
        job->running = true;
        node->busy++;
        cluster_schedule(cluster,
                         (ClusterEvent){cluster->now + job->seconds, EVENT_JOB_DONE,
                                        (int)(node - cluster->nodes), job->id, node->life});
    }
}

static bool is_bad(const BadJobs *bad_jobs, const NodeJob *job) {
    if (bad_jobs->effect == BAD_JOB_NONE || job->round != bad_jobs->round) return false;
    if (job->is_shard) return bad_jobs->shards >> job->index & 1;
    return !bad_jobs->shards && job->index + job->played == bad_jobs->episode;
}

static void finish_segment(Cluster *cluster, ClusterNode *node, NodeJob *job) {
    const NodeSlot *slot = slot_for(cluster, node, job);
    EXPECT(cluster, slot); // no version is replaced while a round needs it
    uint64_t words[2];
    play_round(words, cluster->scenario.work, &job->opened, job->state, job->index, job->round,
               (ClusterVersion){slot->weights, slot->exploration});
    job->state = words[1];
    cluster_reply(cluster, node,
                  (Message){.kind = MESSAGE_SEGMENT,
                            .job = job->id,
                            .round = job->round++,
                            .seconds = job->seconds,
                            .payload = cluster_blob(cluster, words, sizeof words)});
}

static void finish_episode(Cluster *cluster, ClusterNode *node, NodeJob *job) {
    if (++job->played < job->count) return;
    uint64_t scores[MAX_EPISODES];
    play_episodes(scores, cluster->scenario.work, job->weights, job->index, job->count);
    cluster_reply(cluster, node,
                  (Message){.kind = MESSAGE_SCORES,
                            .job = job->id,
                            .seconds = job->count * job->seconds,
                            .payload = cluster_blob(cluster, scores, job->count * sizeof *scores)});
    remove_job(node, job);
}

void node_finish_job(Cluster *cluster, ClusterNode *node, uint64_t id) {
    NodeJob *job = node->jobs;
    while (job->id != id) job++;
    job->running = false;
    node->busy--;
    const BadJobs *bad_jobs = &cluster->scenario.bad_jobs;
    bool bad = is_bad(bad_jobs, job);
    cluster->ending.strikes += bad;
    if (bad && bad_jobs->effect == BAD_JOB_KILLS) {
        cluster_lose(cluster, node, true, 0.01);
        return;
    }
    if (bad || node->fails_once) {
        node->fails_once = false;
        cluster_reply(cluster, node,
                      (Message){.kind = MESSAGE_FAILED, .job = id, .text = "broken"});
        remove_job(node, job);
    } else {
        (job->is_shard ? finish_segment : finish_episode)(cluster, node, job);
    }
    start_jobs(cluster, node);
}

static void accept_weights(Cluster *cluster, ClusterNode *node, const Message *message) {
    NodeSlot slot = {.filled = message->payload != NULL,
                     .version = message->round,
                     .hash = message->hash,
                     .weights = first_word(message->payload)};
    memcpy(&slot.exploration, message->exploration, sizeof slot.exploration);
    for (const NodeSlot *held = node->slots; held < node->slots + MAX_SLOTS; held++) {
        if (!held->filled || held->hash != message->hash) continue;
        EXPECT(cluster, !message->payload); // unchanged weights are not sent again
        slot.filled = true;
        slot.weights = held->weights;
    }
    EXPECT(cluster,
           slot.filled && (int)message->index <= slot_of_evaluation(cluster->scenario.lag));
    node->slots[message->index] = slot;
    if (blob_size(message->payload) >= WIRE_RECEIPT_BYTES)
        cluster_reply(cluster, node, (Message){.kind = MESSAGE_RECEIPT});
}

static void accept_job(Cluster *cluster, ClusterNode *node, const Message *message) {
    const NodeSlot *evaluated = &node->slots[slot_of_evaluation(cluster->scenario.lag)];
    bool is_shard = message->kind == MESSAGE_LEASE;
    EXPECT(cluster, is_shard || (message->kind == MESSAGE_EVALUATE && evaluated->filled));
    EXPECT(cluster, node->job_count < cluster->scenario.shards + 2 * cluster->scenario.episodes);
    node->jobs[node->job_count++] =
        (NodeJob){.id = message->job,
                  .state = first_word(message->payload),
                  .weights = evaluated->weights,
                  .is_shard = is_shard,
                  .round = is_shard ? message->round : evaluated->version,
                  .index = (int)message->index,
                  .count = (int)message->count};
}

void node_receive(Cluster *cluster, ClusterNode *node, const Message *message) {
    if (message->kind == MESSAGE_WEIGHTS)
        accept_weights(cluster, node, message);
    else if (message->kind != MESSAGE_RELEASE)
        accept_job(cluster, node, message);
    else
        for (int i = 0; i < node->job_count; i++)
            node->jobs[i].released |= node->jobs[i].id == message->job;
    start_jobs(cluster, node);
}
