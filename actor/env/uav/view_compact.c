// This view works out what the paper's network has to learn from pixels: routes and rates. It
// chooses nothing: when to turn home, and which device to serve, are left to the policy.
#include "actor/env/uav/view_compact.h"

#include <stdlib.h>

// A device counts as this many moves further off when another drone is nearer. When the budget
// does not reach it, the shortfall is added, up to the second number.
enum { RIVAL_DETOUR = 12, UNREACHABLE_DETOUR = 24 };

static const uint16_t *moves_to(const Viewpoint *from, uint32_t device) {
    return from->survey->moves + device * cell_count(&from->mission->map);
}

// What a drone would have left after visiting the device and landing.
static int slack_by_way_of(const Viewpoint *from, const Drone *drone, uint32_t device) {
    const Mission *mission = from->mission;
    const uint16_t *moves = moves_to(from, device);
    return drone->budget - 1 - moves[cell_index(&mission->map, drone->at)] -
           from->survey->moves_home[device];
}

static float rate_of(const Viewpoint *from, uint32_t device, MapCell cell) {
    const Map *map = &from->mission->map;
    MapCell site = from->world->devices[device].at;
    bool in_sight = from->survey->visible[device * cell_count(map) + (size_t)cell_index(map, cell)];
    return from->mission->rates[abs(cell.y - site.y) * map->width + abs(cell.x - site.x)][in_sight];
}

static float best_rate(const Viewpoint *from, MapCell cell) {
    float best = 0;
    for (uint32_t i = 0; i < from->world->device_count; i++) {
        float rate = from->world->devices[i].left > 0 ? rate_of(from, i, cell) : 0;
        best = MAX(best, rate);
    }
    return best;
}

// Devices -----------------------------------------------------------------------------------------

typedef struct {
    uint32_t device;
    int moves, slack, lead;
} Errand;

static Errand errand_to(const Viewpoint *from, uint32_t device) {
    const Map *map = &from->mission->map;
    const Drone *drones = from->world->drones, *self = &drones[from->drone];
    const uint16_t *moves = moves_to(from, device);
    int own = moves[cell_index(map, self->at)], rival = 2 * NO_ROUTE;
    for (uint32_t i = 0; i < from->world->drone_count; i++)
        if (is_teammate(from, i) && slack_by_way_of(from, &drones[i], device) >= 0)
            rival = MIN(rival, moves[cell_index(map, drones[i].at)]);
    return (Errand){device, own, slack_by_way_of(from, self, device), rival - own};
}

// The lowest is shown first.
static int priority(Errand errand) {
    return errand.moves + (errand.lead < 0 ? RIVAL_DETOUR : 0) +
           (errand.slack < 0 ? MIN(-errand.slack, UNREACHABLE_DETOUR) : 0);
}

static int list_errands(Errand *errands, const Viewpoint *from) {
    int count = 0;
    for (uint32_t device = 0; device < from->world->device_count; device++) {
        if (from->world->devices[device].left == 0) continue;
        Errand errand = errand_to(from, device);
        int at = count++;
        for (; at > 0 && priority(errands[at - 1]) > priority(errand); at--)
            errands[at] = errands[at - 1];
        errands[at] = errand;
    }
    return count;
}

static void see_device(SeenDevice *seen, const CompactFrame *frame, const Viewpoint *from,
                       Errand errand) {
    MapCell here = from->world->drones[from->drone].at;
    const uint16_t *moves = moves_to(from, errand.device);
    *seen = (SeenDevice){.near = 1 - squash((float)errand.moves, 3),
                         .far = ramp(errand.moves, 40),
                         .data = squash(from->world->devices[errand.device].left, 10),
                         .rate = squash(rate_of(from, errand.device, here), 0.3f),
                         .slack = seen_slack(errand.slack),
                         .lead = ramp(errand.lead, 10)};
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        if (frame->moves[direction].blocked != 0) continue;
        int there = cell_index(&from->mission->map, cell_beside(here, direction));
        seen->toward[direction] = ramp(errand.moves - moves[there], 1);
    }
}

static void see_devices(CompactFrame *frame, const Viewpoint *from) {
    Errand errands[UAV_MAX_DEVICES];
    int count = list_errands(errands, from);
    float data = 0;
    for (int i = 0; i < count; i++) {
        data += from->world->devices[errands[i].device].left;
        if (i < SEEN_DEVICES) see_device(&frame->nearest[i], frame, from, errands[i]);
    }
    frame->data = squash(data, 80);
    frame->devices = ramp(count, 10);
}

// The drone and its team --------------------------------------------------------------------------

SeenMove see_way(const Viewpoint *from, int direction) {
    const Mission *mission = from->mission;
    if (world_forbids(from->world, &mission->map, from->drone, (Move)direction))
        return (SeenMove){.blocked = 1};
    const Drone *self = &from->world->drones[from->drone];
    int slack = slack_at(mission, cell_beside(self->at, direction), self->budget - 1);
    return (SeenMove){.homeward = ramp(slack + 1 - slack_at(mission, self->at, self->budget), 1),
                      .strands = slack < 0};
}

static SeenMove see_move(const Viewpoint *from, int direction, float rate_here) {
    SeenMove move = see_way(from, direction);
    if (move.blocked != 0) return move;
    float rate = best_rate(from, cell_beside(from->world->drones[from->drone].at, direction));
    move.gain = (rate - rate_here) / (rate + rate_here + 0.02f);
    return move;
}

void see_team(float *crowd, float *teammates, const Viewpoint *from) {
    const Drone *drones = from->world->drones, *self = &drones[from->drone];
    int count = 0;
    for (uint32_t i = 0; i < from->world->drone_count; i++) {
        if (!is_teammate(from, i)) continue;
        *crowd = MAX(*crowd, 1 - squash((float)cells_apart(drones[i].at, self->at), 4));
        count++;
    }
    *teammates = ramp(count, 2);
}

static void write_compact(float *const *frames, const Viewpoint *from) {
    const Mission *mission = from->mission;
    const Drone *self = &from->world->drones[from->drone];
    int home = mission->moves_home[cell_index(&mission->map, self->at)];
    float rate = best_rate(from, self->at);
    CompactFrame frame = {.slack = seen_slack(slack_at(mission, self->at, self->budget)),
                          .budget = squash(self->budget, 100),
                          .home = squash((float)home, 20),
                          .on_pad = home == 0,
                          .rate = squash(rate, 0.3f)};
    for (int direction = 0; direction < DIRECTIONS; direction++)
        frame.moves[direction] = see_move(from, direction, rate);
    see_team(&frame.crowd, &frame.teammates, from);
    see_devices(&frame, from);
    memcpy(frames[0], &frame, sizeof frame);
}

void describe_features(RondoSpec *spec, size_t frame_bytes) {
    spec->field_count = 1;
    spec->fields[0] = (RondoField){.name = "features",
                                   .type = RONDO_F32,
                                   .rank = 1,
                                   .shape = {(uint32_t)(frame_bytes / sizeof(float))},
                                   .history = 1,
                                   .low = -1,
                                   .high = 1};
}

static void describe_compact(RondoSpec *spec, const Mission *mission) {
    (void)mission;
    describe_features(spec, sizeof(CompactFrame));
}

const View compact_view = {describe_compact, write_compact};
