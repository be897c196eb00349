// A playback's step moves every drone. To tell their shares apart, the log plays the same moves
// again, one at a time, in a flight of its own.
#include "tools/envs/uav/uav_log.h"

#include <stdlib.h>

#include "actor/env/uav/uav.h"
#include "common/base/memory.h"
#include "tools/play/scene.h"

bool flight_open(Flight *flight, const Mission *mission, uint64_t seed, Error *err) {
    if (!flight_init(flight, mission)) return failure(err, "not enough memory for a flight");
    MapCell *queue = NEW_ARRAY(MapCell, cell_count(&mission->map));
    flight_begin(flight, mission, seed, queue);
    free(queue);
    return true;
}

int count_targets(const Flight *flight, const Mission *mission, uint8_t kind) {
    const uint8_t *targets = flight->coverage.targets;
    int count = 0;
    for (size_t i = 0; targets && i < cell_count(&mission->map); i++) count += targets[i] == kind;
    return count;
}

// An action that was undone leaves the same state as hovering.
static Move move_between(const Drone *before, const Drone *after) {
    for (int direction = 0; direction < DIRECTIONS; direction++)
        if (cell_equal(cell_beside(before->at, direction), after->at)) return (Move)direction;
    return after->state == DRONE_LANDED ? UAV_LAND : UAV_HOVER;
}

static void repeat_turn(FlightLog *log, const World *played, uint32_t step) {
    World *world = &log->flight.world, before = *world;
    uint32_t drone = world->turn;
    int covered = count_targets(&log->flight, log->mission, TARGET_COVERED);
    flight_play(&log->flight, log->mission,
                move_between(&world->drones[drone], &played->drones[drone]));
    covered = count_targets(&log->flight, log->mission, TARGET_COVERED) - covered;
    LoggedMove move = {drone, step, world->drones[drone], (float)covered, -1};
    log->taken[0][drone] += (float)covered;
    float most = 0;
    for (uint32_t i = 0; i < world->device_count; i++) {
        float sent = before.devices[i].left - world->devices[i].left;
        log->taken[i][drone] += sent;
        move.collected += sent;
        if (sent > most) most = sent, move.device = (int)i;
    }
    log->moves[log->count++] = move;
    world_pass_turn(world);
}

bool flight_log_record(FlightLog *log, Playback *playback, int64_t steps, Error *err) {
    const SceneState *state = playback_state(playback);
    const World *played = &uav_flight(state->vector, 0)->world, *world = &log->flight.world;
    *log = (FlightLog){.mission = state->task->handle};
    if (!flight_open(&log->flight, log->mission, played->seed, err)) return false;
    size_t most = 0;
    for (uint32_t i = 0; i < world->drone_count; i++) most += world->drones[i].budget + 1u;
    log->moves = NEW_ARRAY(LoggedMove, most);
    for (uint32_t i = 0; i < world->drone_count; i++)
        log->moves[log->count++] = (LoggedMove){i, 0, world->drones[i], 0, -1};
    for (uint32_t step = 1; step <= steps && !playback_progress(playback).over; step++) {
        if (!playback_advance(playback, 1, err)) return false;
        while (world->moves < played->moves) repeat_turn(log, played, step);
        CHECK(memcmp(world->drones, played->drones, sizeof world->drones) == 0);
    }
    return true;
}

void flight_log_free(FlightLog *log) {
    flight_free(&log->flight);
    free(log->moves);
}
