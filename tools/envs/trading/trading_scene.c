// Above, the price with each trade, shaded green by the share in coin, and red when short.
// Below, the net worth beside that of buying and holding. The chart fills from the left and then
// turns a page: that is easier to follow than scrolling, and few pixels change between frames.
#include "actor/env/trading/trading.h"
#include "tools/envs/trading/trading_extras.h"
#include "tools/picture/lettering.h"

enum { LEAD_IN = 30, PAGE = 100, SHOWN = LEAD_IN + PAGE }; // candles
enum { LABELLED_WIDTH = 360, LABELLED_HEIGHT = 200, AXIS_LETTERS = 8 };
_Static_assert((int)LEAD_IN <= WARM_UP_CANDLES, "an episode's first row has as many before it");

// At the close of one step's candle.
typedef struct {
    Trader policy;
    Account holder;
    Order traded; // on balance, in the step
} ScenePoint;

typedef struct {
    Canvas canvas; // in pixels
    const ScenePoint *moments;
    const char *symbol;
    const Bar *bars;      // by step, and so valid from -LEAD_IN
    int first, now, last; // steps on this page
    int dot;              // of the lettering; 0 if there is no room for it
    float pen;
} ChartPage;

typedef struct {
    Box box;
    double low, high;
} Panel;

static const ScenePoint *latest_moment(const SceneState *state) {
    return (const ScenePoint *)(state->history.data + state->history.size) - 1;
}

static double coin_held(const Market *market, const Trader *trader) {
    return trader->account.position * trader->account.worth / market->bars[trader->row].close;
}

static void trading_scene_note(SceneState *state) {
    ScenePoint now = {.policy = *trading_trader(state->vector, 0)};
    const Market *market = market_at(state->task->handle, now.policy.symbol);
    now.holder = now.policy.account;
    if (state->history.size) {
        const Trader *before = &latest_moment(state)->policy;
        now.holder = latest_moment(state)->holder;
        market_trade(market, &now.holder, 1, before->row);
        if (now.policy.account.trades > before->account.trades)
            now.traded =
                coin_held(market, &now.policy) > coin_held(market, before) ? ORDER_BUY : ORDER_SELL;
    }
    buffer_add(&state->history, &now, sizeof now);
}

static Label gain_of(const Account *account) {
    Label label;
    double percent = account->ruined ? -100 : 100 * expm1(account->log_return);
    text_format(label.text, sizeof label.text, percent < 1e6 ? "%+.1f%%" : "%+.1e%%", percent);
    return label;
}

static void trading_scene_score(char *text, size_t size, const SceneState *state) {
    const ScenePoint *now = latest_moment(state);
    text_format(text, size, "policy %s  buy and hold %s", gain_of(&now->policy.account).text,
                gain_of(&now->holder).text);
}

// Panels ------------------------------------------------------------------------------------------

static void include(Panel *panel, double value) {
    panel->low = fmin(panel->low, value);
    panel->high = fmax(panel->high, value);
}

static Point place(const ChartPage *page, const Panel *panel, float step, double value) {
    Box box = panel->box;
    double range = panel->high - panel->low;
    float down = range > 0 && isfinite(range) ? (float)((panel->high - value) / range) : 0.5f;
    float across = (step - (float)page->first + 1) / (SHOWN + 2);
    return (Point){box.left + across * (box.right - box.left),
                   box.top + (0.1f + 0.8f * down) * (box.bottom - box.top)};
}

// Returns where the next word may begin.
static int label(const ChartPage *page, int left, float top, const char *text, Color color) {
    if (page->dot) lettering_draw(&page->canvas.image, left, (int)top, text, page->dot, color);
    return left + lettering_width(text, page->dot) + 2 * LETTER_PITCH * page->dot;
}

static float heading_top(const ChartPage *page, const Panel *panel) {
    return panel->box.top - (float)((LETTER_HEIGHT + 3) * page->dot);
}

static void draw_axis(const ChartPage *page, const Panel *panel) {
    for (int i = 0; page->dot && i <= 2; i++) {
        double value = panel->low + (panel->high - panel->low) * i / 2;
        float y = roundf(place(page, panel, 0, value).y);
        canvas_rectangle(&page->canvas, (Box){panel->box.left, y, panel->box.right, y + 1},
                         color_mix(COLOR_SURFACE, COLOR_LINE, 0.35f));
        char text[32];
        text_format(text, sizeof text, value < 0.01 || value >= 1e5 ? "%.2e" : "%.5g", value);
        label(page, (int)panel->box.right + 4 * page->dot, y - 3 * (float)page->dot, text,
              color_mix(COLOR_LINE, COLOR_LIGHT, 0.4f));
    }
}

// The price ---------------------------------------------------------------------------------------

static void shade_holdings(const ChartPage *page, const Panel *panel) {
    for (int step = MAX(page->first, 1); step <= page->now; step++) {
        Box box = panel->box;
        box.left = roundf(place(page, panel, (float)step - 1, 0).x);
        box.right = roundf(place(page, panel, (float)step, 0).x);
        double position = page->moments[step].policy.account.position;
        float strength = 0.16f * (float)fmin(fabs(position), 3);
        if (position)
            canvas_rectangle(
                &page->canvas, box,
                color_mix(COLOR_SURFACE, position > 0 ? COLOR_GREEN : COLOR_RED, strength));
    }
}

// An arrowhead that points at the price: from below for a purchase, from above for a sale.
static void mark_trade(const ChartPage *page, Point at, bool bought) {
    float size = 2.5f * page->pen, away = bought ? size : -size;
    for (int side = -1; side <= 1; side++)
        canvas_line(&page->canvas, (Point){at.x, at.y + away},
                    (Point){at.x + 0.6f * size * (float)side, at.y + 2 * away}, 1.4f * page->pen,
                    bought ? COLOR_GREEN : COLOR_RED);
}

