#include <float.h>
#include <stdlib.h>

#include "common/base/host.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/config/env_keywords.h"
#include "common/config/env_paths.h"
#include "common/policy/heads.h"
#include "common/policy/lineage.h"
#include "learner/address.h"
#include "learner/device_choice.h"
#include "learner/report/console.h"
#include "learner/run/inherit.h"
#include "learner/run/run.h"
#include "learner/settings/normalization.h"

static const double FIRST_REMINDER_SECONDS = 5;

static bool holds_one_python_copy(const Experiment *experiment) {
    return env_name_is_python(config_get(&experiment->env, "env.name")) &&
           experiment->shape.shards * experiment->shape.envs == 1 && experiment->eval.episodes == 0;
}

static bool listen_for_actors(Run *run, const RunOptions *options, Error *err) {
    const Experiment *experiment = run->experiment;
    if (experiment->caveat.size) console_warn("%s", experiment->caveat.data);
    Handshake handshake = {.envs = experiment->shape.envs,
                           .env_timeout = experiment->run.env_timeout};
    config_merge(&handshake.env, &experiment->env, "");
    config_merge(&handshake.env, &experiment->eval_env, "");
    if (holds_one_python_copy(experiment)) config_set(&handshake.env, ONE_COPY_KEY, "true", "");
    const bool *critic_state = experiment_field(experiment, CRITIC_STATE_KEY);
    if (critic_state && *critic_state) config_set(&handshake.env, CRITIC_STATE_KEY, "true", "");
    run->server =
        server_open(&(ServerSetup){.endpoint = options->endpoint,
                                   .actor_timeout = experiment->run.actor_timeout,
                                   .expected_actors = options->local_actors,
                                   .resumed = run->resume.found ? &run->resume.description : NULL,
                                   .allow_changed_env = options->allow_changed_env,
                                   .handshake = &handshake},
                    err);
    config_free(&handshake.env);
    if (run->server)
        address_announce(&options->endpoint, server_address(run->server), options->local_actors);
    return run->server != NULL;
}

// Takes the normalization setting from the run.init policy. An unreadable file is reported later,
// by warm_start.
static void follow_first_policy(Run *run) {
    const char *path = run->experiment->run.init;
    PolicyFile file;
    if (run->resume.found || !path[0] ||
        !policy_file_read(&file, policy_file_in(path).text, &(Error){0}))
        return;
    normalization_follow(run->experiment, file.spec.normalized);
    policy_file_free(&file);
}

static bool await_description(Run *run, Error *err) {
    double start = host_seconds(), remind_after = FIRST_REMINDER_SECONDS;
    while (!(server_await(run->server, SERVER_DESCRIPTION, 0.1) & SERVER_DESCRIPTION)) {
        if (!run_may_go_on(run, err)) return false;
        double waited = host_seconds() - start;
        if (waited < remind_after) continue;
        console_say("after %s, still waiting for an actor to %s", label_seconds(waited).text,
                    server_has_peers(run->server) ? "open the environment" : "connect");
        remind_after = 3 * waited;
    }
    run->description = server_description(run->server);
    follow_first_policy(run);
    return experiment_choose_opponent(run->experiment, run->description, err) &&
           normalization_provide(run->experiment, &run->description->needs, err) &&
           experiment_check_idle(run->experiment, &run->description->env, &run->description->spaces,
                                 err);
}

// The most that segments on their way can take: lag + 1 rounds, and one that is being trained on.
// It is measured again once the trainer knows the policy, whose hidden states travel too.
static bool measure_traffic(const Run *run, double *bytes, Error *err) {
    const RunShape *shape = &run->experiment->shape;
    int hidden_size = run->trainer ? policy_state_width(trainer_policy(run->trainer)) : 0;
    double segment = (double)segment_max_bytes(&run->description->spaces, shape->envs,
                                               shape->rollout, hidden_size, run_state_bytes(run));
    *bytes = segment * shape->shards * (shape->lag + 2);
    return segment <= (double)PAYLOAD_MAX_BYTES ||
           bad_input(err,
                     "a segment may take %s, and the limit is %s; lower run.envs or run.rollout",
                     label_bytes(segment).text, label_bytes((double)PAYLOAD_MAX_BYTES).text);
}

static bool open_device(Run *run, Error *err) {
    RunSettings *settings = &run->experiment->run;
    text_copy(settings->arithmetic, sizeof settings->arithmetic, run->resume.snapshot.arithmetic);
    settings->may_fall_back = true;
    run->device = device_open(settings, err);
    return run->device != NULL;
}

static bool has_only_options(const Arguments *arguments) {
    for (int i = 0; i < arguments->count; i++)
        if (!arguments->items[i].name) return false;
    return true;
}

