#include "actor/jobs.h"

#include <stdlib.h>

#include "actor/env/python/python.h"
#include "actor/eval_task.h"
#include "actor/rollout/opponent.h"
#include "common/base/host.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/data/segment.h"

static Task *open_task(const Handshake *handshake, const AllowedEnvs *allowed, Error *err) {
    const char *name = config_get(&handshake->env, "env.name");
    const char *permitted = env_permit(name ? name : "", &handshake->env, allowed, err);
    const RondoEnv *env = permitted ? env_load(permitted, &handshake->env, allowed, err) : NULL;
    Task *task = env ? task_open_with_data(env, &handshake->env, &handshake->data, err) : NULL;
    if (task) return task;
    if (!permitted) err->status = DESCRIBE_NOT_ALLOWED;
    // In Python, what is wrong may always be something that only this machine lacks.
    else if (env_name_is_python(permitted) || (!env && env_name_is_plugin(permitted)))
        err->status = DESCRIBE_NOT_LOADED;
    return NULL;
}

static bool add_eval_task(Description *description, Agreement *agreement, const Task *training,
                          WatchdogCounter *watchdog_counter, Error *err) {
    const Handshake *handshake = &agreement->handshake;
    Task *task;
    atomic_fetch_add(watchdog_counter, 1);
    bool opened = eval_task_open(&task, training, handshake, agreement->allowed, err);
    atomic_fetch_add(watchdog_counter, 1);
    if (task && !eval_task_describe(description, task, handshake, watchdog_counter, err)) {
        task_close(task);
        return false;
    }
    agreement->eval_task = task;
    return opened;
}

static bool check_width(const Task *task, int envs, Error *err) {
    int width = python_traits(task).vector_width;
    return !width || width == envs ||
           bad_input(err,
                     "%s makes a vector of %d environments, and run.envs is %d; set run.envs=%d, "
                     "or let Rondo give the function num_envs",
                     task->env->name, width, envs, width);
}

bool job_describe(Message *reply, Agreement *agreement, WorkerState *worker_state, Error *err) {
    const Handshake *handshake = &agreement->handshake;
    atomic_fetch_add(&worker_state->watchdog_counter, 1); // opening can hang like any other call
    Task *task = open_task(handshake, agreement->allowed, err);
    atomic_fetch_add(&worker_state->watchdog_counter, 1);
    if (!task) return false;

    PythonTraits python = python_traits(task);
    Description description = {.env = task->resolved,
                               .needs = python.needs,
                               .provenance = python.provenance,
                               .serial = python.serial,
                               .endless = python.endless,
                               .rondo = RONDO_VERSION,
                               .state_bytes = env_runner_state_bytes(task, handshake->envs),
                               .costly_load = task->spec.flags & RONDO_COSTLY_LOAD,
                               .unrepeatable = task->spec.flags & RONDO_UNREPEATABLE};
    if (task->pixels) { // they replace its observations
        description.needs.observations[0] = '\0';
        description.needs.small_bytes = false;
    }
    task_spaces(task, &description.spaces);
    if (task->spec.notes) text_copy(description.notes, sizeof description.notes, task->spec.notes);
    for (int i = 0; i < DATA_SETTINGS; i++)
        description.data_hashes[i] = data_files_hash(&handshake->data, i);
    if (!check_width(task, handshake->envs, err) ||
        !task_fingerprint(task, &description.fingerprint, &worker_state->watchdog_counter, err) ||
        !task_is_zero_sum(task, &description.zero_sum, &worker_state->watchdog_counter, err) ||
        !add_eval_task(&description, agreement, task, &worker_state->watchdog_counter, err)) {
        task_close(task);
        return false;
    }
    agreement->task = task;
    *reply = (Message){.kind = MESSAGE_DESCRIBED, .payload = description_encode(&description)};
    return true;
}

