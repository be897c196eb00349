#include "actor/jobs.h"

#include <stdlib.h>

#include "common/base/host.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/policy/segment.h"

static Task *open_task(const Briefing *briefing, const AllowedEnvs *allowed, Error *err) {
    const char *name = config_get(&briefing->env, "env.name");
    const char *permitted = env_permit(name ? name : "", &briefing->env, allowed, err);
    const RondoEnv *env = permitted ? env_load(permitted, &briefing->env, allowed, err) : NULL;
    Task *task = env ? task_open_with_data(env, &briefing->env, &briefing->data, err) : NULL;
    if (task) return task;
    if (!permitted) err->status = DESCRIBE_NOT_ALLOWED;
    // In Python, what is wrong may always be something that only this machine lacks.
    else if (env_name_is_python(permitted) || (!env && env_name_is_plugin(permitted)))
        err->status = DESCRIBE_NOT_LOADED;
    return NULL;
}

bool job_describe(Message *reply, Agreement *agreement, Tools *tools, Error *err) {
    const Briefing *briefing = &agreement->briefing;
    atomic_fetch_add(&tools->pulse, 1); // opening can hang like any other call
    Task *task = open_task(briefing, agreement->allowed, err);
    atomic_fetch_add(&tools->pulse, 1);
    if (!task) return false;

    Description description = {.env = task->resolved,
                               .rondo = RONDO_VERSION,
                               .state_bytes = shard_state_bytes(task, briefing->envs),
                               .costly_load = task->spec.flags & RONDO_COSTLY_LOAD,
                               .unrepeatable = task->spec.flags & RONDO_UNREPEATABLE};
    task_spaces(task, &description.spaces);
    if (task->spec.notes) text_copy(description.notes, sizeof description.notes, task->spec.notes);
    for (int i = 0; i < DATA_SETTINGS; i++)
        description.data_hashes[i] = data_files_hash(&briefing->data, i);
    if (!task_fingerprint(task, &description.fingerprint, &tools->pulse, err)) {
        task_close(task);
        return false;
    }
    agreement->task = task;
    *reply = (Message){.kind = MESSAGE_DESCRIBED, .payload = description_encode(&description)};
    return true;
}

static bool prepare(Acting *acting, const ActorJob *job, const RunPlan *plan, Tools *tools,
                    Error *err) {
    if (!tools->policy) tools->policy = policy_new(&plan->policy, tools->isa, err);
    *acting = (Acting){.policy = tools->policy,
                       .weights = blob_data(job->weights.values),
                       .exploration = job->kind == JOB_SHARD ? &job->weights.exploration : NULL,
                       .pulse = &tools->pulse};
    return tools->policy != NULL;
}

bool job_act(Message *reply, ActorJob *job, const Agreement *agreement, Tools *tools, Error *err) {
    const RunPlan *plan = &agreement->plan;
    Acting acting;
    if (!prepare(&acting, job, plan, tools, err)) return false;
    if (!job->shard) {
        ShardSetup setup = {plan->seed, job->index, agreement->briefing.envs, plan->rollout};
        job->shard = shard_open(agreement->task, &setup, blob_data(job->state),
                                blob_size(job->state), &tools->pulse, err);
        blob_release(&job->state);
        if (!job->shard) return false;
    }
    double start = host_seconds();
    tools->segment.size = 0;
    if (!shard_act(job->shard, &tools->segment, job->round, &acting, err)) return false;
    *reply = (Message){.kind = MESSAGE_SEGMENT,
                       .job = job->id,
                       .round = job->round,
                       .payload = blob_copy(tools->segment.data, tools->segment.size)};
    if (agreement->compress) message_compress(reply);
    reply->seconds = host_seconds() - start;
    return true;
}

bool job_evaluate(Message *reply, ActorJob *job, const Agreement *agreement, Tools *tools,
                  const atomic_uint *news, unsigned seen, Error *err) {
    const RunPlan *plan = &agreement->plan;
    Acting acting;
    if (!prepare(&acting, job, plan, tools, err)) return false;
    if (!job->trial) {
        TrialSetup setup = {.seed = plan->seed,
                            .purpose = RONDO_VALIDATION,
                            .first = job->index,
                            .count = job->episodes,
                            .width = plan->eval_envs,
                            .max_steps = plan->eval_max_steps};
        job->trial = trial_open(agreement->task, &setup, &tools->pulse, err);
        if (!job->trial) return false;
    }
    double start = host_seconds();
    while (!trial_finished(job->trial) && atomic_load_explicit(news, memory_order_relaxed) == seen)
        if (!trial_advance(job->trial, &acting, err)) return false;
    job->seconds += host_seconds() - start;
    if (!trial_finished(job->trial)) return true;
    size_t floats = (size_t)job->episodes * (size_t)episode_width(&plan->policy.spaces);
    *reply = (Message){.kind = MESSAGE_SCORES,
                       .seconds = job->seconds,
                       .job = job->id,
                       .payload = blob_copy(trial_results(job->trial), floats * sizeof(float))};
    return true;
}

void job_free(ActorJob *job) {
    if (job->shard) shard_close(job->shard);
    if (job->trial) trial_close(job->trial);
    blob_release(&job->state);
    blob_release(&job->weights.values);
    free(job);
}

void tools_free(Tools *tools) {
    if (tools->policy) policy_free(tools->policy);
    buffer_free(&tools->segment);
}
