// Anti-aliased shapes on a RondoImage, placed in a scene's own units, with y growing downward. The
// same calls give the same pixels on any machine. What falls outside the image is cut off.
#pragma once

#include "actor/env/env.h"

typedef uint32_t Color; // 0xRRGGBB

// The palette of all built-in environments.
enum {
    COLOR_BACKGROUND = 0x151b26,
    COLOR_SURFACE = 0x1f2838,
    COLOR_LINE = 0x5b6b85,
    COLOR_LIGHT = 0xe9eef5,
    COLOR_BLUE = 0x4d9de8,
    COLOR_GREEN = 0x4cd68a,
    COLOR_AMBER = 0xf5b841,
    COLOR_RED = 0xf25c5c,
};

typedef struct {
    float x, y;
} Point;

typedef struct {
    float left, top, right, bottom;
} Box;

typedef struct {
    RondoImage image;
    float scale;  // pixels to a unit
    Point origin; // in pixels
} Canvas;

// Fills the image with the background, and centres `scene` in it, as large as will fit.
Canvas canvas_begin(const RondoImage *image, Box scene, Color background);

void canvas_rectangle(const Canvas *canvas, Box box, Color color);
void canvas_disc(const Canvas *canvas, Point centre, float radius, Color color);
void canvas_line(const Canvas *canvas, Point from, Point to, float thickness,
                 Color color); // round ends

// From `a` at 0 to `b` at 1.
Color color_mix(Color a, Color b, float share);

// The point at `distance` from `from`, at an angle clockwise from straight up.
Point point_towards(Point from, double angle, double distance);
