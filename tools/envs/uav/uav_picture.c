// `rondo record -o FILE.svg`: an episode on its map, with a legend and what each drone collected.
// It uses plain shapes and attributes only, so that any converter to PDF draws it alike.
#include <math.h>

#include "tools/chart/chart.h"
#include "tools/envs/uav/uav_extras.h"
#include "tools/envs/uav/uav_log.h"

enum { MAP_SIZE = 480, MAP_LEFT = 44, MAP_TOP = 12, PANEL_WIDTH = 240, LINE_HEIGHT = 18 };
enum { BAR_LEFT = 22, BAR_WIDTH = 130, ARROW_SPACING = 48 };

#define INK "#222222"

typedef struct {
    uint8_t mask, value; // the cells whose byte has that value in those bits
    const char *color, *name;
} CellStyle;

static const CellStyle grounds[] = {
    {MAP_LANDING | MAP_NO_FLY, MAP_LANDING, "#bcd9f5", "Start and landing zone"},
    {MAP_NO_FLY | MAP_OBSTACLE, MAP_NO_FLY, "#f6cfcb", "No-fly zone"},
    {MAP_NO_FLY | MAP_OBSTACLE | MAP_LANDING, MAP_OBSTACLE, "#dcdcdc", "Low building"},
    {MAP_NO_FLY | MAP_OBSTACLE, MAP_NO_FLY | MAP_OBSTACLE, "#8c8c8c", "Tall building (no-fly)"},
};
static const CellStyle target_kinds[] = {
    {0xff, TARGET_COVERED, "#a9dbb0", "Target, covered"},
    {0xff, TARGET_OPEN, "#e8b000", "Target, not covered"},
};

typedef struct {
    double x, y;
} Spot;

typedef struct {
    Buffer *out;
    const FlightLog *log;
    const Map *map;
    const World *world;
    double cell; // its side
    Spot pen;    // the start of the legend's next line
} FlightSheet;

static Spot centre_of(const FlightSheet *sheet, MapCell cell) {
    return (Spot){MAP_LEFT + (cell.x + 0.5) * sheet->cell, MAP_TOP + (cell.y + 0.5) * sheet->cell};
}

// No text here is the user's.
PRINTF_LIKE(4, 5)
static void write_text(Buffer *out, Spot at, const char *anchor, const char *format, ...) {
    char text[128];
    va_list args;
    va_start(args, format);
    text_vformat(text, sizeof text, format, args);
    va_end(args);
    buffer_print(out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">%s</text>\n", at.x, at.y + 4,
                 anchor, text);
}

static void write_box(Buffer *out, Spot corner, double width, double height, const char *fill,
                      const char *stroke) {
    buffer_print(out,
                 "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"%s\" "
                 "stroke=\"%s\" stroke-width=\".8\"/>\n",
                 corner.x, corner.y, width, height, fill, stroke);
}

static void write_disc(Buffer *out, Spot at, double radius, const char *fill, const char *stroke) {
    buffer_print(out,
                 "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f\" fill=\"%s\" stroke=\"%s\" "
                 "stroke-width=\"1.2\"/>\n",
                 at.x, at.y, radius, fill, stroke);
}

// Returns the middle of the line's symbol.
static Spot add_legend(FlightSheet *sheet, const char *text) {
    Spot symbol = {sheet->pen.x + 8, sheet->pen.y};
    write_text(sheet->out, (Spot){symbol.x + 14, symbol.y}, "start", "%s", text);
    sheet->pen.y += LINE_HEIGHT;
    return symbol;
}

// The map -----------------------------------------------------------------------------------------

// Squares of `side` cells, so that the ground shows around smaller ones.
static void write_cells(FlightSheet *sheet, const uint8_t *cells, const CellStyle *kind,
                        double side) {
    Buffer squares = {0};
    double size = side * sheet->cell;
    for (int at = 0, width = sheet->map->width; at < (int)cell_count(sheet->map); at++) {
        if ((cells[at] & kind->mask) != kind->value) continue;
        Spot spot = centre_of(sheet, (MapCell){(int16_t)(at % width), (int16_t)(at / width)});
        buffer_print(&squares, "M%.2f %.2fh%.2fv%.2fh%.2fz", spot.x - size / 2, spot.y - size / 2,
                     size, size, -size);
    }
    if (!squares.size) return;
    buffer_print(sheet->out, "<path fill=\"%s\" d=\"%s\"/>\n", kind->color, squares.data);
    buffer_free(&squares);
    Spot symbol = add_legend(sheet, kind->name);
    write_box(sheet->out, (Spot){symbol.x - 7 * side, symbol.y - 7 * side}, 14 * side, 14 * side,
              kind->color, "none");
}

