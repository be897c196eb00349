// A picture of Snake, in cells.
#include <stdlib.h>

#include "actor/env/canvas.h"
#include "actor/env/snake/snake.h"

static const float BORDER = 0.5f, BODY_THICKNESS = 0.72f;

// From the centre of a cell: ahead in the heading, and to the right of it.
static Point point_near(const Place *place, int heading, float ahead, float right) {
    static const Point directions[HEADINGS] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}};
    Point way = directions[heading];
    return (Point){(float)place->x + 0.5f + ahead * way.x - right * way.y,
                   (float)place->y + 0.5f + ahead * way.y + right * way.x};
}

static Point centre_of(const Place *place) { return point_near(place, HEADING_RIGHT, 0, 0); }

// A link through an edge is drawn twice, leaving and arriving. The border hides its loose ends.
static void draw_link(const Canvas *canvas, const Place *from, const Place *to, int heading,
                      Color color) {
    if (abs(to->x - from->x) + abs(to->y - from->y) == 1) {
        canvas_line(canvas, centre_of(from), centre_of(to), BODY_THICKNESS, color);
        return;
    }
    canvas_line(canvas, centre_of(from), point_near(from, heading, 0.5f, 0), BODY_THICKNESS, color);
    canvas_line(canvas, point_near(to, heading, -0.5f, 0), centre_of(to), BODY_THICKNESS, color);
}

static void draw_body(const Canvas *canvas, const Snake *snake) {
    const Place *places = snake->map->places;
    for (int i = 1, cell = snake->tail; i < snake->length; i++) {
        int heading = snake_link(snake, cell), next = snake_neighbour(snake, cell, heading);
        Color color = color_mix(COLOR_BLUE, COLOR_GREEN, (float)i / (float)(snake->length - 1));
        draw_link(canvas, &places[cell], &places[next], heading, color);
        cell = next;
    }
}

static void draw_head(const Canvas *canvas, const Place *head, int heading) {
    canvas_disc(canvas, centre_of(head), 0.48f, COLOR_GREEN);
    for (int side = -1; side <= 1; side += 2) {
        float right = 0.2f * (float)side;
        canvas_disc(canvas, point_near(head, heading, 0.12f, right), 0.15f, COLOR_LIGHT);
        canvas_disc(canvas, point_near(head, heading, 0.17f, right), 0.08f, COLOR_BACKGROUND);
    }
}

static void draw_border(const Canvas *canvas, Box outer, Color color) {
    Box inner = {outer.left + BORDER, outer.top + BORDER, outer.right - BORDER,
                 outer.bottom - BORDER};
    canvas_rectangle(canvas, (Box){outer.left, outer.top, outer.right, inner.top}, color);
    canvas_rectangle(canvas, (Box){outer.left, inner.bottom, outer.right, outer.bottom}, color);
    canvas_rectangle(canvas, (Box){outer.left, outer.top, inner.left, outer.bottom}, color);
    canvas_rectangle(canvas, (Box){inner.right, outer.top, outer.right, outer.bottom}, color);
}

void snake_draw(const RondoImage *image, const void *state) {
    const Snake *snake = state;
    const SnakeMap *map = snake->map;
    float width = (float)map->width, height = (float)map->height;
    Box scene = {-BORDER, -BORDER, width + BORDER, height + BORDER};
    Canvas canvas = canvas_begin(image, scene, COLOR_BACKGROUND);
    canvas_rectangle(&canvas, (Box){0, 0, width, height}, COLOR_SURFACE);
    canvas_disc(&canvas, centre_of(&map->places[snake->food]), 0.42f, COLOR_RED);
    draw_body(&canvas, snake);
    draw_head(&canvas, &map->places[snake->head], snake->heading);
    draw_border(&canvas, scene, map->wrap ? COLOR_BACKGROUND : COLOR_LINE);
}
