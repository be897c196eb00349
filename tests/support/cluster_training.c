#include "tests/support/cluster_training.h"

#include <stdlib.h>

#include "actor/env/registry.h"
#include "actor/jobs.h"
#include "common/base/memory.h"
#include "common/compute/cpu/cpu.h"
#include "learner/run/run.h"
#include "tests/support/testing.h"

enum { SERIAL = 1, EVAL_STEPS = 12 };

typedef struct {
    uint64_t word;
    Blob *bytes;
} KeptBytes;

typedef struct {
    Experiment experiment;
    Spaces spaces;
    Buffer kept; // of KeptBytes

    Agreement agreement;
    WorkerState worker;
    ActorJob *leases; // all that were opened

    Run run; // its device, trainer, versions and pool
    RunStats run_stats;
    Buffer state_file, chunk_file; // the checkpoint, or empty
} ClusterTraining;

// Takes the bytes.
static uint64_t keep(ClusterTraining *training, Blob *bytes) {
    KeptBytes kept = {blob_hash(bytes), bytes};
    buffer_add(&training->kept, &kept, sizeof kept);
    return kept.word;
}

static Blob *bytes_of(const ClusterTraining *training, uint64_t word) {
    const KeptBytes *kept = (const void *)training->kept.data;
    for (size_t i = training->kept.size / sizeof *kept; i-- > 0;)
        if (kept[i].word == word) return kept[i].bytes;
    CHECK(word == 0);
    return NULL;
}

static Segment segment_of(const ClusterTraining *training, const Blob *bytes) {
    const RunShape *shape = &training->experiment.shape;
    Segment segment;
    Error err;
    assert_ok(segment_parse(&segment, bytes->data, bytes->size, &training->spaces, shape->envs,
                            shape->rollout, policy_state_width(&training->agreement.plan.policy),
                            &err),
              err);
    return segment;
}

// The actors --------------------------------------------------------------------------------------

static void act(void *context, uint64_t out[2], void **opened, uint64_t state, int shard,
                int64_t round, ClusterVersion version) {
    ClusterTraining *training = context;
    ActorJob *job = *opened;
    if (!job) {
        *opened = job = NEW(ActorJob);
        *job = (ActorJob){.next = training->leases,
                          .kind = JOB_SHARD,
                          .index = shard,
                          .state = blob_share(bytes_of(training, state))};
        training->leases = job;
    }
    job->round = round;
    job->weights = (Weights){.values = blob_share(bytes_of(training, version.weights)),
                             .exploration = version.exploration};
    Message reply;
    Error err;
    assert_ok(job_act(&reply, job, &training->agreement, &training->worker, &err), err);
    blob_release(&job->weights.values);
    Segment segment = segment_of(training, reply.payload);
    out[0] = keep(training, reply.payload);
    out[1] = keep(training, blob_copy(segment.state, segment.header.state_bytes));
}

static void evaluate(void *context, uint64_t *scores, uint64_t weights, int first, int count) {
    static const atomic_uint no_news;
    ClusterTraining *training = context;
    ActorJob *job = NEW(ActorJob);
    *job = (ActorJob){.kind = JOB_EVALUATION,
                      .index = first,
                      .episodes = count,
                      .weights.values = blob_share(bytes_of(training, weights))};
    Message reply;
    Error err;
    assert_ok(job_evaluate(&reply, job, &training->agreement, &training->worker, &no_news, 0, &err),
              err);
    size_t row = reply.payload->size / (size_t)count;
    for (int i = 0; i < count; i++)
        scores[i] = blob_hash(&(Blob){.data = reply.payload->data + i * row, .size = row});
    blob_release(&reply.payload);
    job_free(job);
}

// The learner -------------------------------------------------------------------------------------

static ClusterVersion as_sent(ClusterTraining *training, const Version *version) {
    Version sent = opponent_pool_attach(&training->run.pool, version, &training->experiment);
    return (ClusterVersion){keep(training, sent.weights), sent.exploration};
}

static ClusterVersion train(void *context, const uint64_t *words) {
    ClusterTraining *training = context;
    const RunShape *shape = &training->experiment.shape;
    Segment segments[CLUSTER_MAX_SHARDS];
    for (int i = 0; i < shape->shards; i++)
        segments[i] = segment_of(training, bytes_of(training, words[i]));
    RoundResult result;
    Error err;
    trainer_queue(training->run.trainer, segments);
    assert_ok(trainer_collect(training->run.trainer, &result, &err), err);
    if (result.version == training->experiment.rounds) assert_true(result.updates > 0);
    run_add_version(&training->run, &result);
    Interval round = run_stats_note_round(&training->run_stats, &result, segments, shape,
                                          episode_width(&training->spaces));
    interval_add(&training->run_stats.run, &round);
    return as_sent(training, run_version(&training->run));
}

static void save(void *context, const uint64_t *states) {
    ClusterTraining *training = context;
    const Run *run = &training->run;
    const RunShape *shape = &training->experiment.shape;
    const Replay *replay = trainer_replay(run->trainer);
    Snapshot snapshot = {
        .policy = trainer_policy(run->trainer),
        .shards = shape->shards,
        .states = NEW_ARRAY(Blob *, shape->shards),
        .run_stats = training->run_stats,
        .deltas = replay_deltas_plan(&(ReplayDeltas){0}, replay, SERIAL, REPLAY_CHUNK_BYTES)};
    config_merge(&snapshot.settings, &training->experiment.env, "");
    opponent_pool_copy(&snapshot.pool, &run->pool);
    state_save(trainer_state(run->trainer), &snapshot.trainer);
    for (int i = 0; i < run->versions.count; i++)
        versions_add(&snapshot.versions, &run->versions.items[i], shape->lag);
    for (int i = 0; i < shape->shards; i++)
        snapshot.states[i] = blob_share(bytes_of(training, states[i]));
    buffer_free(&training->state_file);
    buffer_free(&training->chunk_file);
    if (snapshot.deltas.items[0].chunks)
        chunk_copy(&training->chunk_file, snapshot.deltas.items, 0, replay);
    snapshot_encode(&training->state_file, &snapshot);
    snapshot_free(&snapshot);
}

