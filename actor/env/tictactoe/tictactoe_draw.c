// A picture of the board, in cells: crosses for the first player, and rings for the second.
#include "actor/env/canvas.h"
#include "actor/env/tictactoe/tictactoe.h"

static const float BORDER = 0.5f, GAP = 0.04f, STROKE = 0.13f, RADIUS = 0.32f, ARM = 0.22f;

static void draw_cell(const Canvas *canvas, float x, float y, uint8_t mark, Color ground) {
    canvas_rectangle(canvas, (Box){x + GAP, y + GAP, x + 1 - GAP, y + 1 - GAP}, ground);
    Point at = {x + 0.5f, y + 0.5f};
    if (mark == MARK_FIRST) {
        canvas_line(canvas, (Point){at.x - ARM, at.y - ARM}, (Point){at.x + ARM, at.y + ARM},
                    STROKE, COLOR_AMBER);
        canvas_line(canvas, (Point){at.x - ARM, at.y + ARM}, (Point){at.x + ARM, at.y - ARM},
                    STROKE, COLOR_AMBER);
    } else if (mark == MARK_SECOND) {
        canvas_disc(canvas, at, RADIUS, COLOR_BLUE);
        canvas_disc(canvas, at, RADIUS - STROKE, ground);
    }
}

void board_draw(const RondoImage *image, const Board *board) {
    int width = board->rules->width, height = board->rules->height;
    Box scene = {-BORDER, -BORDER, (float)width + BORDER, (float)height + BORDER};
    Canvas canvas = canvas_begin(image, scene, COLOR_BACKGROUND);
    for (int y = 0, cell = 0; y < height; y++)
        for (int x = 0; x < width; x++, cell++) {
            bool wins = board->cells[cell] && board_in_line(board, cell);
            draw_cell(&canvas, (float)x, (float)y, board->cells[cell],
                      wins ? COLOR_LINE : COLOR_SURFACE);
        }
}
