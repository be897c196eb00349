// The latest candles' bodies, a dot on the last close that is amber in coin and blue when short,
// and below them a bar for the gain or loss. A line above them is as long as the leverage.
#include "actor/env/canvas.h"
#include "actor/env/trading/trading.h"

enum { SHOWN = 100, CHART_HEIGHT = 50, MARGIN = 3, BAR_HEIGHT = 3 };
_Static_assert((int)SHOWN <= WARM_UP_CANDLES, "every row of an episode has as many before it");

typedef struct {
    double low, high;
} PriceRange;

static PriceRange range_of(const Bar *bars) {
    PriceRange range = {INFINITY, 0};
    for (int i = 0; i < SHOWN; i++) {
        range.low = fmin(range.low, fmin(bars[i].open, bars[i].close));
        range.high = fmax(range.high, fmax(bars[i].open, bars[i].close));
    }
    return range;
}

static float height_of(double price, PriceRange range) {
    double share = range.high > range.low ? (range.high - price) / (range.high - range.low) : 0.5;
    return (float)share * CHART_HEIGHT;
}

// Full to the right at twice the starting worth, and to the left at nothing.
static void draw_worth_bar(const Canvas *canvas, double worth) {
    float top = CHART_HEIGHT + MARGIN, bottom = top + BAR_HEIGHT, middle = SHOWN / 2.0f;
    float end = middle * (float)fmin(worth / STARTING_WORTH, 2);
    canvas_rectangle(canvas, (Box){0, top, SHOWN, bottom}, COLOR_SURFACE);
    canvas_rectangle(canvas, (Box){MIN(middle, end), top, MAX(middle, end), bottom},
                     end < middle ? COLOR_RED : COLOR_GREEN);
}

void trading_draw(const RondoImage *image, const Market *market, const Trader *trader) {
    Box scene = {-MARGIN, -MARGIN, SHOWN + MARGIN, CHART_HEIGHT + BAR_HEIGHT + 2 * MARGIN};
    Canvas canvas = canvas_begin(image, scene, COLOR_BACKGROUND);
    const Bar *bars = market->bars + trader->row + 1 - SHOWN;
    PriceRange range = range_of(bars);
    Point close = {0};
    for (int i = 0; i < SHOWN; i++) {
        Point open = {(float)i + 0.5f, height_of(bars[i].open, range)};
        close = (Point){open.x, height_of(bars[i].close, range)};
        canvas_line(&canvas, open, close, 0.7f, close.y > open.y ? COLOR_RED : COLOR_GREEN);
    }
    double position = trader->account.position;
    canvas_disc(&canvas, close, 1.2f,
                color_mix(COLOR_LINE, position < 0 ? COLOR_BLUE : COLOR_AMBER,
                          (float)fmin(fabs(position), 1)));
    if (fabs(position) > 1) // leverage
        canvas_line(&canvas, (Point){0, -1.5f},
                    (Point){(float)fmin(10 * fabs(position), SHOWN), -1.5f}, 1, COLOR_AMBER);
    draw_worth_bar(&canvas, trader->account.worth);
}
