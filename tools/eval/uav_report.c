// `rondo eval` for a drone policy: its scenarios are flown again by two simple policies.
#include "actor/trial.h"
#include "common/base/json.h"
#include "tools/eval/evaluation.h"
#include "tools/eval/uav_pilots.h"

// The figures up to the boundary events. All before them are shares.
enum { COLUMNS = UAV_FIGURE_BOUNDARY_EVENTS + 1 };

static void add_heading(Evaluation *evaluation, const Mission *mission) {
    const RondoSpec *spec = &evaluation->trained->task->spec;
    Range drones = mission->settings.drones;
    Buffer *text = &evaluation->text;
    buffer_print(text, "%s\non the same scenarios, with %g", mission->notes, drones.low);
    if (drones.high > drones.low) buffer_print(text, " to %g", drones.high);
    buffer_print(text, " drone%s:\n  %-8s", drones.high > 1 ? "s" : "", "");
    for (int i = 0; i < COLUMNS; i++) buffer_print(text, " %15s", spec->figures[i]);
    buffer_print(text, "\n");
    json_t *json = json_pack("{ss s[ii] s{}}", "notes", mission->notes, "drones", (int)drones.low,
                             (int)drones.high, "strategies");
    CHECK(json_object_update_new(evaluation->json, json) == 0);
}

static void add_row(Evaluation *evaluation, const char *name, const double *means) {
    const RondoSpec *spec = &evaluation->trained->task->spec;
    json_t *row = json_object();
    buffer_print(&evaluation->text, "  %-8s", name);
    for (int i = 0; i < COLUMNS; i++) {
        if (i == UAV_FIGURE_BOUNDARY_EVENTS)
            buffer_print(&evaluation->text, " %15.2f\n", means[i]);
        else
            buffer_print(&evaluation->text, " %14.1f%%", 100 * means[i]);
        json_put(row, spec->figures[i], json_of_number(means[i]));
    }
    json_put(json_object_get(evaluation->json, "strategies"), name, row);
}

static bool add_pilot(Evaluation *evaluation, const char *name, PilotKind kind, Error *err) {
    Pilot *pilot = pilot_new(evaluation->trained->task->handle, kind);
    if (!pilot) return failure(err, "not enough memory to fly the %s policy", name);
    TrialSetup trial = {.seed = evaluation->setup.seed, .purpose = RONDO_TEST};
    int episodes = evaluation->setup.episodes;
    double means[COLUMNS] = {0};
    for (int episode = 0; episode < episodes; episode++) {
        float figures[UAV_FIGURES];
        pilot_fly(pilot, figures, trial_episode_seed(&trial, (uint32_t)episode));
        for (int i = 0; i < COLUMNS; i++) means[i] += figures[i];
    }
    for (int i = 0; i < COLUMNS; i++) means[i] /= episodes;
    pilot_free(pilot);
    add_row(evaluation, name, means);
    return true;
}

bool uav_report(Evaluation *evaluation, Error *err) {
    const Trained *trained = evaluation->trained;
    if (!scores_measure(&evaluation->scores, trained, &evaluation->setup, err)) return false;
    add_heading(evaluation, trained->task->handle);
    add_row(evaluation, "policy", evaluation->scores.means + EPISODE_FIGURES);
    return add_pilot(evaluation, "random", PILOT_RANDOM, err) &&
           add_pilot(evaluation, "scripted", PILOT_SCRIPTED, err);
}