static bool prepare(Acting *acting, const ActorJob *job, const RunPlan *plan,
                    WorkerState *worker_state, Error *err) {
    if (!worker_state->policy)
        worker_state->policy = policy_new(&plan->policy, worker_state->isa, err);
    const Exploration *exploration = plan->eval_samples ? &plan->eval_exploration : NULL;
    if (job->kind == JOB_SHARD) exploration = &job->weights.exploration;
    *acting =
        (Acting){.behavior = {worker_state->policy, blob_data(job->weights.values), exploration},
                 .watchdog_counter = &worker_state->watchdog_counter,
                 .stopping = worker_state->stopping};
    if (job->kind == JOB_EVALUATION) {
        acting->opponent.kind = plan->eval_opponent;
    } else if (plan->pool_share > 0) {
        acting->opponent = (Opponent){OPPONENT_POLICY, acting->behavior, plan->pool_epsilon};
        acting->opponent.behavior.weights += blob_size(job->weights.values) / sizeof(float) / 2;
    }
    return worker_state->policy != NULL;
}

bool job_act(Message *reply, ActorJob *job, const Agreement *agreement, WorkerState *worker_state,
             Error *err) {
    const RunPlan *plan = &agreement->plan;
    Acting acting;
    if (!prepare(&acting, job, plan, worker_state, err)) return false;
    if (!job->shard) {
        ShardSetup setup = {plan->seed,
                            job->index,
                            agreement->handshake.envs,
                            plan->rollout,
                            policy_state_width(&plan->policy),
                            plan->pool_share};
        job->shard = shard_open(agreement->task, &setup, blob_data(job->state),
                                blob_size(job->state), &worker_state->watchdog_counter, err);
        blob_release(&job->state);
        if (!job->shard) return false;
    }
    double start = host_seconds();
    worker_state->segment.size = 0;
    if (!shard_act(job->shard, &worker_state->segment, job->round, &acting, err)) return false;
    *reply =
        (Message){.kind = MESSAGE_SEGMENT,
                  .job = job->id,
                  .round = job->round,
                  .payload = blob_copy(worker_state->segment.data, worker_state->segment.size)};
    if (agreement->compress) message_compress(reply);
    reply->seconds = host_seconds() - start;
    return true;
}

bool job_evaluate(Message *reply, ActorJob *job, const Agreement *agreement,
                  WorkerState *worker_state, const atomic_uint *news, unsigned seen, Error *err) {
    const RunPlan *plan = &agreement->plan;
    Acting acting;
    if (!prepare(&acting, job, plan, worker_state, err)) return false;
    if (!job->evaluator) {
        EvaluatorSetup setup = {.seed = plan->seed,
                                .purpose = RONDO_VALIDATION,
                                .opponent = plan->eval_opponent,
                                .first = job->index,
                                .count = job->episodes,
                                .width = plan->eval_envs,
                                .max_steps = plan->eval_max_steps,
                                .state_width = policy_state_width(&plan->policy)};
        const Task *task = agreement->eval_task ? agreement->eval_task : agreement->task;
        job->evaluator = evaluator_open(task, &setup, &worker_state->watchdog_counter, err);
        if (!job->evaluator) return false;
    }
    double start = host_seconds();
    while (!evaluator_finished(job->evaluator) &&
           atomic_load_explicit(news, memory_order_relaxed) == seen)
        if (!evaluator_advance(job->evaluator, &acting, err)) return false;
    job->seconds += host_seconds() - start;
    if (!evaluator_finished(job->evaluator)) return true;
    size_t floats =
        (size_t)job->episodes * (size_t)evaluation_width(&plan->policy.spaces, plan->eval_opponent);
    *reply =
        (Message){.kind = MESSAGE_SCORES,
                  .seconds = job->seconds,
                  .job = job->id,
                  .payload = blob_copy(evaluator_results(job->evaluator), floats * sizeof(float))};
    return true;
}

void job_free(ActorJob *job) {
    if (job->shard) shard_close(job->shard);
    if (job->evaluator) evaluator_close(job->evaluator);
    blob_release(&job->state);
    blob_release(&job->weights.values);
    free(job);
}

void worker_state_free(WorkerState *worker_state) {
    if (worker_state->policy) policy_free(worker_state->policy);
    buffer_free(&worker_state->segment);
}