// The greatest of 1, 2, 5, 10 and so on that is at most `limit`.
static double round_below(double limit) {
    double power = pow(10, floor(log10(limit))), factor = limit / power;
    return power * (factor >= 5 ? 5 : factor >= 2 ? 2 : 1);
}

static void write_axes(const FlightSheet *sheet) {
    Buffer *out = sheet->out;
    const Map *map = sheet->map;
    double width = map->width * sheet->cell, height = map->height * sheet->cell,
           bottom = MAP_TOP + height;
    write_box(out, (Spot){MAP_LEFT, MAP_TOP}, width, height, "none", INK);
    int longest = MAX(map->width, map->height), step = (int)round_below(fmax(longest / 5.0, 1));
    for (int i = 0; i < longest; i += step) {
        Spot at = centre_of(sheet, (MapCell){(int16_t)i, (int16_t)i});
        if (i < map->width) {
            write_box(out, (Spot){at.x - 0.4, bottom}, 0.8, 4, INK, "none");
            write_text(out, (Spot){at.x, bottom + 13}, "middle", "%d", i);
        }
        if (i < map->height) {
            write_box(out, (Spot){MAP_LEFT - 4, at.y - 0.4}, 4, 0.8, INK, "none");
            write_text(out, (Spot){MAP_LEFT - 7, at.y}, "end", "%d", i);
        }
    }
    write_text(out, (Spot){MAP_LEFT + width / 2, bottom + 30}, "middle", "x (cells)");
    buffer_print(out, "<g transform=\"rotate(-90)\">");
    write_text(out, (Spot){-fmax(MAP_TOP + height / 2, 28), 9}, "middle", "y (cells)");
    buffer_print(out, "</g>\n");
}

static void write_scale(FlightSheet *sheet) {
    double per_metre = sheet->cell / sheet->log->mission->settings.radio.cell_size;
    double metres = round_below(BAR_WIDTH / per_metre), length = metres * per_metre;
    Spot at = sheet->pen;
    buffer_print(sheet->out,
                 "<path class=\"scale\" fill=\"none\" stroke=\"" INK
                 "\" d=\"M%.1f %.1fv8m0 -4h%.1fm0 -4v8\"/>\n",
                 at.x + 1, at.y - 4, length);
    write_text(sheet->out, (Spot){at.x + length + 8, at.y}, "start", "%g m", metres);
    sheet->pen.y += LINE_HEIGHT;
}

// Drones ------------------------------------------------------------------------------------------

// Each drone keeps to a lane of its own within the cells.
static Spot lane_of(const FlightSheet *sheet, uint32_t drone, MapCell cell) {
    double count = sheet->world->drone_count,
           shift = (drone - (count - 1) / 2) * fmin(0.22, 0.8 / count) * sheet->cell;
    Spot spot = centre_of(sheet, cell);
    return (Spot){spot.x + shift, spot.y + shift};
}

static void begin_path(Buffer *out, uint32_t drone) {
    buffer_print(
        out,
        "<path fill=\"none\" stroke=\"%s\" stroke-width=\"1.8\" stroke-linejoin=\"round\"%s d=\"",
        chart_color((int)drone), drone >= CHART_COLORS ? " stroke-dasharray=\"5 2\"" : "");
}

static void write_arrow(Buffer *out, Spot from, Spot to, const char *color) {
    double length = hypot(to.x - from.x, to.y - from.y);
    double u = 3.5 * (to.x - from.x) / length, v = 3.5 * (to.y - from.y) / length;
    Spot at = {(from.x + to.x) / 2, (from.y + to.y) / 2};
    buffer_print(out, "<path fill=\"%s\" d=\"M%.1f %.1fL%.1f %.1fL%.1f %.1fz\"/>\n", color,
                 at.x + 1.3 * u, at.y + 1.3 * v, at.x - u - v, at.y - v + u, at.x - u + v,
                 at.y - v - u);
}

static void write_start(Buffer *out, Spot at, const char *color) {
    write_box(out, (Spot){at.x - 4.5, at.y - 4.5}, 9, 9, "#ffffff", color);
}

static void write_end(Buffer *out, Spot at, int state, const char *color) {
    if (state == DRONE_FLYING) return;
    buffer_print(out,
                 state == DRONE_LANDED ? "<path fill=\"%s\" stroke=\"#ffffff\" stroke-width=\".8\" "
                                         "d=\"M%.1f %.1fm0 -6l6 6l-6 6l-6 -6z\"/>\n"
                                       : "<path stroke=\"%s\" stroke-width=\"2.5\" d=\"M%.1f "
                                         "%.1fm-5 -5l10 10m0 -10l-10 10\"/>\n",
                 color, at.x, at.y);
}

