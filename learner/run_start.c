#include <stdlib.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "learner/device_choice.h"
#include "learner/report/console.h"
#include "learner/run.h"

static void say_actor_command(const char *address) {
    Buffer word = {0};
    buffer_add_shell_word(&word, address);
    console_say("waiting for actors; start each with: actor --connect %s", word.data);
    buffer_free(&word);
}

static bool listen_for_actors(Run *run, const RunOptions *options, Error *err) {
    const Experiment *experiment = run->experiment;
    if (!options->endpoint.is_local)
        return bad_input(err, "cannot listen on %s: only loopback and ipc addresses are allowed",
                         options->endpoint.text);
    Briefing briefing = {.env = experiment->env,
                         .envs = experiment->shape.envs,
                         .env_timeout = experiment->run.env_timeout};
    run->hub = hub_open(&(HubSetup){.endpoint = options->endpoint,
                                    .actor_timeout = experiment->run.actor_timeout,
                                    .expected_actors = options->local_actors,
                                    .briefing = &briefing},
                        err);
    if (run->hub && options->local_actors == 0) say_actor_command(hub_address(run->hub));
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

static bool make_trainer(Run *run, Error *err) {
    Experiment *experiment = run->experiment;
    run->device_reason = device_choose(&run->device, experiment, &run->description->spaces);
    run->trainer = trainer_new(experiment->algorithm, experiment->algorithm_config,
                               &experiment->shape, &run->description->spaces, run->device, err);
    RoundResult first;
    if (!run->trainer || !trainer_current(run->trainer, &first, err)) return false;
    run_adopt(run, &first);
    run->deliveries = NEW_ARRAY(Delivery, TRAINER_QUEUE * experiment->shape.shards);
    run->segments = NEW_ARRAY(Segment, TRAINER_QUEUE * experiment->shape.shards);
    return true;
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
    if (!run_dir_create(&run->dir, experiment->name, err) || !write_settings(run, err))
        return false;
    const PolicySpec *policy = trainer_policy(run->trainer);
    const Config *env = &run->description->env;
    run->latest_file =
        shelf_at(run_dir_file(&run->dir, "policy.safetensors"), policy, env, &experiment->shape);
    run->best_file =
        shelf_at(run_dir_file(&run->dir, "best.safetensors"), policy, env, &experiment->shape);
    run->report = report_open(&(ReportSetup){.directory = run->dir.path.text,
                                             .experiment = experiment,
                                             .spaces = &run->description->spaces,
                                             .head = policy->head,
                                             .device = run->device},
                              err);
    return run->report != NULL;
}

static void say_memory(const Run *run, double traffic_bytes) {
    double device = (double)trainer_memory(run->trainer, MEMORY_DEVICE);
    double host = (double)trainer_memory(run->trainer, MEMORY_SHARED);
    Label traffic = label_bytes(traffic_bytes);
    if (run->device->is_host) {
        console_say("memory: %s for training, up to %s for segments",
                    label_bytes(device + host).text, traffic.text);
        return;
    }
    console_say("memory: %s on the device; on the host %s for training, up to %s for segments",
                label_bytes(device).text, label_bytes(host).text, traffic.text);
    if (trainer_replay_memory(run->trainer) == MEMORY_SHARED)
        console_say("the replay does not fit on the device and lives in pinned host memory, which "
                    "is slower to sample; a lower replay.capacity would fit");
}

static void introduce(const Run *run, double traffic_bytes) {
    const Experiment *experiment = run->experiment;
    const RunShape *shape = &experiment->shape;
    console_say("%s: %s on %s for %s steps, in rounds of %d x %d environments x %d steps",
                run->dir.path.text, experiment->algorithm->name,
                config_get(&run->description->env, "env.name"),
                label_count((double)(experiment->rounds * round_steps(shape))).text, shape->shards,
                shape->envs, shape->rollout);
    console_say("%s weights on %s (%s)",
                label_count((double)policy_weight_count(trainer_policy(run->trainer))).text,
                run->device->name, run->device->details);
    if (run->device_reason.text[0])
        console_say("run.device=auto chose %s: %s", run->device->name, run->device_reason.text);
    say_memory(run, traffic_bytes);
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
                         .end_round = experiment->rounds,
                         .episodes = (int)experiment->eval.episodes};
    hub_start(run->hub, &plan, setup, &run->version, 1);
}

bool run_start(Run *run, const RunOptions *options, Error *err) {
    double traffic_bytes;
    if (!run_dir_reserve(&run->dir, options->directory, err) || !open_device(run, err) ||
        !listen_for_actors(run, options, err) || !await_description(run, err) ||
        !measure_traffic(run, &traffic_bytes, err) || !make_trainer(run, err) ||
        !open_files(run, err))
        return false;
    introduce(run, traffic_bytes);
    start_rounds(run);
    return true;
}

void run_close(Run *run) {
    report_close(run->report);
    trainer_free(run->trainer);
    if (run->device) run->device->close(run->device);
    hub_close(run->hub, run->finished);
    for (int i = 0; run->deliveries && i < TRAINER_QUEUE * run->experiment->shape.shards; i++)
        blob_release(&run->deliveries[i].bytes);
    free(run->deliveries);
    free(run->segments);
    blob_release(&run->version.weights);
    contest_free(&run->contest);
    run_dir_close(&run->dir);
}
