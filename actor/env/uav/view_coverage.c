// Like the harvesting task's compact view, this works out routes and chooses nothing.
#include "actor/env/uav/view_coverage.h"

static const float pull_decays[PULLS] = {0.6f, 0.85f, 0.96f, 0.96f, 0.75f};
static const float pull_units[PULLS] = {20, 200, 1000, 500, 10};
static const float rival_share = 0.15f; // of a yield, if another drone is nearer to it

typedef struct {
    int nearest; // moves; 0 if there is no work
    float best, pulls[PULLS];
} Prospect;

// The work that lies behind each set of first moves, which has a bit for each direction.
typedef struct {
    Prospect behind[1 << DIRECTIONS];
    MapCell rivals[UAV_MAX_DRONES];
    int rival_count, cells, yield; // the last two of all the work
} Outlook;

static float share_of_work(const Outlook *outlook, MapCell here, MapCell cell) {
    for (int i = 0; i < outlook->rival_count; i++)
        if (cells_apart(outlook->rivals[i], cell) < cells_apart(here, cell)) return rival_share;
    return 1;
}

static void add_work(Prospect *prospect, float yield, int moves, int slack, const float *decayed) {
    float rate = yield / (float)(moves + 2);
    if (!prospect->nearest) prospect->nearest = moves;
    prospect->best = MAX(prospect->best, rate);
    for (int i = 0; i < PULL_SPARE; i++) prospect->pulls[i] += yield * decayed[i];
    prospect->pulls[PULL_SPARE] += yield * decayed[PULL_SPARE] * ramp(slack, 50);
    prospect->pulls[PULL_SCRAPS] += decayed[PULL_SCRAPS];
}

// Searches outwards from the drone, a move at a time, through the cells from which it could land.
static void look_out(Outlook *outlook, const Viewpoint *from) {
    enum { PASSED = 1 << DIRECTIONS };
    const Mission *mission = from->mission;
    const Map *map = &mission->map;
    const Drone *self = &from->world->drones[from->drone];
    const Coverage *coverage = from->coverage;
    uint8_t *firsts = coverage->firsts;
    MapCell *queue = coverage->queue;
    for (size_t i = 0; i < cell_count(map); i++)
        firsts[i] = map->cells[i] & MAP_NO_FLY ? PASSED : 0;
    firsts[cell_index(map, self->at)] = PASSED;
    int head = 0, tail = 0;
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        if (world_forbids(from->world, map, from->drone, (Move)direction)) continue;
        queue[tail] = cell_beside(self->at, direction);
        firsts[cell_index(map, queue[tail++])] = (uint8_t)(1 << direction);
    }
    float decayed[PULLS] = {1, 1, 1, 1, 1};
    for (int moves = 1; head < tail; moves++) {
        // Neighbours are never equally far, so a cell has all its first moves when its turn comes.
        for (int end = tail; head < end; head++) {
            MapCell cell = queue[head];
            int at = cell_index(map, cell), slack = slack_at(mission, cell, self->budget - moves);
            uint8_t first = firsts[at];
            firsts[at] = PASSED;
            if (slack < 0) continue;
            outlook->cells += coverage->yields[at] > 0;
            outlook->yield += coverage->yields[at];
            if (coverage->yields[at])
                add_work(&outlook->behind[first],
                         (float)coverage->yields[at] * share_of_work(outlook, self->at, cell),
                         moves, slack, decayed);
            for (int direction = 0; direction < DIRECTIONS; direction++) {
                MapCell next = cell_beside(cell, direction);
                if (!map_contains(map, next.x, next.y)) continue;
                uint8_t *known = &firsts[cell_index(map, next)];
                if (!*known) queue[tail++] = next;
                if (*known != PASSED) *known |= first;
            }
        }
        for (int i = 0; i < PULLS; i++) // subnormal numbers are slow
            decayed[i] = MAX(decayed[i] * pull_decays[i], 1e-20f);
    }
}