static bool load_experiment(Run *run, const Arguments *arguments, Error *err) {
    Resume *resume = &run->resume;
    if (run->dir.locked && !resume_find(resume, &run->dir.folder, err)) return false;
    const char *named = options_get(arguments, "run-dir");
    if (!run_dir_check_no_experiment(&run->dir, err)) return false;
    if (!resume->found && named && has_only_options(arguments))
        return bad_input(
            err, "%.200s holds no run to resume; to start one, name a preset or an INI file",
            named);
    if (!resume->found)
        return (!run->dir.locked || run_dir_check_unused(&run->dir, err)) &&
               experiment_load(run->experiment, arguments, err);
    return experiment_resume(run->experiment, arguments, &resume->snapshot.settings,
                             versions_newest(&resume->snapshot.versions)->number,
                             folder_has(&run->dir.folder, RUN_DIVERGED), err);
}

static bool trace_lineage(Run *run, Error *err) {
    Config *env = &run->experiment->env;
    const RunSettings *settings = &run->experiment->run;
    if (!run->resume.found && settings->init_checkpoint[0])
        return inherit_lineage(env, settings, err);
    return run->resume.found
               ? lineage_resume(env, &run->resume.snapshot.settings, run->dir.path.text, err)
               : lineage_begin(env, settings->init, err);
}

static bool warm_start(Run *run, const char *path, Error *err) {
    PolicyFile file;
    if (!policy_file_read(&file, path, err)) return failure_in(err, "run.init");
    bool loaded = trainer_warm_start(run->trainer, &file.spec, file.weights, err);
    policy_file_free(&file);
    return loaded || bad_input(err, "run.init: %s does not fit this run: %s", path, err->text);
}

static bool begin_anew(Run *run, Error *err) {
    const char *policy = run->experiment->run.init;
    RoundResult first;
    if ((policy[0] && !warm_start(run, policy_file_in(policy).text, err)) ||
        !inherit(run->trainer, &run->experiment->run, err) ||
        !trainer_current(run->trainer, &first, err))
        return false;
    run_add_version(run, &first);
    run->saved_version = -1;
    return true;
}

static bool restore(Run *run, Error *err) {
    const RunShape *shape = &run->experiment->shape;
    if (!resume_restore(&run->resume, run->trainer, shape, err)) return false;
    const Snapshot *snapshot = &run->resume.snapshot;
    if (!opponent_pool_fits(&snapshot->pool, versions_newest(&snapshot->versions)->number,
                            run->experiment))
        return bad_input(err, "the checkpoint's pool of opponents does not fit this run");
    opponent_pool_copy(&run->pool, &snapshot->pool);
    for (int i = 0; i < snapshot->versions.count; i++)
        versions_add(&run->versions, &snapshot->versions.items[i], shape->lag);
    for (int i = 0; i < shape->shards; i++) run->states[i] = blob_share(snapshot->states[i]);
    run->best_policy = best_policy_copy(&snapshot->best_policy);
    run->saved_version = run_version(run)->number;
    if (server_env_changed(run->server)) { // its scores do not compare with the earlier ones
        run->best_policy.best_return = -DBL_MAX;
        run->resume.snapshot.run_stats.episodes_lost = true;
    }
    run->saved_at = host_seconds();
    return true;
}

static bool make_trainer(Run *run, Error *err) {
    Experiment *experiment = run->experiment;
    run->device_reason = device_choose(&run->device, experiment, &run->description->spaces);
    run->bytes_before_trainer = host_memory_resident();
    run->trainer = trainer_new(experiment->algorithm, experiment->algorithm_config,
                               &experiment->shape, &run->description->spaces, run->device, err);
    run->states = NEW_ARRAY(Blob *, experiment->shape.shards);
    run->deliveries = NEW_ARRAY(Delivery, TRAINER_QUEUE * experiment->shape.shards);
    run->segments = NEW_ARRAY(Segment, TRAINER_QUEUE * experiment->shape.shards);
    if (!run->trainer || !run_check_precision(run, err)) return false;
    experiment_settle(experiment, trainer_plan(run->trainer));
    return run->resume.found ? restore(run, err) : begin_anew(run, err);
}

// A new run saves before it writes anything else, so whenever it is killed, it can be resumed.
static bool open_checkpoint_store(Run *run, Error *err) {
    Resume *resume = &run->resume;
    KeptCheckpoint resumed;
    if (!run_dir_create(&run->dir, run->experiment->name, err) ||
        (!resume->found && !checkpoint_store_open(&resume->store, &run->dir.folder, err)) ||
        !resume_commit(resume, &resumed, err))
        return false;
    run->saver = saver_new(&resume->store, trainer_replay(run->trainer), &resumed);
    run_start_save(run);
    return saver_finish(run->saver, err);
}

