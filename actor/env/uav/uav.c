#include "actor/env/uav/uav.h"

#include <stdlib.h>

#include "actor/env/spec.h"
#include "actor/env/uav/draw.h"
#include "common/base/memory.h"

typedef struct {
    const Mission *mission;
    uint32_t count, agents, field_count;
    size_t frame_sizes[RONDO_MAX_FIELDS];
    MapCell *queue;   // scratch for surveys
    Flight flights[]; // [count]
} UavVector;

static const View *view_of(const Mission *mission) {
    if (mission->settings.view == VIEW_MAPS) return &maps_view;
    return mission->settings.task == TASK_COVERAGE ? &compact_coverage_view : &compact_view;
}

// Opening -----------------------------------------------------------------------------------------

static void describe(RondoSpec *spec, const Mission *mission) {
    *spec = (RondoSpec){
        .size = spec->size,
        .agents = (uint32_t)mission->settings.drones.high,
        .actions = {.kind = RONDO_DISCRETE,
                    .count = 1,
                    .choices = {world_action_count(mission)},
                    .masked = mission->settings.mask},
        .figure_count = UAV_METRICS,
        .figures = {[UAV_METRIC_LANDED] = "landed",
                    [UAV_METRIC_COLLECTED] = "collected",
                    [UAV_METRIC_SCORE] = "score",
                    [UAV_METRIC_BOUNDARY_EVENTS] = "boundary_events",
                    [UAV_METRIC_LANDING_ATTEMPTS] = "landing_attempts",
                    [UAV_METRIC_MOVES] = "moves"},
        .state_bytes = flight_state_bytes(mission),
        .notes = mission->notes,
    };
    view_of(mission)->describe(spec, mission);
}

static void close_task(void *task) {
    mission_free(task);
    free(task);
}

static int open_task(void **task, RondoSpec *spec, const RondoSetup *setup, RondoWhy *why) {
    Mission *mission = NEW(Mission);
    Error err;
    if (!mission_open(mission, setup, &err)) {
        close_task(mission);
        return refuse(why, "%s", err.text);
    }
    describe(spec, mission);
    *task = mission;
    return RONDO_OK;
}

static void destroy(void *vector) {
    UavVector *self = vector;
    for (uint32_t i = 0; i < self->count; i++) flight_free(&self->flights[i]);
    free(self->queue);
    free(self);
}

static void measure_rows(UavVector *self) {
    RondoSpec spec = {0};
    describe(&spec, self->mission);
    self->agents = spec.agents;
    self->field_count = spec.field_count;
    for (uint32_t f = 0; f < spec.field_count; f++)
        self->frame_sizes[f] = spec_frame_bytes(&spec.fields[f]) / sizeof(float);
}

static int create(void **vector, const void *task, uint32_t count, uint32_t purpose,
                  RondoWhy *why) {
    (void)purpose;
    UavVector *self = calloc(1, sizeof(UavVector) + count * sizeof(Flight));
    if (!self) return refuse(why, "not enough memory for %u environments", count);
    self->mission = task;
    self->count = count;
    self->queue = NEW_ARRAY(MapCell, cell_count(&self->mission->map));
    measure_rows(self);
    for (uint32_t i = 0; i < count; i++) {
        if (flight_init(&self->flights[i], self->mission)) continue;
        destroy(self);
        return refuse(why, "not enough memory for %u environments", count);
    }
    *vector = self;
    return RONDO_OK;
}

// Playing -----------------------------------------------------------------------------------------

Viewpoint uav_viewpoint(const void *vector, uint32_t index) {
    const UavVector *self = vector;
    const Flight *flight = &self->flights[index];
    return (Viewpoint){self->mission, &flight->world, &flight->survey, flight->world.turn,
                       &flight->coverage};
}

// Writes the row of the drone whose turn it is.
static void observe(const UavVector *self, uint32_t index, uint8_t status, const RondoStep *out) {
    Viewpoint from = uav_viewpoint(self, index);
    size_t row = (size_t)index * self->agents + from.drone;
    float *frames[RONDO_MAX_FIELDS];
    for (uint32_t f = 0; f < self->field_count; f++)
        frames[f] = (float *)out->frames[f] + row * self->frame_sizes[f];
    view_of(self->mission)->write(frames, &from);
    out->status[row] = status;
    if (!self->mission->settings.mask) return;
    Move count = world_action_count(self->mission);
    for (Move move = 0; move < count; move++)
        out->mask[row * count + move] =
            !world_forbids(from.world, &self->mission->map, from.drone, move);
}

