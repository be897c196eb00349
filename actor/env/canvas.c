#include "actor/env/canvas.h"

#include "common/base/dmath.h"

enum { OPAQUE = 256 };

// The pixels from `first` up to `end` along one axis.
typedef struct {
    int first, end;
} PixelRun;

static PixelRun run_covering(float low, float high, uint32_t size) {
    float first = fmath_clamp(low, 0, (float)size), end = fmath_clamp(high, 0, (float)size);
    return first < end ? (PixelRun){(int)first, (int)ceilf(end)} : (PixelRun){0, 0};
}

static int alpha_of(float share) { return (int)(fmath_clamp(share, 0, 1) * OPAQUE + 0.5f); }
static int channel_of(Color color, int channel) {
    return (int)(color >> (16 - 8 * channel) & 0xff);
}
static int mix(int under, int over, int alpha) {
    return (under * (OPAQUE - alpha) + over * alpha + OPAQUE / 2) / OPAQUE;
}

static inline void blend(const Canvas *canvas, int x, int y, Color color, float coverage) {
    uint8_t *pixel = canvas->image.pixels + ((size_t)y * canvas->image.width + (size_t)x) * 3;
    if (coverage >= 1) {
        for (int c = 0; c < 3; c++) pixel[c] = (uint8_t)channel_of(color, c);
        return;
    }
    int alpha = alpha_of(coverage);
    for (int c = 0; c < 3; c++) pixel[c] = (uint8_t)mix(pixel[c], channel_of(color, c), alpha);
}

static Point to_pixels(const Canvas *canvas, Point point) {
    return (Point){canvas->origin.x + point.x * canvas->scale,
                   canvas->origin.y + point.y * canvas->scale};
}

Canvas canvas_begin(const RondoImage *image, Box scene, Color background) {
    size_t row_bytes = (size_t)image->width * 3;
    for (uint32_t y = 0; y < image->height; y++) {
        uint8_t *row = image->pixels + y * row_bytes;
        if (y > 0)
            memcpy(row, image->pixels, row_bytes);
        else
            for (size_t i = 0; i < row_bytes; i++)
                row[i] = (uint8_t)channel_of(background, (int)(i % 3));
    }
    float width = (float)image->width, height = (float)image->height;
    float scale = MIN(width / (scene.right - scene.left), height / (scene.bottom - scene.top));
    Point origin = {(width - (scene.left + scene.right) * scale) / 2,
                    (height - (scene.top + scene.bottom) * scale) / 2};
    return (Canvas){*image, scale, origin};
}

// How much of a pixel's side lies between low and high.
static float overlap(int pixel, float low, float high) {
    return MIN((float)pixel + 1, high) - MAX((float)pixel, low);
}

void canvas_rectangle(const Canvas *canvas, Box box, Color color) {
    Point low = to_pixels(canvas, (Point){box.left, box.top});
    Point high = to_pixels(canvas, (Point){box.right, box.bottom});
    PixelRun columns = run_covering(low.x, high.x, canvas->image.width);
    PixelRun rows = run_covering(low.y, high.y, canvas->image.height);
    for (int y = rows.first; y < rows.end; y++)
        for (int x = columns.first; x < columns.end; x++)
            blend(canvas, x, y, color, overlap(x, low.x, high.x) * overlap(y, low.y, high.y));
}

// Coverage fades over the one pixel that straddles the outline.
void canvas_line(const Canvas *canvas, Point from, Point to, float thickness, Color color) {
    Point a = to_pixels(canvas, from), b = to_pixels(canvas, to), along = {b.x - a.x, b.y - a.y};
    float width = thickness * canvas->scale, reach = (width + 1) / 2;
    float length_squared = along.x * along.x + along.y * along.y;
    float inverse = length_squared > 1e-12f ? 1 / length_squared : 0;
    PixelRun columns =
        run_covering(MIN(a.x, b.x) - reach, MAX(a.x, b.x) + reach, canvas->image.width);
    PixelRun rows =
        run_covering(MIN(a.y, b.y) - reach, MAX(a.y, b.y) + reach, canvas->image.height);

    for (int y = rows.first; y < rows.end; y++) {
        for (int x = columns.first; x < columns.end; x++) {
            Point offset = {(float)x + 0.5f - a.x, (float)y + 0.5f - a.y};
            float nearest = fmath_clamp((offset.x * along.x + offset.y * along.y) * inverse, 0, 1);
            float dx = offset.x - nearest * along.x, dy = offset.y - nearest * along.y;
            float coverage = reach - sqrtf(dx * dx + dy * dy);
            if (coverage > 0) blend(canvas, x, y, color, MIN(coverage, width));
        }
    }
}

void canvas_disc(const Canvas *canvas, Point centre, float radius, Color color) {
    canvas_line(canvas, centre, centre, 2 * radius, color);
}

Color color_mix(Color a, Color b, float share) {
    Color mixed = 0;
    for (int c = 0; c < 3; c++)
        mixed = mixed << 8 | (Color)mix(channel_of(a, c), channel_of(b, c), alpha_of(share));
    return mixed;
}

Point point_towards(Point from, double angle, double distance) {
    SinCos direction = dmath_sincos(angle);
    return (Point){from.x + (float)(distance * direction.sin),
                   from.y - (float)(distance * direction.cos)};
}