static void restore(ClusterTraining *training, uint64_t *states) {
    Run *run = &training->run;
    const RunShape *shape = &training->experiment.shape;
    const Buffer *file = &training->state_file, *chunk = &training->chunk_file;
    const Folder *folder = test_folder(scratch_path("").text);
    Resume resume = {.store = {*folder, .count = 1}, .found = true};
    Snapshot *snapshot = &resume.snapshot;
    Error err;
    assert_ok(folder_make(folder, CHECKPOINT_FOLDER, &err) &&
                  (!chunk->size || folder_write(folder, chunk_name(SERIAL, 0).text, chunk->data,
                                                chunk->size, &err)) &&
                  snapshot_decode(snapshot, file->data, file->size, &err) == ENVELOPE_INTACT &&
                  resume_restore(&resume, run->trainer, shape, &err),
              err);
    opponent_pool_copy(&run->pool, &snapshot->pool);
    for (int i = 0; i < snapshot->versions.count; i++)
        versions_add(&run->versions, &snapshot->versions.items[i], shape->lag);
    assert_true(opponent_pool_fits(&run->pool, run_version(run)->number, run->experiment));
    for (int i = 0; i < shape->shards; i++)
        states[i] = keep(training, blob_share(snapshot->states[i]));
    training->run_stats = snapshot->run_stats;
    resume_free(&resume);
}

static void stop_learner(ClusterTraining *training) {
    trainer_free(training->run.trainer);
    training->run.trainer = NULL;
    versions_free(&training->run.versions);
    opponent_pool_free(&training->run.pool);
    training->run_stats = (RunStats){0};
}

static void start(void *context, uint64_t *states, ClusterVersion *versions) {
    ClusterTraining *training = context;
    const Experiment *experiment = &training->experiment;
    Run *run = &training->run;
    Error err;
    stop_learner(training);
    run->trainer = trainer_new(experiment->algorithm, experiment->algorithm_config,
                               &experiment->shape, &training->spaces, run->device, &err);
    assert_ok(run->trainer, err);
    training->agreement.plan.policy = *trainer_policy(run->trainer);
    if (training->state_file.size) {
        restore(training, states);
    } else {
        RoundResult first;
        assert_ok(trainer_current(run->trainer, &first, &err), err);
        run_add_version(run, &first);
    }
    for (int i = 0; i < run->versions.count; i++)
        versions[run->versions.items[i].number] = as_sent(training, &run->versions.items[i]);
}

// Opening and closing -----------------------------------------------------------------------------

static void agree(Agreement *agreement, const Experiment *experiment) {
    Error err;
    const RondoEnv *env = env_find(config_get(&experiment->env, "env.name"), &err);
    assert_ok(env && (agreement->task = task_open(env, &experiment->env, NULL, 0, &err)), err);
    agreement->handshake.envs = experiment->shape.envs;
    RunPlan *plan = &agreement->plan;
    plan->seed = experiment->shape.seed;
    plan->rollout = experiment->shape.rollout;
    plan->eval_envs = 2;
    plan->eval_max_steps = EVAL_STEPS;
    if (experiment->selfplay.pool == 0) return;
    plan->eval_opponent = OPPONENT_RANDOM;
    plan->pool_share = (float)experiment->selfplay.share;
    plan->pool_epsilon = (float)experiment->selfplay.epsilon;
}

ClusterWork cluster_training_open(ClusterScenario *scenario, const char *settings) {
    ClusterTraining *training = NEW(ClusterTraining);
    Experiment *experiment = training->run.experiment = &training->experiment;
    Path file = scratch_path("cluster.ini");
    Error err;
    assert_ok(
        file_write(file.text, settings, strlen(settings), &err) &&
            experiment_load(experiment, &(Arguments){{{.value = file.text}}, .count = 1}, &err) &&
            (training->run.device = cpu_open(cpu_best_isa(), 1, &err)),
        err);
    agree(&training->agreement, experiment);
    task_spaces(training->agreement.task, &training->spaces);
    training->worker.isa = cpu_best_isa();
    scenario->shards = experiment->shape.shards;
    scenario->lag = experiment->shape.lag;
    scenario->rounds = (int)experiment->rounds;
    return (ClusterWork){training, act, evaluate, train, save, start};
}

void cluster_training_clear(const ClusterWork *work) {
    ClusterTraining *training = work->context;
    for (ActorJob *job; (job = training->leases); job_free(job)) training->leases = job->next;
    KeptBytes *kept = (void *)training->kept.data;
    for (size_t i = 0; i < training->kept.size / sizeof *kept; i++) blob_release(&kept[i].bytes);
    buffer_free(&training->kept);
    buffer_free(&training->state_file);
    buffer_free(&training->chunk_file);
    stop_learner(training);
}

void cluster_training_close(const ClusterWork *work) {
    ClusterTraining *training = work->context;
    cluster_training_clear(work);
    worker_state_free(&training->worker);
    task_close(training->agreement.task);
    training->run.device->close(training->run.device);
    experiment_free(&training->experiment);
    free(training);
}