static void keep_most(Prospect *most, const Prospect *other) {
    if (other->nearest && (!most->nearest || other->nearest < most->nearest))
        most->nearest = other->nearest;
    most->best = MAX(most->best, other->best);
}

static Prospect prospect_of_move(const Outlook *outlook, int direction) {
    Prospect sum = {0};
    for (int first = 0; first < COUNT_OF(outlook->behind); first++) {
        if (!(first >> direction & 1)) continue;
        keep_most(&sum, &outlook->behind[first]);
        for (int i = 0; i < PULLS; i++) sum.pulls[i] += outlook->behind[first].pulls[i];
    }
    return sum;
}

static float share_of(float part, float most) { return most > 0 ? part / most : 0; }

static void see_work(CoverageFrame *frame, const Viewpoint *from) {
    Outlook outlook = {0};
    for (uint32_t i = 0; i < from->world->drone_count; i++)
        if (is_teammate(from, i)) outlook.rivals[outlook.rival_count++] = from->world->drones[i].at;
    look_out(&outlook, from);
    Prospect prospects[DIRECTIONS], most = {0};
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        const Prospect *prospect = &prospects[direction];
        prospects[direction] = prospect_of_move(&outlook, direction);
        keep_most(&most, prospect);
        for (int i = 0; i < PULLS; i++) most.pulls[i] = MAX(most.pulls[i], prospect->pulls[i]);
    }
    if (!most.nearest) return;
    frame->nearest = 1 - squash((float)most.nearest - 1, 4);
    frame->cells = squash((float)outlook.cells, 200);
    frame->yield = squash((float)outlook.yield, 2000);
    frame->best = squash(most.best, 2);
    for (int i = 0; i < PULLS; i++) frame->pulls[i] = squash(most.pulls[i], pull_units[i]);
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        const Prospect *prospect = &prospects[direction];
        SeenHeading *seen = &frame->moves[direction];
        seen->nearest = prospect->nearest == most.nearest;
        seen->best = share_of(prospect->best, most.best);
        for (int i = 0; i < PULLS; i++)
            seen->pulls[i] = share_of(prospect->pulls[i], most.pulls[i]);
    }
}

static void see_yields(CoverageFrame *frame, const Viewpoint *from) {
    const Map *map = &from->mission->map;
    MapCell here = from->world->drones[from->drone].at;
    float edge =
        (float)(2 * from->mission->settings.camera_reach + 1); // what a move brings in view
    for (int row = 0; row < SEEN_YIELDS; row++)
        for (int column = 0; column < SEEN_YIELDS; column++) {
            int x = here.x + column - SEEN_YIELDS / 2, y = here.y + row - SEEN_YIELDS / 2;
            frame->yields[row][column] =
                map_at(map, x, y) & MAP_NO_FLY
                    ? -1
                    : squash(from->coverage->yields[y * map->width + x], edge);
        }
}

static void write_coverage(float *const *frames, const Viewpoint *from) {
    const Drone *self = &from->world->drones[from->drone];
    int home = from->mission->moves_home[cell_index(&from->mission->map, self->at)];
    CoverageFrame frame = {.slack = seen_slack(slack_at(from->mission, self->at, self->budget)),
                           .budget = squash(self->budget, 100),
                           .home = squash((float)home, 20),
                           .on_pad = home == 0};
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        SeenMove way = see_way(from, direction);
        frame.moves[direction] =
            (SeenHeading){.blocked = way.blocked, .homeward = way.homeward, .strands = way.strands};
    }
    see_team(&frame.crowd, &frame.teammates, from);
    see_work(&frame, from);
    see_yields(&frame, from);
    memcpy(frames[0], &frame, sizeof frame);
}

static void describe_coverage(RondoSpec *spec, const Mission *mission) {
    (void)mission;
    describe_features(spec, sizeof(CoverageFrame));
}

const View compact_coverage_view = {describe_coverage, write_coverage};