static void draw_price(const ChartPage *page, Box box) {
    Panel panel = {box, INFINITY, -INFINITY};
    for (int step = page->first; step <= page->last; step++)
        include(&panel, page->bars[step].close);
    canvas_rectangle(&page->canvas, box, COLOR_SURFACE);
    shade_holdings(page, &panel);
    draw_axis(page, &panel);
    for (int step = page->first + 1; step <= page->now; step++) {
        Point from = place(page, &panel, (float)step - 1, page->bars[step - 1].close);
        Point to = place(page, &panel, (float)step, page->bars[step].close);
        canvas_line(&page->canvas, from, to, page->pen, COLOR_LIGHT);
        Order traded = page->moments[MAX(step, 0)].traded;
        if (traded != ORDER_HOLD) mark_trade(page, from, traded == ORDER_BUY);
    }

    float top = heading_top(page, &panel);
    int left =
        label(page, (int)box.left, top, page->symbol[0] ? page->symbol : "price", COLOR_LIGHT);
    left = label(page, left, top, "buy", COLOR_GREEN);
    label(page, left, top, "sell", COLOR_RED);
    Label time = candle_time_label(bar_time(&page->bars[page->now]));
    label(page, (int)box.right - lettering_width(time.text, page->dot), top, time.text,
          color_mix(COLOR_LINE, COLOR_LIGHT, 0.4f));
}

// Net worth ---------------------------------------------------------------------------------------

static double worth_at(const ChartPage *page, int step, bool of_holder) {
    const ScenePoint *moment = &page->moments[step];
    return of_holder ? moment->holder.worth : moment->policy.account.worth;
}

// Out to round numbers, so that the axis seldom moves.
static void round_range(Panel *panel) {
    double unit = exp2(ceil(log2(fmax(panel->high - panel->low, panel->high / 200) / 40))) * 10;
    if (!isnormal(unit)) return;
    panel->low = floor(panel->low / unit) * unit;
    panel->high = (floor(panel->high / unit) + 1) * unit;
}

static void draw_worth(const ChartPage *page, Box box) {
    Panel panel = {box, INFINITY, -INFINITY};
    int first = MAX(page->first, 0);
    for (int step = first; step <= page->now; step++) {
        include(&panel, worth_at(page, step, true));
        include(&panel, worth_at(page, step, false));
    }
    round_range(&panel);
    canvas_rectangle(&page->canvas, box, COLOR_SURFACE);
    draw_axis(page, &panel);
    for (int of_holder = 1; of_holder >= 0; of_holder--)
        for (int step = first + 1; step <= page->now; step++)
            canvas_line(&page->canvas,
                        place(page, &panel, (float)step - 1, worth_at(page, step - 1, of_holder)),
                        place(page, &panel, (float)step, worth_at(page, step, of_holder)),
                        page->pen, of_holder ? COLOR_BLUE : COLOR_AMBER);

    float top = heading_top(page, &panel);
    int left = label(page, (int)box.left, top, "net worth", COLOR_LIGHT);
    left = label(page, left, top, "policy", COLOR_AMBER);
    label(page, left, top, "buy and hold", COLOR_BLUE);
}

static void trading_scene_draw(const RondoImage *image, const SceneState *state) {
    const Market *market = market_at(state->task->handle, latest_moment(state)->policy.symbol);
    float width = (float)image->width, height = (float)image->height;
    ChartPage page = {.canvas = canvas_begin(image, (Box){0, 0, width, height}, COLOR_BACKGROUND),
                      .moments = (const ScenePoint *)state->history.data,
                      .pen = MAX(MIN(width / 400, height / 200), 0.8f)};
    const Trader *start = &page.moments[0].policy;
    page.symbol = market->symbol;
    page.bars = market->bars + start->row;
    page.now = (int)(latest_moment(state) - page.moments);
    page.first = MAX(page.now - 1, 0) / PAGE * PAGE - LEAD_IN;
    page.last = MIN(page.first + SHOWN, (int)(start->last_row - start->row));
    page.dot = (int)MIN(image->width / LABELLED_WIDTH, image->height / LABELLED_HEIGHT);

    float margin = (float)(6 * page.dot), heading = (float)((LETTER_HEIGHT + 9) * page.dot);
    float right = width - margin - (float)(AXIS_LETTERS * LETTER_PITCH * page.dot);
    float middle = roundf(0.6f * height);
    draw_price(&page, (Box){margin, heading, right, middle});
    draw_worth(&page, (Box){margin, middle + heading + 1, right, height - margin});
}

static bool has_test_span(const Task *task, Error *err) {
    return market_check_test(task->handle, err);
}

static bool is_tested(const Task *task, uint32_t symbol) {
    RowSpan span = market_at(task->handle, symbol)->spans[RONDO_TEST];
    return span.first < span.last;
}

static uint32_t count_tested(const Task *task) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < market_count(task->handle); i++) count += is_tested(task, i);
    return count;
}

// In the order of `rondo eval`, and then round again.
static uint64_t symbol_of_episode(const Task *task, uint32_t episode) {
    uint32_t left = episode % MAX(count_tested(task), 1);
    for (uint32_t i = 0; i < market_count(task->handle); i++)
        if (is_tested(task, i) && left-- == 0) return i;
    return 0;
}

const Scene trading_scene = {
    .look = {720, 420, 20},
    .check = has_test_span,
    .count_episodes = count_tested,
    .episode_seed = symbol_of_episode,
    .note = trading_scene_note,
    .draw = trading_scene_draw,
    .score = trading_scene_score,
};
