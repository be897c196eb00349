#include "actor/env/uav/draw.h"

#include <math.h>

#include "actor/env/canvas.h"

static const float MARGIN = 0.5f;

static Point centre_of(MapCell cell) { return (Point){(float)cell.x + 0.5f, (float)cell.y + 0.5f}; }

static Color ground_color(uint8_t flags) {
    if (flags & MAP_OBSTACLE)
        return flags & MAP_NO_FLY ? COLOR_LINE : color_mix(COLOR_SURFACE, COLOR_LINE, 0.4f);
    if (flags & MAP_NO_FLY) return color_mix(COLOR_SURFACE, COLOR_RED, 0.4f);
    return flags & MAP_LANDING ? color_mix(COLOR_SURFACE, COLOR_BLUE, 0.7f) : COLOR_SURFACE;
}

// On whole pixels, so that no seams show between cells.
static Point corner_of(const Canvas *canvas, int x, int y) {
    return (Point){roundf(canvas->origin.x + (float)x * canvas->scale),
                   roundf(canvas->origin.y + (float)y * canvas->scale)};
}

static void draw_ground(const Canvas *canvas, const Map *map) {
    Canvas pixels = {.image = canvas->image, .scale = 1};
    for (int y = 0; y < map->height; y++)
        for (int x = 0; x < map->width; x++) {
            Point from = corner_of(canvas, x, y), to = corner_of(canvas, x + 1, y + 1);
            canvas_rectangle(&pixels, (Box){from.x, from.y, to.x, to.y},
                             ground_color(map_at(map, x, y)));
        }
}

static void draw_targets(const Canvas *canvas, const uint8_t *targets, const Map *map) {
    for (int y = 0; y < map->height; y++)
        for (int x = 0; x < map->width; x++) {
            uint8_t target = targets[y * map->width + x];
            if (target == TARGET_NONE) continue;
            Box box = {(float)x + 0.2f, (float)y + 0.2f, (float)x + 0.8f, (float)y + 0.8f};
            canvas_rectangle(canvas, box, target == TARGET_OPEN ? COLOR_AMBER : COLOR_GREEN);
        }
}

// The amber area is the data that is left, and the green around it what has been collected.
static void draw_device(const Canvas *canvas, const GroundDevice *device, float most) {
    float radius = 0.3f + 0.4f * sqrtf(device->held / most);
    Point centre = centre_of(device->at);
    if (device->left < device->held) canvas_disc(canvas, centre, radius, COLOR_GREEN);
    if (device->left > 0)
        canvas_disc(canvas, centre, radius * sqrtf(device->left / device->held), COLOR_AMBER);
}

// Four rotors, and in the air a bar for the budget that is left.
static void draw_drone(const Canvas *canvas, const Drone *drone, float most) {
    static const Color colors[] = {
        [DRONE_FLYING] = COLOR_LIGHT, [DRONE_LANDED] = COLOR_GREEN, [DRONE_EMPTY] = COLOR_RED};
    Point centre = centre_of(drone->at);
    for (int rotor = 0; rotor < 4; rotor++) {
        Point end = point_towards(centre, (rotor + 0.5) * M_PI / 2, 0.42);
        canvas_line(canvas, centre, end, 0.16f, colors[drone->state]);
        canvas_disc(canvas, end, 0.2f, colors[drone->state]);
    }
    if (drone->state != DRONE_FLYING) return;
    Box bar = {centre.x - 0.6f, centre.y + 0.62f, centre.x + 0.6f, centre.y + 0.82f};
    canvas_rectangle(canvas, bar, COLOR_BACKGROUND);
    bar.right = bar.left + (bar.right - bar.left) * (float)drone->budget / most;
    canvas_rectangle(canvas, bar, COLOR_LIGHT);
}

enum { COLOR_TURN = 0xff4dff }; // like nothing else on the map

// Drones that observe the picture must be able to tell which of them is to move.
static void mark_turn(const Canvas *canvas, const World *world) {
    if (world->drone_count == 1 || world_is_over(world)) return;
    canvas_disc(canvas, centre_of(world->drones[world->turn].at), 0.45f, COLOR_TURN);
}

static Canvas draw_city(const RondoImage *image, const Flight *flight, const Mission *mission) {
    const Map *map = &mission->map;
    const World *world = &flight->world;
    Box scene = {-MARGIN, -MARGIN, (float)map->width + MARGIN, (float)map->height + MARGIN};
    Canvas canvas = canvas_begin(image, scene, COLOR_BACKGROUND);
    draw_ground(&canvas, map);
    if (flight->coverage.targets) draw_targets(&canvas, flight->coverage.targets, map);
    for (uint32_t i = 0; i < world->device_count; i++)
        draw_device(&canvas, &world->devices[i], (float)mission->settings.device_data.high);
    return canvas;
}

void flight_draw(const RondoImage *image, const Flight *flight, const Mission *mission) {
    const World *world = &flight->world;
    Canvas canvas = draw_city(image, flight, mission);
    for (uint32_t i = 0; i < world->drone_count; i++)
        draw_drone(&canvas, &world->drones[i], (float)mission->settings.budget.high);
    mark_turn(&canvas, world);
}

// Paths -------------------------------------------------------------------------------------------

static const Color path_colors[] = {0x5ee6f0, 0xf58ae0, 0xb9a0ff, 0xff9a62};

// Off the centre, so that drones which share a street keep lines of their own.
static Point lane_of(MapCell cell, uint32_t drone) {
    static const float shifts[COUNT_OF(path_colors)] = {0, 0.22f, -0.22f, 0.4f};
    float shift = shifts[drone % COUNT_OF(shifts)];
    Point centre = centre_of(cell);
    return (Point){centre.x + shift, centre.y + shift};
}

static void draw_path(const Canvas *canvas, const Waypoints *steps, size_t count, uint32_t drone) {
    Color color = path_colors[drone % COUNT_OF(path_colors)];
    float thickness = MAX(0.18f, 0.7f / canvas->scale);
    for (size_t i = 1; i < count; i++) {
        MapCell from = steps[i - 1].at[drone], to = steps[i].at[drone];
        if (!cell_equal(from, to))
            canvas_line(canvas, lane_of(from, drone), lane_of(to, drone), thickness, color);
    }
}

void flight_draw_with_paths(const RondoImage *image, const Flight *flight, const Mission *mission,
                            const Waypoints *steps, size_t count) {
    const World *world = &flight->world;
    Canvas canvas = draw_city(image, flight, mission);
    for (uint32_t i = 0; i < world->drone_count; i++) draw_path(&canvas, steps, count, i);
    for (uint32_t i = 0; i < world->drone_count; i++) {
        draw_drone(&canvas, &world->drones[i], (float)mission->settings.budget.high);
        canvas_disc(&canvas, centre_of(world->drones[i].at), 0.22f,
                    path_colors[i % COUNT_OF(path_colors)]);
    }
}
