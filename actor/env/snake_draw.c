// A picture of Snake, in cells.
#include "actor/env/canvas.h"
#include "actor/env/snake.h"

static const float BORDER = 0.5f, BODY_THICKNESS = 0.72f;

// From the centre of a cell: ahead in the heading, and to the right of it.
static Point point_near(Cell cell, int heading, float ahead, float right) {
    Cell offset = heading_offset(heading);
    float dx = (float)offset.x, dy = (float)offset.y;
    return (Point){(float)cell.x + 0.5f + ahead * dx - right * dy,
                   (float)cell.y + 0.5f + ahead * dy + right * dx};
}

static Point centre_of(Cell cell) { return point_near(cell, HEADING_RIGHT, 0, 0); }

// Each link is drawn as two halves, which part where the snake passes through an edge.
static void draw_body(const Canvas *canvas, const Snake *snake) {
    Cell cell = snake->tail;
    for (int i = 1; i < snake->length; i++) {
        int heading = snake_link(snake, cell);
        Cell next = snake_neighbour(snake, cell, heading);
        Color color = color_mix(COLOR_BLUE, COLOR_GREEN, (float)i / (float)(snake->length - 1));
        canvas_line(canvas, centre_of(cell), point_near(cell, heading, 0.5f, 0), BODY_THICKNESS,
                    color);
        canvas_line(canvas, point_near(next, heading, -0.5f, 0), centre_of(next), BODY_THICKNESS,
                    color);
        cell = next;
    }
}

static void draw_head(const Canvas *canvas, const Snake *snake) {
    canvas_disc(canvas, centre_of(snake->head), 0.48f, COLOR_GREEN);
    for (int side = -1; side <= 1; side += 2) {
        float right = 0.2f * (float)side;
        canvas_disc(canvas, point_near(snake->head, snake->heading, 0.12f, right), 0.15f,
                    COLOR_LIGHT);
        canvas_disc(canvas, point_near(snake->head, snake->heading, 0.17f, right), 0.08f,
                    COLOR_BACKGROUND);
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
    float width = (float)snake->width, height = (float)snake->height;
    Box scene = {-BORDER, -BORDER, width + BORDER, height + BORDER};
    Canvas canvas = canvas_begin(image, scene, COLOR_BACKGROUND);
    canvas_rectangle(&canvas, (Box){0, 0, width, height}, COLOR_SURFACE);
    canvas_disc(&canvas, centre_of(snake->food), 0.42f, COLOR_RED);
    draw_body(&canvas, snake);
    draw_head(&canvas, snake);
    draw_border(&canvas, scene, snake->wrap ? COLOR_BACKGROUND : COLOR_LINE);
}
