// The drones' columns of `rondo eval --table`, and their paths.
#include "actor/rollout/evaluator.h"
#include "common/base/output.h"
#include "tools/envs/uav/uav_extras.h"
#include "tools/envs/uav/uav_log.h"

#define PATHS_HEADER "episode,drone,step,x,y,budget,state,collected,device\n"

enum { MAX_PATH_ROWS = 20000000 }; // under 1 GB

static const OutputKind paths_kind = {"paths", PATHS_HEADER, 0};

bool uav_describe_episode(Buffer *row, const EvalReport *report, int episode, Error *err) {
    const Mission *mission = report->trained->task->handle;
    bool covers = mission->settings.task == TASK_COVERAGE;
    if (episode < 0) {
        buffer_print(row, ",drones,mean_budget,%s", covers ? "targets" : "devices,data");
        return true;
    }
    Flight flight;
    EvaluatorSetup test = {.seed = report->setup.seed, .purpose = RONDO_TEST};
    bool ok = flight_open(&flight, mission, evaluator_episode_seed(&test, (uint32_t)episode), err);
    const World *world = &flight.world;
    double budget = 0, data = 0;
    for (uint32_t i = 0; i < world->drone_count; i++) budget += world->drones[i].budget;
    for (uint32_t i = 0; i < world->device_count; i++) data += world->devices[i].held;
    if (ok) buffer_print(row, ",%u,%.7g", world->drone_count, budget / world->drone_count);
    if (ok && covers) buffer_print(row, ",%d", count_targets(&flight, mission, TARGET_OPEN));
    if (ok && !covers) buffer_print(row, ",%u,%.7g", world->device_count, data);
    flight_free(&flight);
    return ok;
}

// Drones and devices are numbered from 1, as in the picture.
static void add_paths(Buffer *csv, const FlightLog *log, int episode) {
    static const char *const states[] = {
        [DRONE_FLYING] = "flying", [DRONE_LANDED] = "landed", [DRONE_EMPTY] = "empty"};
    for (uint32_t drone = 0; drone < log->flight.world.drone_count; drone++)
        for (const LoggedMove *move = log->moves; move < log->moves + log->count; move++) {
            if (move->drone != drone) continue;
            buffer_print(csv, "%d,%u,%u,%d,%d,%d,%s,%.7g,", episode, drone + 1, move->step,
                         move->after.at.x, move->after.at.y, move->after.budget,
                         states[move->after.state], (double)move->collected);
            buffer_print(csv, move->device < 0 ? "\n" : "%d\n", move->device + 1);
        }
}

static bool check_paths(const EvalReport *report, const char *path, Error *err) {
    const UavSettings *settings = &((const Mission *)report->trained->task->handle)->settings;
    double steps = MIN(settings->budget.high, (double)report->setup.max_steps);
    int most = (int)(MAX_PATH_ROWS / (settings->drones.high * (steps + 1)));
    OpponentKind usual; // that a playback meets
    if (!trained_opponent(&usual, report->trained, err)) return false;
    if (report->setup.opponent != OPPONENT_SELF || usual != OPPONENT_SELF)
        return bad_input(err, "the policy must fly every drone, and here it has an opponent");
    if (report->setup.episodes > most)
        return bad_input(err, "the table could pass %d rows; give --episodes %d or fewer",
                         MAX_PATH_ROWS, most);
    return output_check(path, &paths_kind, err);
}

bool uav_paths(const EvalReport *report, bool write, Error *err) {
    const char *path = options_get(report->arguments, "paths");
    if (!path || !write) return !path || check_paths(report, path, err);
    const ScoreSetup *setup = &report->setup;
    Buffer csv = {0};
    buffer_print(&csv, PATHS_HEADER);
    bool ok = true;
    for (int episode = 0; ok && episode < setup->episodes; episode++) {
        Playback *playback = playback_open(report->trained, setup->seed, (uint32_t)episode, err);
        if (playback) playback_sample(playback, setup->sampling);
        FlightLog log = {0};
        ok = playback && flight_log_record(&log, playback, setup->max_steps, err);
        if (ok) add_paths(&csv, &log, episode);
        flight_log_free(&log);
        playback_close(playback);
    }
    ok = ok && output_write(path, &paths_kind, &csv, err);
    buffer_free(&csv);
    return ok;
}
