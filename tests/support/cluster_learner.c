// A simulated learner, and the serial run that it must agree with.
#include "common/base/text.h"
#include "tests/support/cluster_parts.h"

enum { WARM_UP_ROUNDS = 2, CHECKPOINT_EVERY = 3 };

static void note_segment(SimulatedState *state, int shard, const uint64_t words[2]) {
    state->segment_digest = rng_split(state->segment_digest, words[0]);
    state->segments[shard] = words[0];
    state->states[shard] = words[1];
}

static void note_version(SimulatedState *state, const ClusterWork *work) {
    ClusterVersion *next = &state->versions[++state->version];
    if (work)
        *next = work->train(work->context, state->segments);
    else
        *next = (ClusterVersion){state->version > WARM_UP_ROUNDS ? state->segment_digest : 0,
                                 {.epsilon = (float)state->version}};
    state->segment_digest = rng_split(state->segment_digest, next->weights);
}

uint64_t cluster_serial_result(const ClusterScenario *scenario) {
    const ClusterWork *work = scenario->work;
    SimulatedState state = {0};
    void *opened[CLUSTER_MAX_SHARDS] = {0};
    if (work) work->start(work->context, state.states, state.versions);
    for (int round = 0; round < scenario->rounds; round++) {
        int version = MAX(0, round - scenario->lag);
        for (int shard = 0; shard < scenario->shards; shard++) {
            uint64_t words[2];
            play_round(words, work, &opened[shard], state.states[shard], shard, round,
                       state.versions[version]);
            note_segment(&state, shard, words);
        }
        note_version(&state, work);
        if (!scenario->evaluate_every || state.version % scenario->evaluate_every) continue;
        uint64_t scores[MAX_EPISODES];
        play_episodes(scores, work, state.versions[state.version].weights, 0, scenario->episodes);
        for (int i = 0; i < scenario->episodes; i++)
            state.score_digest = rng_split(state.score_digest, scores[i]);
    }
    return state.segment_digest ^ state.score_digest;
}

// The weights claim their full size, which the link counts. Nobody reads past their first word.
static Version version_of(Cluster *cluster, int64_t number) {
    ClusterVersion version = cluster->state.versions[number];
    Blob *blob = cluster_blob(cluster, &version.weights, sizeof version.weights);
    blob->size = cluster->scenario.weight_bytes;
    return (Version){number, blob, rng_split(version.weights, 0), version.exploration};
}

static void publish(Cluster *cluster, int64_t number, double seconds) {
    Version version = version_of(cluster, number);
    rounds_publish(cluster->rounds, &version, seconds, cluster->now);
    blob_release(&version.weights);
}

void cluster_learner_start(Cluster *cluster) {
    const ClusterScenario *scenario = &cluster->scenario;
    const ClusterWork *work = scenario->work;
    SimulatedState *state = &cluster->state;
    *state = cluster->checkpoint;
    if (work) work->start(work->context, state->states, state->versions);
    Blob *states[CLUSTER_MAX_SHARDS];
    for (int i = 0; i < scenario->shards; i++)
        states[i] = cluster_blob(cluster, &state->states[i], sizeof(uint64_t));
    rounds_free(cluster->rounds);
    cluster->rounds =
        rounds_new(&(RoundsSetup){.shape = {.shards = scenario->shards, .lag = scenario->lag},
                                  .first_round = state->version,
                                  .end_round = scenario->rounds,
                                  .states = state->version > 0 ? states : NULL,
                                  .episodes = scenario->episodes,
                                  .episode_bytes = sizeof(uint64_t),
                                  .costly_load = scenario->costly_load,
                                  .nonce = (uint32_t)cluster_draw(cluster),
                                  .send = cluster_send,
                                  .context = cluster});
    for (int i = 0; i < scenario->shards; i++) blob_release(&states[i]);
    cluster->asked = state->scored;
    cluster->training = false;
    for (int64_t v = version_for_round(state->version, scenario->lag); v <= state->version; v++)
        publish(cluster, v, 0);
}

void cluster_learner_receive(Cluster *cluster, int actor, const Message *message) {
    Segment segment = {.header.state_bytes = sizeof(uint64_t)};
    if (message->kind == MESSAGE_SEGMENT) segment.state = message->payload->data + sizeof(uint64_t);
    Error err;
    if (!rounds_receive(cluster->rounds, actor, message, &segment, cluster->now, &err))
        fail_msg("seed %d: %s", (int)cluster->scenario.seed, err.text);
}

static double learn_seconds(const Cluster *cluster) {
    return cluster->scenario.learn_seconds * (cluster->state.version < WARM_UP_ROUNDS ? 0.01 : 1);
}

void cluster_learner_publish(Cluster *cluster) {
    double seconds = learn_seconds(cluster);
    const ClusterWork *work = cluster->scenario.work;
    note_version(&cluster->state, work);
    publish(cluster, cluster->state.version, seconds);
    cluster->training = false;
    if (cluster->state.version % CHECKPOINT_EVERY) return;
    cluster->checkpoint = cluster->state;
    if (work) work->save(work->context, cluster->state.states);
}

// Returns whether every evaluation that is due has been given out.
static bool evaluate(Cluster *cluster) {
    SimulatedState *state = &cluster->state;
    int every = cluster->scenario.evaluate_every;
    for (Blob *scores; (scores = rounds_take_scores(cluster->rounds)); blob_release(&scores)) {
        for (int i = 0; i < cluster->scenario.episodes; i++)
            state->score_digest = rng_split(state->score_digest, ((uint64_t *)scores->data)[i]);
        state->scored += every;
    }
    while (every && cluster->asked + every <= state->version) {
        if ((cluster->asked - state->scored) / every == MAX_PENDING_EVALUATIONS) return false;
        Version version = version_of(cluster, cluster->asked += every);
        rounds_evaluate(cluster->rounds, &version);
        blob_release(&version.weights);
    }
    return true;
}

static void train(Cluster *cluster) {
    Delivery deliveries[CLUSTER_MAX_SHARDS];
    if (!rounds_take(cluster->rounds, deliveries)) return;
    for (int shard = 0; shard < cluster->scenario.shards; shard++) {
        note_segment(&cluster->state, shard, blob_data(deliveries[shard].bytes));
        blob_release(&deliveries[shard].bytes);
    }
    cluster->training = true;
    cluster_schedule(cluster, (ClusterEvent){.time = cluster->now + learn_seconds(cluster),
                                             .kind = EVENT_TRAINED,
                                             .epoch = cluster->ending.restarts});
}

bool cluster_learner_advance(Cluster *cluster) {
    const SimulatedState *state = &cluster->state;
    bool caught_up = evaluate(cluster);
    if (caught_up && !cluster->training) train(cluster);
    rounds_dispatch(cluster->rounds, cluster->now);
    const char *poison = rounds_poison(cluster->rounds);
    if (poison) text_copy(cluster->ending.poison, sizeof cluster->ending.poison, poison);
    cluster->ending.result = state->segment_digest ^ state->score_digest;
    return !poison && !(caught_up && state->version == cluster->scenario.rounds &&
                        state->scored == cluster->asked);
}
