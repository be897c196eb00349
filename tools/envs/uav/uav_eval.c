// `rondo eval` for a drone policy: its scenarios are flown again by two simple policies.
#include "actor/env/uav/uav.h"
#include "actor/rollout/evaluator.h"
#include "common/base/json.h"
#include "tools/envs/uav/uav_extras.h"
#include "tools/envs/uav/uav_pilots.h"

// The metrics up to the boundary events. All before them are shares.
enum { COLUMNS = UAV_METRIC_BOUNDARY_EVENTS + 1 };

static void add_heading(EvalReport *report, const Mission *mission) {
    const RondoSpec *spec = &report->trained->task->spec;
    SettingRange drones = mission->settings.drones;
    Buffer *text = &report->text;
    buffer_print(text, "%s\non the same scenarios, with %g", mission->notes, drones.low);
    if (drones.high > drones.low) buffer_print(text, " to %g", drones.high);
    buffer_print(text, " drone%s:\n  %-8s", drones.high > 1 ? "s" : "", "");
    for (int i = 0; i < COLUMNS; i++) buffer_print(text, " %15s", spec->figures[i]);
    buffer_print(text, "\n");
    json_t *json = json_pack("{ss s[ii] s{}}", "notes", mission->notes, "drones", (int)drones.low,
                             (int)drones.high, "strategies");
    CHECK(json_object_update_new(report->json, json) == 0);
}

static void add_row(EvalReport *report, const char *name, const double *means) {
    const RondoSpec *spec = &report->trained->task->spec;
    json_t *row = json_object();
    buffer_print(&report->text, "  %-8s", name);
    for (int i = 0; i < COLUMNS; i++) {
        if (i == UAV_METRIC_BOUNDARY_EVENTS)
            buffer_print(&report->text, " %15.2f\n", means[i]);
        else
            buffer_print(&report->text, " %14.1f%%", 100 * means[i]);
        json_put(row, spec->figures[i], json_of_number(means[i]));
    }
    json_put(json_object_get(report->json, "strategies"), name, row);
}

static bool add_pilot(EvalReport *report, const char *name, PilotKind kind, Error *err) {
    Pilot *pilot = pilot_new(report->trained->task->handle, kind);
    if (!pilot) return failure(err, "not enough memory to fly the %s policy", name);
    EvaluatorSetup setup = {.seed = report->setup.seed, .purpose = RONDO_TEST};
    int episodes = report->setup.episodes;
    double means[COLUMNS] = {0};
    for (int episode = 0; episode < episodes; episode++) {
        float metrics[UAV_METRICS];
        pilot_fly(pilot, metrics, evaluator_episode_seed(&setup, (uint32_t)episode),
                  report->setup.max_steps);
        for (int i = 0; i < COLUMNS; i++) means[i] += metrics[i];
    }
    for (int i = 0; i < COLUMNS; i++) means[i] /= episodes;
    pilot_free(pilot);
    add_row(report, name, means);
    return true;
}

static bool write_files(const EvalReport *report, bool write, Error *err) {
    return (uav_paths(report, write, err) || failure_in(err, "--paths")) &&
           (uav_plots(report, write, err) || failure_in(err, "--plot"));
}

static bool uav_evaluate(EvalReport *report, Error *err) {
    const Trained *trained = report->trained;
    if (!write_files(report, false, err) ||
        !scores_measure(&report->scores, trained, &report->setup, err) ||
        !write_files(report, true, err))
        return false;
    add_heading(report, trained->task->handle);
    add_row(report, "policy", report->scores.means + EPISODE_METRICS);
    return add_pilot(report, "random", PILOT_RANDOM, err) &&
           add_pilot(report, "scripted", PILOT_SCRIPTED, err);
}

const EnvExtras uav_extras = {
    .env = &uav_env,
    .evaluate = uav_evaluate,
    .writes_flights = true,
    .describe_episode = uav_describe_episode,
    .record_svg = uav_record_svg,
    .report = uav_report,
    .data = &map_data,
    .scene = &uav_scene,
};
