#include <stdlib.h>

#include "common/base/host.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "learner/address.h"
#include "learner/device_choice.h"
#include "learner/report/console.h"
#include "learner/run.h"

static bool listen_for_actors(Run *run, const RunOptions *options, Error *err) {
    const Experiment *experiment = run->experiment;
    if (experiment->caveat.size) console_say("%s", experiment->caveat.data);
    Briefing briefing = {.env = experiment->env,
                         .envs = experiment->shape.envs,
                         .env_timeout = experiment->run.env_timeout};
    run->hub = hub_open(&(HubSetup){.endpoint = options->endpoint,
                                    .actor_timeout = experiment->run.actor_timeout,
                                    .expected_actors = options->local_actors,
                                    .resumed = run->resume.found ? &run->resume.description : NULL,
                                    .briefing = &briefing},
                        err);
    if (run->hub)
        address_announce(&options->endpoint, hub_address(run->hub), options->local_actors);
    return run->hub != NULL;
}

static bool await_description(Run *run, Error *err) {
    while (!(hub_await(run->hub, HUB_DESCRIPTION, 0.1) & HUB_DESCRIPTION))
        if (!run_may_go_on(run, err)) return false;
    run->description = hub_description(run->hub);
    return true;
}

// The most that segments on their way can take: lag + 1 rounds, and one that is being trained on.
static bool measure_traffic(const Run *run, double *bytes, Error *err) {
    const RunShape *shape = &run->experiment->shape;
    double segment = (double)segment_max_bytes(&run->description->spaces, shape->envs,
                                               shape->rollout, run->description->state_bytes);
    *bytes = segment * shape->shards * (shape->lag + 2);
    return segment <= (double)PAYLOAD_MAX_BYTES ||
           bad_input(err,
                     "a segment may take %s, and the limit is %s; lower run.envs or run.rollout",
                     label_bytes(segment).text, label_bytes((double)PAYLOAD_MAX_BYTES).text);
}

static bool open_device(Run *run, Error *err) {
    run->device = device_open(&run->experiment->run, err);
    return run->device != NULL;
}

static bool has_only_options(const Arguments *arguments) {
    for (int i = 0; i < arguments->count; i++)
        if (!arguments->items[i].name) return false;
    return true;
}

static bool load_experiment(Run *run, const Arguments *arguments, Error *err) {
    Resume *resume = &run->resume;
    if (run->dir.locked && !resume_find(resume, run->dir.path.text, err)) return false;
    const char *named = options_get(arguments, "run-dir");
    if (!resume->found && named && has_only_options(arguments))
        return bad_input(
            err, "%.200s holds no run to resume; to start one, name a preset or an INI file",
            named);
    if (!resume->found)
        return (!run->dir.locked || run_dir_check_unused(&run->dir, err)) &&
               experiment_load(run->experiment, arguments, err);
    return experiment_resume(run->experiment, arguments, &resume->snapshot.settings,
                             versions_newest(&resume->snapshot.versions)->number, err);
}

static bool adopt_policy(Run *run, const char *path, Error *err) {
    PolicyFile file;
    Path best = path_join(path, "best.safetensors"), latest = path_join(path, "policy.safetensors");
    if (directory_exists(path)) path = file_exists(best.text) ? best.text : latest.text;
    if (!policy_file_read(&file, path, err)) return failure_in(err, "run.init");
    bool adopted = trainer_adopt(run->trainer, &file.spec, file.weights, err);
    policy_file_free(&file);
    return adopted || bad_input(err, "run.init: %s does not fit this run: %s", path, err->text);
}

static bool begin_anew(Run *run, Error *err) {
    const char *policy = run->experiment->run.init;
    RoundResult first;
    if ((policy[0] && !adopt_policy(run, policy, err)) ||
        !trainer_current(run->trainer, &first, err))
        return false;
    run_adopt(run, &first);
    run->saved_version = -1;
    return true;
}

static bool restore(Run *run, Error *err) {
    const RunShape *shape = &run->experiment->shape;
    if (!resume_restore(&run->resume, run->trainer, shape, err)) return false;
    const Snapshot *snapshot = &run->resume.snapshot;
    for (int i = 0; i < snapshot->versions.count; i++)
        versions_add(&run->versions, &snapshot->versions.items[i], shape->lag);
    for (int i = 0; i < shape->shards; i++) run->states[i] = blob_share(snapshot->states[i]);
    run->contest = contest_copy(&snapshot->contest);
    run->saved_version = run_version(run)->number;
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
    if (!run->trainer) return false;
    experiment_settle(experiment, trainer_plan(run->trainer));
    return run->resume.found ? restore(run, err) : begin_anew(run, err);
}