// Returns whether it ever stayed in a cell.
static bool write_path(const FlightSheet *sheet, uint32_t drone) {
    const FlightLog *log = sheet->log;
    const char *color = chart_color((int)drone);
    Buffer marks = {0};
    Spot start = lane_of(sheet, drone, log->moves[drone].after.at), at = start;
    double flown = ARROW_SPACING / 2.0;
    bool stayed = false, stays = false;
    begin_path(sheet->out, drone);
    buffer_print(sheet->out, "M%.1f %.1f", at.x, at.y);
    for (const LoggedMove *move = log->moves; move < log->moves + log->count; move++) {
        if (move->drone != drone || move->step == 0 || move->after.state == DRONE_LANDED) continue;
        Spot to = lane_of(sheet, drone, move->after.at);
        bool moved = to.x != at.x || to.y != at.y;
        if (!moved && !stays) write_disc(&marks, at, 3, "#ffffff", color);
        stayed |= stays = !moved;
        if (!moved) continue;
        buffer_print(sheet->out, "L%.1f %.1f", to.x, to.y);
        flown += sheet->cell;
        if (flown >= ARROW_SPACING) write_arrow(&marks, at, to, color), flown = 0;
        at = to;
    }
    buffer_print(sheet->out, "\"/>\n%s", marks.size ? marks.data : "");
    buffer_free(&marks);
    write_start(sheet->out, start, color);
    write_end(sheet->out, at, sheet->world->drones[drone].state, color);
    return stayed;
}

static void write_drones(FlightSheet *sheet) {
    static const char *const endings[] = {
        [DRONE_LANDED] = "Landing", [DRONE_EMPTY] = "Out of flying time"};
    Buffer *out = sheet->out;
    bool stayed = false, ended[COUNT_OF(endings)] = {false};
    for (uint32_t i = 0; i < sheet->world->drone_count; i++) {
        stayed |= write_path(sheet, i);
        ended[sheet->world->drones[i].state] = true;
        int budget = sheet->log->moves[i].after.budget;
        char text[64];
        text_format(text, sizeof text, "Drone %u: %d of %d steps", i + 1,
                    budget - sheet->world->drones[i].budget, budget);
        Spot symbol = add_legend(sheet, text);
        begin_path(out, i);
        buffer_print(out, "M%.1f %.1fh16\"/>\n", symbol.x - 8, symbol.y);
    }
    write_start(out, add_legend(sheet, "Start"), INK);
    for (int state = DRONE_LANDED; state <= DRONE_EMPTY; state++)
        if (ended[state]) write_end(out, add_legend(sheet, endings[state]), state, INK);
    if (stayed) write_disc(out, add_legend(sheet, "Hovering"), 3, "#ffffff", INK);
}

// What was collected ------------------------------------------------------------------------------

static void write_slice(Buffer *out, Spot at, double radius, double from, double to,
                        const char *color) {
    buffer_print(out, "<path fill=\"%s\" d=\"M%.1f %.1f", color, at.x, at.y);
    for (int i = 0; i <= 2; i++) { // in halves, since one arc cannot be a whole circle
        double angle = 2 * M_PI * (from + (to - from) * i / 2);
        buffer_print(out, i ? "A%.1f %.1f 0 0 1 " : "L", radius, radius);
        buffer_print(out, "%.2f %.2f", at.x + radius * sin(angle), at.y - radius * cos(angle));
    }
    buffer_print(out, "z\"/>\n");
}

static void write_device(const FlightSheet *sheet, uint32_t device) {
    const double radius = 9.5;
    Spot at = centre_of(sheet, sheet->world->devices[device].at);
    write_disc(sheet->out, at, radius, "#ffffff", "none");
    double done = 0;
    for (uint32_t i = 0; i < sheet->world->drone_count; i++) {
        double share = sheet->log->taken[device][i] / sheet->world->devices[device].held;
        if (share > 0.002)
            write_slice(sheet->out, at, radius, done, done + share, chart_color((int)i));
        done += share;
    }
    write_disc(sheet->out, at, radius, "none", INK);
    write_disc(sheet->out, at, 6, "#ffffff", "none");
    buffer_print(sheet->out, "<g font-size=\"9\" font-weight=\"bold\">");
    write_text(sheet->out, (Spot){at.x, at.y - 0.8}, "middle", "%u", device + 1);
    buffer_print(sheet->out, "</g>\n");
}

static void write_heading(FlightSheet *sheet, const char *text) {
    sheet->pen.y += LINE_HEIGHT / 2.0;
    buffer_print(sheet->out, "<g font-weight=\"bold\">");
    write_text(sheet->out, sheet->pen, "start", "%s", text);
    buffer_print(sheet->out, "</g>\n");
    sheet->pen.y += LINE_HEIGHT;
}

