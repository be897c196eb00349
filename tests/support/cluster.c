#include <stdlib.h>

#include "common/base/memory.h"
#include "common/wire/channel.h"
#include "tests/support/cluster_parts.h"

static const double LATENCY = 2e-4, TICK = 0.1, TIME_OUT = 3, HANG_SECONDS = 3000;

enum { MAX_EVENTS = 1 << 14 };

// Time --------------------------------------------------------------------------------------------

void cluster_schedule(Cluster *cluster, ClusterEvent event) {
    EXPECT(cluster, cluster->event_count < MAX_EVENTS);
    int at = cluster->event_count++;
    for (; at > 0 && cluster->events[(at - 1) / 2].time > event.time; at = (at - 1) / 2)
        cluster->events[at] = cluster->events[(at - 1) / 2];
    cluster->events[at] = event;
}

static ClusterEvent next_event(Cluster *cluster) {
    ClusterEvent *heap = cluster->events, first = heap[0], last = heap[--cluster->event_count];
    int at = 0;
    for (int child; (child = 2 * at + 1) < cluster->event_count; at = child) {
        child += child + 1 < cluster->event_count && heap[child + 1].time < heap[child].time;
        if (last.time <= heap[child].time) break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

static void schedule_for(Cluster *cluster, const ClusterNode *node, EventKind kind, double time) {
    int epoch = kind >= EVENT_TO_LEARNER ? node->connection : node->life;
    cluster_schedule(cluster, (ClusterEvent){time, kind, (int)(node - cluster->nodes), 0, epoch});
}

static double uniform(Cluster *cluster) { return rng_uniform(cluster_draw(cluster)); }

// The link ----------------------------------------------------------------------------------------

Blob *cluster_blob(Cluster *cluster, const void *data, size_t bytes) {
    Blob *blob = blob_copy(data, bytes);
    blob->whole = blob_share(cluster->live_blobs);
    return blob;
}

// The most jobs that can be out, each with a message for every round in flight, a grant and an end.
static int queue_limit(const ClusterScenario *scenario) {
    return (scenario->shards + 2 * scenario->episodes + 1) * (scenario->lag + 4);
}

// Takes the payload.
static void launch(Cluster *cluster, ClusterNode *node, Pipe *pipe, Message *message) {
    message_queue_push(&pipe->flying, message);
    blob_release(&message->payload);
    int stale = pipe == &node->up ? node->stale : 0; // a slow pipe may outlast several restarts
    EXPECT(cluster, pipe->flying.count - stale <= queue_limit(&cluster->scenario));
    pipe->last_arrival = fmax(pipe->last_arrival, cluster->now + LATENCY);
    schedule_for(cluster, node, pipe == &node->up ? EVENT_TO_LEARNER : EVENT_TO_ACTOR,
                 pipe->last_arrival);
}

void cluster_reply(Cluster *cluster, ClusterNode *node, Message message) {
    launch(cluster, node, &node->up, &message);
}

// Downloads take turns on the link, a chunk at a time. Small messages slip in between.
static void transmit(Cluster *cluster, ClusterNode *node) {
    while (node->unsent.count > 0) {
        size_t left = blob_size(node->unsent.items[node->unsent.first].payload) - node->sent_bytes;
        if (left > PACKET_HEADER_BYTES) {
            size_t chunk = MIN(left, PACKET_CHUNK_BYTES);
            node->sent_bytes += chunk;
            cluster->link_free = fmax(cluster->link_free, cluster->now) +
                                 (double)chunk / cluster->scenario.bytes_per_second;
            schedule_for(cluster, node, EVENT_CHUNK_SENT, cluster->link_free);
            return;
        }
        Message message;
        message_queue_pop(&node->unsent, &message);
        node->sent_bytes = 0;
        launch(cluster, node, &node->down, &message);
    }
}

void cluster_send(void *context, int actor, const Message *message) {
    Cluster *cluster = context;
    ClusterNode *node = &cluster->nodes[actor];
    EXPECT(cluster, node->joined);
    if (!node->alive) return;
    message_queue_push(&node->unsent, message);
    EXPECT(cluster, node->unsent.count <= queue_limit(&cluster->scenario));
    if (node->unsent.count == 1) transmit(cluster, node);
}

static void deliver(Cluster *cluster, ClusterNode *node, Pipe *pipe) {
    Message message;
    EXPECT(cluster, message_queue_pop(&pipe->flying, &message));
    bool stale = pipe == &node->up && node->stale > 0;
    node->stale -= stale;
    if (pipe == &node->down)
        node_receive(cluster, node, &message);
    else if (!stale || message.kind != MESSAGE_RECEIPT)
        cluster_learner_receive(cluster, (int)(node - cluster->nodes), &message);
    blob_release(&message.payload);
}

// Faults ------------------------------------------------------------------------------------------

static void forget_work(ClusterNode *node) {
    node->life++;
    node->busy = node->job_count = 0;
    node->sent_bytes = 0;
    memset(node->slots, 0, sizeof node->slots);
    message_queue_free(&node->unsent);
    message_queue_free(&node->down.flying);
}

static void join(Cluster *cluster) {
    const ClusterScenario *scenario = &cluster->scenario;
    ClusterNode *node = cluster->nodes;
    while (node->joined) EXPECT(cluster, ++node < cluster->nodes + MAX_NODES);
    if (!node->jobs) node->jobs = NEW_ARRAY(NodeJob, scenario->shards + 2 * scenario->episodes);
    node->joined = node->alive = true;
    node->threads =
        scenario->uneven ? 1 + (int)(uniform(cluster) * scenario->threads) : scenario->threads;
    node->slowness = scenario->uneven ? 0.5 + 2 * uniform(cluster) : 1;
    rounds_join(cluster->rounds, (int)(node - cluster->nodes), node->threads);
}

// What it has sent may still arrive, until the learner notices. Another actor takes its place.
void cluster_lose(Cluster *cluster, ClusterNode *node, bool died, double seconds_to_notice) {
    forget_work(node);
    node->alive = false;
    node->died = died;
    schedule_for(cluster, node, EVENT_LOSS_NOTICED, cluster->now + seconds_to_notice);
    cluster_schedule(cluster,
                     (ClusterEvent){.time = cluster->now + uniform(cluster), .kind = EVENT_JOIN});
}

static void notice_loss(Cluster *cluster, ClusterNode *node) {
    rounds_leave(cluster->rounds, (int)(node - cluster->nodes), node->died, cluster->now);
    message_queue_free(&node->up.flying);
    node->connection++;
    node->stale = 0;
    node->joined = false;
}

// The new learner hears what was on its way to the old one, which is worse than a real restart.
static void restart_learner(Cluster *cluster) {
    cluster->ending.restarts++;
    cluster_learner_start(cluster);
    for (int i = 0; i < MAX_NODES; i++) {
        ClusterNode *node = &cluster->nodes[i];
        if (!node->joined) continue;
        forget_work(node);
        node->stale = node->up.flying.count;
        rounds_join(cluster->rounds, i, node->threads);
    }
}

// Deaths and failures stay below what would rightly stop the run.
static void strike(Cluster *cluster) {
    enum { DISCONNECT, CRASH, HANG, FAIL, DELAY_DOWN, DELAY_UP, SLOW, JOIN, RESTART, KINDS };
    int first = (int)rng_below(cluster_draw(cluster), cluster->scenario.actors + 1);
    ClusterNode *node = NULL;
    for (int i = 0; i < MAX_NODES && !node; i++)
        if (cluster->nodes[(first + i) % MAX_NODES].alive)
            node = &cluster->nodes[(first + i) % MAX_NODES];
    int kind = node ? (int)rng_below(cluster_draw(cluster), KINDS) : JOIN;
    if (kind == DISCONNECT) cluster_lose(cluster, node, false, 0.5 * uniform(cluster));
    if ((kind == CRASH || kind == HANG) && ++cluster->deaths < POISON_DEATHS)
        cluster_lose(cluster, node, true, kind == HANG ? TIME_OUT : 0.01 * uniform(cluster));
    if (kind == FAIL && ++cluster->failures < POISON_FAILURES) node->fails_once = true;
    if (kind == DELAY_DOWN || kind == DELAY_UP) {
        Pipe *pipe = kind == DELAY_UP ? &node->up : &node->down;
        pipe->last_arrival = fmax(pipe->last_arrival, cluster->now + 2 * uniform(cluster));
    }
    if (kind == SLOW) node->slowness = 1 + 30 * uniform(cluster);
    if (kind == JOIN) join(cluster);
    if (kind == RESTART) restart_learner(cluster);
}

// The run -----------------------------------------------------------------------------------------

static void handle(Cluster *cluster, const ClusterEvent *event) {
    ClusterNode *node = &cluster->nodes[event->node];
    EventKind kind = event->kind;
    int epoch = kind >= EVENT_TO_LEARNER   ? node->connection
                : kind >= EVENT_CHUNK_SENT ? node->life
                : kind == EVENT_TRAINED    ? cluster->ending.restarts
                                           : 0;
    if (event->epoch != epoch) return;
    switch (kind) {
    case EVENT_TICK: cluster_schedule(cluster, (ClusterEvent){.time = cluster->now + TICK}); break;
    case EVENT_FAULT: strike(cluster); break;
    case EVENT_JOIN: join(cluster); break;
    case EVENT_TRAINED: cluster_learner_publish(cluster); break;
    case EVENT_CHUNK_SENT: transmit(cluster, node); break;
    case EVENT_TO_ACTOR: deliver(cluster, node, &node->down); break;
    case EVENT_JOB_DONE: node_finish_job(cluster, node, event->job); break;
    case EVENT_TO_LEARNER: deliver(cluster, node, &node->up); break;
    case EVENT_LOSS_NOTICED: notice_loss(cluster, node); break;
    }
}

static void schedule_start(Cluster *cluster) {
    const ClusterScenario *scenario = &cluster->scenario;
    double acting = scenario->segment_seconds * scenario->shards / scenario->threads;
    double span = scenario->rounds * (scenario->learn_seconds + acting);
    cluster_schedule(cluster, (ClusterEvent){.kind = EVENT_TICK});
    for (int i = 0; i < scenario->actors; i++)
        cluster_schedule(cluster,
                         (ClusterEvent){.time = 0.01 * uniform(cluster), .kind = EVENT_JOIN});
    for (int i = 0; i < scenario->faults; i++)
        cluster_schedule(cluster,
                         (ClusterEvent){.time = span * uniform(cluster), .kind = EVENT_FAULT});
}

static void free_cluster(Cluster *cluster) {
    rounds_free(cluster->rounds);
    for (ClusterNode *node = cluster->nodes; node < cluster->nodes + MAX_NODES; node++) {
        forget_work(node);
        message_queue_free(&node->up.flying);
        free(node->jobs);
    }
    EXPECT(cluster, cluster->live_blobs->owners == 1); // nothing leaked
    blob_release(&cluster->live_blobs);
    free(cluster->events);
    free(cluster);
}

int cluster_pick(uint64_t seed, int choice, int count) {
    return (int)rng_below(rng_split(rng_mix(seed), 1000000 + choice), count);
}

ClusterScenario cluster_random_scenario(uint64_t seed) {
    int every = cluster_pick(seed, 0, 5);
    return (ClusterScenario){.seed = seed,
                             .shards = 1 + cluster_pick(seed, 1, 12),
                             .lag = cluster_pick(seed, 2, 4),
                             .rounds = 8 + cluster_pick(seed, 3, 24),
                             .evaluate_every = every,
                             .episodes = every ? 1 + cluster_pick(seed, 4, 9) : 0,
                             .costly_load = cluster_pick(seed, 5, 8) == 0,
                             .actors = 1 + cluster_pick(seed, 6, 5),
                             .threads = 1 + cluster_pick(seed, 7, 4),
                             .uneven = true,
                             .segment_seconds = 0.01 * (1 + cluster_pick(seed, 8, 10)),
                             .learn_seconds = 0.002 * (1 + cluster_pick(seed, 9, 50)),
                             .weight_bytes = cluster_pick(seed, 10, 2) ? 8 : 300000,
                             .bytes_per_second = 12.5e6};
}

ClusterResult cluster_run(const ClusterScenario *scenario) {
    Cluster *cluster = NEW(Cluster);
    cluster->scenario = *scenario;
    cluster->events = memory_resize(NULL, MAX_EVENTS * sizeof(ClusterEvent));
    cluster->live_blobs = blob_copy("", 0);
    cluster_learner_start(cluster);
    schedule_start(cluster);
    while (cluster_learner_advance(cluster)) {
        ClusterEvent event = next_event(cluster);
        cluster->now = event.time;
        EXPECT(cluster, cluster->now < HANG_SECONDS);
        handle(cluster, &event);
        // What was meant for each earlier start of the learner may still be on its way.
        EXPECT(cluster, cluster->live_blobs->owners <=
                            (1 + cluster->ending.restarts) * queue_limit(scenario));
    }
    ClusterResult ending = cluster->ending;
    ending.seconds = cluster->now;
    ending.holders = rounds_status(cluster->rounds).holders;
    free_cluster(cluster);
    return ending;
}