static bool write_settings(const Run *run, Error *err) {
    Config resolved = {0};
    Buffer text = {0};
    experiment_resolve(&resolved, run->experiment, &run->description->env);
    config_print(&text, &resolved);
    Blob *description = description_encode(run->description);
    bool written = folder_write(&run->dir.folder, "description.json", description->data,
                                description->size, err) &&
                   folder_write(&run->dir.folder, "config.ini", text.data, text.size, err);
    blob_release(&description);
    buffer_free(&text);
    config_free(&resolved);
    return written;
}

static bool open_files(Run *run, Error *err) {
    const Experiment *experiment = run->experiment;
    const PolicySpec *policy = trainer_policy(run->trainer);
    const Config *env = &run->description->env;
    run->latest_file =
        policy_writer_at(&run->dir.folder, "policy.safetensors", policy, env, &experiment->shape);
    run->best_file =
        policy_writer_at(&run->dir.folder, "best.safetensors", policy, env, &experiment->shape);
    run->latest_file.provenance = run->best_file.provenance = run->description->provenance;
    run->written_version = policy_writer_find_version(&run->latest_file);
    run->report =
        report_open(&(ReportSetup){.resumed = &run->resume.snapshot.run_stats,
                                   .directory = &run->dir.folder,
                                   .experiment = experiment,
                                   .spaces = &run->description->spaces,
                                   .head = policy->head,
                                   .multiply_adds = trainer_plan(run->trainer)->multiply_adds,
                                   .unrepeatable = run->description->unrepeatable,
                                   .episodes_overlap = lineage_is_recorded(env),
                                   .device = run->device},
                    err);
    return run->report && write_settings(run, err);
}

static void start_rounds(Run *run) {
    const Experiment *experiment = run->experiment;
    RunPlan plan = {.seed = experiment->shape.seed,
                    .shards = experiment->shape.shards,
                    .rollout = experiment->shape.rollout,
                    .lag = experiment->shape.lag,
                    .end_round = experiment->rounds,
                    .eval_envs = (int)experiment->eval.envs,
                    .eval_max_steps = experiment_eval_max_steps(experiment),
                    .policy = *trainer_policy(run->trainer),
                    .eval_samples = experiment->eval.sample,
                    .eval_opponent = experiment->eval_opponent};
    if (experiment->selfplay.pool > 0) {
        plan.pool_share = (float)experiment->selfplay.share;
        plan.pool_epsilon = (float)experiment->selfplay.epsilon;
    }
    plan.eval_exploration =
        head_sampling(plan.policy.head, experiment->eval.epsilon, experiment->eval.noise);
    RoundsSetup setup = {.shape = experiment->shape,
                         .first_round = run_version(run)->number,
                         .states = run->states,
                         .end_round = experiment->rounds,
                         .episodes = (int)experiment->eval.episodes};
    Versions sent = {.count = run->versions.count};
    for (int i = 0; i < sent.count; i++)
        sent.items[i] = opponent_pool_attach(&run->pool, &run->versions.items[i], experiment);
    server_start(run->server, &plan, setup, sent.items, sent.count);
    versions_free(&sent);
}

bool run_start(Run *run, const RunOptions *options, const Arguments *arguments, Error *err) {
    double traffic_bytes;
    if (!run_open_control(run, options->control, err) ||
        !run_dir_reserve(&run->dir, options->directory, err) ||
        !load_experiment(run, arguments, err) || !trace_lineage(run, err) ||
        !open_device(run, err) || !run_open_page(run, options, err) ||
        !listen_for_actors(run, options, err) || !await_description(run, err) ||
        !measure_traffic(run, &traffic_bytes, err) || !make_trainer(run, err) ||
        !measure_traffic(run, &traffic_bytes, err))
        return false;
    run_keep_data_private(run);
    if (!open_checkpoint_store(run, err)) return false;
    run_record_trust(run, options);
    if (!open_files(run, err)) return false;
    run_introduce(run, options, arguments, traffic_bytes);
    if (!run_begin_policy_snapshots(run, err)) return false;
    snapshot_free(&run->resume.snapshot);
    start_rounds(run);
    run_begin_page(run);
    return true;
}

void run_close(Run *run) {
    run_close_page(run);
    report_close(run->report);
    saver_free(run->saver);
    trainer_free(run->trainer);
    if (run->device) run->device->close(run->device);
    server_close(run->server, run->finished);
    for (int i = 0; run->deliveries && i < TRAINER_QUEUE * run->experiment->shape.shards; i++)
        blob_release(&run->deliveries[i].bytes);
    free(run->deliveries);
    free(run->segments);
    for (int i = 0; run->states && i < run->experiment->shape.shards; i++)
        blob_release(&run->states[i]);
    free(run->states);
    versions_free(&run->versions);
    opponent_pool_free(&run->pool);
    best_policy_free(&run->best_policy);
    resume_free(&run->resume);
    buffer_free(&run->resume_options);
    run_dir_close(&run->dir);
    experiment_free(run->experiment);
}