// The bar of `longest` has the full width.
static void write_bar(FlightSheet *sheet, const float *taken, double held, double longest,
                      int decimals) {
    Spot start = {sheet->pen.x + BAR_LEFT, sheet->pen.y - 5};
    double unit = BAR_WIDTH / longest, done = 0;
    for (uint32_t i = 0; i < sheet->world->drone_count; done += taken[i++])
        if (taken[i] > 0)
            write_box(sheet->out, (Spot){start.x + unit * done, start.y}, unit * taken[i], 10,
                      chart_color((int)i), "none");
    write_box(sheet->out, start, unit * held, 10, "none", INK);
    write_text(sheet->out, (Spot){sheet->pen.x + PANEL_WIDTH - 14, sheet->pen.y}, "end",
               "%.*f / %.*f", decimals, done, decimals, held);
    sheet->pen.y += LINE_HEIGHT - 2;
}

static void write_devices(FlightSheet *sheet) {
    const World *world = sheet->world;
    Spot symbol = add_legend(sheet, "Device, and the share collected");
    write_slice(sheet->out, symbol, 7, 0, 0.7, chart_color(CHART_GREY));
    write_disc(sheet->out, symbol, 7, "none", INK);
    write_disc(sheet->out, symbol, 4, "#ffffff", "none");
    write_scale(sheet);
    write_heading(sheet, "Data collected from each device");
    float most = 0;
    for (uint32_t i = 0; i < world->device_count; i++) most = MAX(most, world->devices[i].held);
    for (uint32_t i = 0; i < world->device_count; i++) {
        write_device(sheet, i);
        write_text(sheet->out, (Spot){sheet->pen.x + BAR_LEFT - 6, sheet->pen.y}, "end", "%u",
                   i + 1);
        write_bar(sheet, sheet->log->taken[i], world->devices[i].held, most,
                  most < 1 ? 3 : most < 100);
    }
}

static void write_covered(FlightSheet *sheet) {
    const FlightLog *log = sheet->log;
    int targets =
        (int)cell_count(sheet->map) - count_targets(&log->flight, log->mission, TARGET_NONE);
    write_scale(sheet);
    write_heading(sheet, "Target cells covered");
    write_bar(sheet, log->taken[0], targets, MAX(targets, 1), 0);
}

static void write_caption(FlightSheet *sheet) {
    float metrics[UAV_METRICS];
    flight_report(metrics, &sheet->log->flight, sheet->log->mission);
    uint32_t landed = 0;
    for (uint32_t i = 0; i < sheet->world->drone_count; i++)
        landed += sheet->world->drones[i].state == DRONE_LANDED;
    char text[64];
    text_format(
        text, sizeof text, "%.1f%% %s, %u of %u landed", 100.0 * metrics[UAV_METRIC_COLLECTED],
        sheet->world->device_count ? "collected" : "covered", landed, sheet->world->drone_count);
    write_heading(sheet, text);
}

static void write_picture(Buffer *file, const FlightLog *log, bool captioned) {
    const Map *map = &log->mission->map;
    const uint8_t *targets = log->flight.coverage.targets;
    Buffer body = {0};
    double cell = (double)MAP_SIZE / MAX(map->width, map->height);
    FlightSheet sheet = {&body, log,
                         map,   &log->flight.world,
                         cell,  {MAP_LEFT + map->width * cell + 22, MAP_TOP + 7}};
    for (int i = 0; i < COUNT_OF(grounds); i++) write_cells(&sheet, map->cells, &grounds[i], 1);
    for (int i = 0; targets && i < COUNT_OF(target_kinds); i++)
        write_cells(&sheet, targets, &target_kinds[i], 0.72);
    write_axes(&sheet);
    write_drones(&sheet);
    (targets ? write_covered : write_devices)(&sheet);
    if (captioned) write_caption(&sheet);
    double width = ceil(sheet.pen.x + PANEL_WIDTH),
           height = ceil(fmax(sheet.pen.y, MAP_TOP + map->height * cell + 42));
    buffer_print(file,
                 SVG_RECORDING_MARK
                 " xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" width=\"%g\" height=\"%g\" "
                 "viewBox=\"0 0 %g %g\" fill=\"" INK
                 "\" font-family=\"Helvetica, Arial, sans-serif\" font-size=\"12\">\n"
                 "<title>Drones' paths on the map</title>\n",
                 width, height, width, height);
    write_box(file, (Spot){0, 0}, width, height, "#ffffff", "none");
    buffer_print(file, "%s</svg>\n", body.data);
    buffer_free(&body);
}

bool uav_record_svg(Buffer *file, Playback *playback, int64_t steps, bool captioned, Error *err) {
    FlightLog log;
    bool ok = flight_log_record(&log, playback, steps, err);
    if (ok) write_picture(file, &log, captioned);
    flight_log_free(&log);
    return ok;
}