// A new run saves before it writes anything else, so whenever it is killed, it can be resumed.
static bool open_vault(Run *run, Error *err) {
    Resume *resume = &run->resume;
    Kept resumed;
    if (!run_dir_create(&run->dir, run->experiment->name, err) ||
        (!resume->found && !vault_open(&resume->vault, run->dir.path.text, err)) ||
        !resume_commit(resume, &resumed, err))
        return false;
    run->saver =
        saver_new(&resume->vault, run->dir.path.text, trainer_replay(run->trainer), &resumed);
    run_start_save(run);
    return saver_finish(run->saver, err);
}

static bool write_settings(const Run *run, Error *err) {
    Config resolved = {0};
    Buffer text = {0};
    experiment_resolve(&resolved, run->experiment, &run->description->env);
    config_print(&text, &resolved);
    Blob *description = description_encode(run->description);
    bool written =
        file_write(run_dir_file(&run->dir, "description.json").text, description->data,
                   description->size, err) &&
        file_write(run_dir_file(&run->dir, "config.ini").text, text.data, text.size, err);
    blob_release(&description);
    buffer_free(&text);
    config_free(&resolved);
    return written;
}

static bool open_files(Run *run, Error *err) {
    const Experiment *experiment = run->experiment;
    if (!write_settings(run, err)) return false;
    const PolicySpec *policy = trainer_policy(run->trainer);
    const Config *env = &run->description->env;
    run->latest_file =
        shelf_at(run_dir_file(&run->dir, "policy.safetensors"), policy, env, &experiment->shape);
    run->best_file =
        shelf_at(run_dir_file(&run->dir, "best.safetensors"), policy, env, &experiment->shape);
    run->shelved_version = shelf_find_version(&run->latest_file);
    run->report =
        report_open(&(ReportSetup){.resumed = &run->resume.snapshot.ledger,
                                   .directory = run->dir.path.text,
                                   .experiment = experiment,
                                   .spaces = &run->description->spaces,
                                   .head = policy->head,
                                   .multiply_adds = trainer_plan(run->trainer)->multiply_adds,
                                   .unrepeatable = run->description->unrepeatable,
                                   .device = run->device},
                    err);
    return run->report != NULL;
}

static void start_rounds(Run *run) {
    const Experiment *experiment = run->experiment;
    RunPlan plan = {.seed = experiment->shape.seed,
                    .shards = experiment->shape.shards,
                    .rollout = experiment->shape.rollout,
                    .lag = experiment->shape.lag,
                    .end_round = experiment->rounds,
                    .eval_envs = (int)experiment->eval.envs,
                    .eval_max_steps = experiment->eval.max_steps,
                    .policy = *trainer_policy(run->trainer)};
    RoundsSetup setup = {.shape = experiment->shape,
                         .first_round = run_version(run)->number,
                         .states = run->states,
                         .end_round = experiment->rounds,
                         .episodes = (int)experiment->eval.episodes};
    hub_start(run->hub, &plan, setup, run->versions.items, run->versions.count);
}

bool run_start(Run *run, const RunOptions *options, const Arguments *arguments, Error *err) {
    double traffic_bytes;
    if (!run_dir_reserve(&run->dir, options->directory, err) ||
        !load_experiment(run, arguments, err) || !open_device(run, err) ||
        !run_open_page(run, options->page, err) || !listen_for_actors(run, options, err) ||
        !await_description(run, err) || !measure_traffic(run, &traffic_bytes, err) ||
        !make_trainer(run, err) || !open_vault(run, err) || !open_files(run, err))
        return false;
    run_introduce(run, options, arguments, traffic_bytes);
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
    hub_close(run->hub, run->finished);
    for (int i = 0; run->deliveries && i < TRAINER_QUEUE * run->experiment->shape.shards; i++)
        blob_release(&run->deliveries[i].bytes);
    free(run->deliveries);
    free(run->segments);
    for (int i = 0; run->states && i < run->experiment->shape.shards; i++)
        blob_release(&run->states[i]);
    free(run->states);
    versions_free(&run->versions);
    contest_free(&run->contest);
    resume_free(&run->resume);
    buffer_free(&run->resume_command);
    run_dir_close(&run->dir);
    experiment_free(run->experiment);
}