static int reset(void *vector, const uint8_t *chosen, const uint64_t *seeds, const RondoStep *out,
                 RondoWhy *why) {
    (void)why;
    UavVector *self = vector;
    for (uint32_t i = 0; i < self->count; i++) {
        if (!chosen[i]) continue;
        flight_begin(&self->flights[i], self->mission, seeds[i], self->queue);
        observe(self, i, RONDO_ACTS, out);
    }
    return RONDO_OK;
}

// Every drone between two of its turns earns it. In the first round, those after the one that moved
// have had no turn yet.
static void reward_team(float *rewards, const World *world, float earned) {
    for (uint32_t i = 0; i < MIN(world->drone_count, world->moves); i++)
        if (world->drones[i].state == DRONE_FLYING) rewards[i] += earned;
}

static void play_turn(UavVector *self, uint32_t index, Move move, const RondoStep *out) {
    const Mission *mission = self->mission;
    Flight *flight = &self->flights[index];
    World *world = &flight->world;
    const Drone *drone = &world->drones[world->turn];
    float *rewards = out->reward + (size_t)index * self->agents;

    FlightOutcome outcome = flight_play(flight, mission, move);
    rewards[world->turn] -= outcome.cost;
    if (drone->state == DRONE_FLYING)
        reward_team(rewards, world, outcome.earned);
    else
        observe(self, index, RONDO_TERMINATED, out);

    if (world_pass_turn(world))
        observe(self, index, RONDO_ACTS, out);
    else
        flight_report(out->figures + (size_t)index * UAV_METRICS, flight, mission);
}

void uav_metrics(float *metrics, const void *vector, uint32_t index) {
    const UavVector *self = vector;
    flight_report(metrics, &self->flights[index], self->mission);
}

static int step(void *vector, const uint8_t *chosen, const void *actions, const RondoStep *out,
                RondoWhy *why) {
    UavVector *self = vector;
    for (uint32_t i = 0; i < self->count; i++) {
        if (!chosen[i]) continue;
        const World *world = &self->flights[i].world;
        if (world_is_over(world)) return refuse(why, "environment %u must be reset first", i);
        int32_t action = ((const int32_t *)actions)[(size_t)i * self->agents + world->turn];
        int count = (int)world_action_count(self->mission);
        if (action < 0 || action >= count)
            return refuse(why, "action %d is not between 0 and %d", action, count - 1);
        play_turn(self, i, (Move)action, out);
    }
    return RONDO_OK;
}

// Saving ------------------------------------------------------------------------------------------

static int save(void *vector, void *state, size_t *bytes, RondoWhy *why) {
    (void)why;
    const UavVector *self = vector;
    size_t each = flight_state_bytes(self->mission);
    for (uint32_t i = 0; i < self->count; i++)
        flight_save((uint8_t *)state + i * each, &self->flights[i], self->mission);
    *bytes = self->count * each;
    return RONDO_OK;
}

static int load(void *vector, const void *state, size_t bytes, RondoWhy *why) {
    UavVector *self = vector;
    size_t each = flight_state_bytes(self->mission), wanted = self->count * each;
    if (bytes != wanted)
        return refuse(why, "a saved state of %zu bytes is too %s for %u environments", bytes,
                      bytes < wanted ? "short" : "long", self->count);
    for (uint32_t i = 0; i < self->count; i++)
        if (!flight_load(&self->flights[i], (const uint8_t *)state + i * each, self->mission,
                         self->queue))
            return refuse(why, "the saved state of environment %u is damaged", i);
    return RONDO_OK;
}

const Flight *uav_flight(const void *vector, uint32_t index) {
    return &((const UavVector *)vector)->flights[index];
}

static int draw(void *vector, uint32_t index, const RondoImage *image, RondoWhy *why) {
    const UavVector *self = vector;
    if (index >= self->count) return refuse(why, "there is no environment %u to draw", index);
    flight_draw(image, &self->flights[index], self->mission);
    return RONDO_OK;
}

const RondoEnv uav_env = {
    .version = RONDO_ENV_VERSION,
    .size = sizeof(RondoEnv),
    .name = "uav",
    .summary = "fly drones over a city to collect data or cover an area, and land in time",
    .options = uav_options,
    .open = open_task,
    .close = close_task,
    .create = create,
    .destroy = destroy,
    .reset = reset,
    .step = step,
    .save = save,
    .load = load,
    .draw = draw,
};
