// A walk-forward's result as text, CSV, a picture and a page.
#include <inttypes.h>
#include <string.h>

#include "common/base/json.h"
#include "tools/chart/markup.h"
#include "tools/chart/static_page.h"
#include "tools/envs/trading/walk/walk.h"
#include "tools/jobs/store.h"

enum { CHART_POINTS_MAX = 600, CSV_MAX_CELLS = 10000000, DATE_LENGTH = 10 };

static const char *text_in(const json_t *json, const char *key) {
    return json_string_value(json_object_get(json, key));
}

static double value_in(const json_t *json, const char *key) {
    const json_t *value = json_object_get(json, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static Label number_label(double value, int decimals, const char *unit) {
    Label label;
    text_format(label.text, sizeof label.text, fabs(value) < 1e7 ? "%.*f%s" : "%.*e%s", decimals,
                value + 0.0, unit);
    return label;
}

static Label percent_label(double share) { return number_label(100 * share, 1, "%"); }

// Tables ------------------------------------------------------------------------------------------
// One is an array of rows of texts. The first row has the titles.

typedef enum { CELL_TIME, CELL_PERCENT, CELL_WHOLE, CELL_REAL } ColumnStyle;

typedef struct {
    const char *key, *title;
    ColumnStyle kind;
} WalkColumn;

static const WalkColumn fold_columns[] = {
    {"fold", "fold", CELL_WHOLE},
    {"train_from", "train from", CELL_TIME},
    {"validation_from", "validation", CELL_TIME},
    {"test_from", "test", CELL_TIME},
    {"candles", "candles", CELL_WHOLE},
    {"policy", "policy", CELL_PERCENT},
    {"worst_seed", "worst seed", CELL_PERCENT},
    {"best_seed", "best seed", CELL_PERCENT},
    {"buy_and_hold", "holding", CELL_PERCENT},
    {"trades", "trades", CELL_WHOLE},
};

// The last two are shown only if some account has borrowed.
static const WalkColumn score_columns[] = {
    {"return", "return", CELL_PERCENT},
    {"drawdown", "drawdown", CELL_PERCENT},
    {"sharpe", "Sharpe", CELL_REAL},
    {"trades", "trades", CELL_WHOLE},
    {"fees", "fees", CELL_REAL},
    {"interest", "interest", CELL_REAL},
    {"liquidations", "liquidations", CELL_REAL},
};

static json_t *cell_of(const json_t *json, const WalkColumn *column, bool with_clock) {
    if (column->kind == CELL_TIME)
        return json_made(
            json_stringn(text_in(json, column->key), DATE_LENGTH + (with_clock ? 6 : 0)));
    double value = value_in(json, column->key);
    return json_of_text(column->kind == CELL_PERCENT
                            ? percent_label(value).text
                            : number_label(value, column->kind == CELL_REAL ? 2 : 0, "").text);
}

// Of titles, if `json` is NULL. It takes `name`, which may be NULL.
static void add_row(json_t *table, json_t *name, const json_t *json, const WalkColumn *columns,
                    int count, bool with_clock) {
    json_t *row = json_made(json_array());
    if (name) json_add(row, name);
    for (int i = 0; i < count; i++)
        json_add(row,
                 json ? cell_of(json, &columns[i], with_clock) : json_of_text(columns[i].title));
    json_add(table, row);
}

static json_t *fold_table(const json_t *result) {
    const json_t *folds = json_object_get(result, "folds");
    json_t *table = json_made(json_array());
    bool with_clock = strstr(text_in(result, "test"), "hour");
    add_row(table, NULL, NULL, fold_columns, COUNT_OF(fold_columns), false);
    for (size_t i = 0; i < json_array_size(folds); i++)
        add_row(table, NULL, json_array_get(folds, i), fold_columns, COUNT_OF(fold_columns),
                with_clock);
    return table;
}

static json_t *score_table(const json_t *result) {
    const json_t *policy = json_object_get(result, "policy");
    const json_t *seeds = json_object_get(result, "seeds");
    const json_t *symbols = json_object_get(result, "symbols");
    bool borrows = value_in(policy, "interest") > 0 || value_in(policy, "liquidations") > 0;
    int count = COUNT_OF(score_columns) - (borrows ? 0 : 2);
    json_t *table = json_made(json_array());
    add_row(table, json_of_text(""), NULL, score_columns, count, false);
    add_row(table, json_of_text("policy"), policy, score_columns, count, false);
    add_row(table, json_of_text("buy and hold"), json_object_get(result, "buy_and_hold"),
            score_columns, count, false);
    for (size_t i = 0; i < json_array_size(seeds) && json_array_size(seeds) > 1; i++) {
        const json_t *seed = json_array_get(seeds, i);
        json_t *name = json_sprintf("seed %lld", json_integer_value(json_object_get(seed, "seed")));
        add_row(table, json_made(name), seed, score_columns, count, false);
    }
    for (size_t i = 0; i < 2 * json_array_size(symbols); i++) {
        const json_t *symbol = json_array_get(symbols, i / 2);
        json_t *name = json_sprintf("%s, %s", text_in(symbol, "symbol"), i % 2 ? "held" : "policy");
        add_row(table, json_made(name), json_object_get(symbol, i % 2 ? "buy_and_hold" : "policy"),
                score_columns, count, false);
    }
    return table;
}

static const char *cell_at(const json_t *table, size_t row, size_t column) {
    return json_string_value(json_array_get(json_array_get(table, row), column));
}

// These two take the table.

static void print_table(Buffer *out, json_t *table) {
    int widths[COUNT_OF(fold_columns)] = {0};
    size_t rows = json_array_size(table), columns = json_array_size(json_array_get(table, 0));
    for (size_t i = 0; i < rows * columns; i++)
        widths[i % columns] =
            MAX(widths[i % columns], (int)strlen(cell_at(table, i / columns, i % columns)));
    for (size_t i = 0; i < rows * columns; i++)
        buffer_print(out, "  %*s%s", widths[i % columns] * (i % columns ? 1 : -1),
                     cell_at(table, i / columns, i % columns), (i + 1) % columns ? "" : "\n");
    json_decref(table);
}

static void write_table(Buffer *out, json_t *table) {
    buffer_print(out, "<div class=\"card table\"><table class=\"scores\">");
    for (size_t row = 0; row < json_array_size(table); row++) {
        buffer_print(out, "\n<tr>");
        for (size_t i = 0; cell_at(table, row, i); i++)
            markup_element(out, row ? "td" : "th", "%s", cell_at(table, row, i));
    }
    buffer_print(out, "</table></div>\n");
    json_decref(table);
}

// Sentences ---------------------------------------------------------------------------------------

typedef struct {
    char text[512];
} WalkSentence;

static WalkSentence heading_of(const json_t *result) {
    WalkSentence line;
    text_format(line.text, sizeof line.text,
                "%.0f unseen %scandles, %s to %s; each fold trains on %s%s, validates on %s and "
                "tests on %s",
                value_in(result, "candles"),
                json_is_true(json_object_get(result, "synthetic")) ? "synthetic " : "",
                text_in(result, "test_from"), text_in(result, "test_to"), text_in(result, "train"),
                json_is_true(json_object_get(result, "expanding")) ? " or more" : "",
                text_in(result, "validation"), text_in(result, "test"));
    return line;
}

static WalkSentence intervals_of(const json_t *result, char between) {
    static const char *const keys[] = {"value", "low", "high"};
    Label own[3], over[3];
    for (int i = 0; i < COUNT_OF(keys); i++) {
        own[i] = percent_label(expm1(value_in(json_object_get(result, "profit"), keys[i])));
        over[i] = percent_label(expm1(value_in(json_object_get(result, "over_holding"), keys[i])));
    }
    WalkSentence line;
    text_format(
        line.text, sizeof line.text,
        "Return %s (%s to %s); net worth against holding %s (%s to %s).%cThese 95%% "
        "intervals cover the luck of the prices%s.",
        own[0].text, own[1].text, own[2].text, over[0].text, over[1].text, over[2].text, between,
        json_array_size(json_object_get(result, "seeds")) > 1 ? " and of the seeds"
                                                              : ", but not of the one seed");
    return line;
}

void walk_print(Buffer *out, const json_t *result) {
    buffer_print(out, "%s:\n", heading_of(result).text);
    print_table(out, fold_table(result));
    if (value_in(result, "candles_waiting") > 0)
        buffer_print(out, "The next fold has %.0f of the %d candles that it needs to begin.\n",
                     value_in(result, "candles_waiting"), FOLD_MIN_CANDLES);
    buffer_print(out, "\nJoined, from a net worth of %d:\n", STARTING_WORTH);
    print_table(out, score_table(result));
    buffer_print(out, "\n%s\n%s\n", intervals_of(result, '\n').text, text_in(result, "conclusion"));
}

// Files -------------------------------------------------------------------------------------------

static void write_folds(Buffer *out, const json_t *result) {
    const json_t *folds = json_object_get(result, "folds");
    for (size_t row = 0; row <= json_array_size(folds); row++)
        for (int i = 0; i < COUNT_OF(fold_columns); i++) {
            const char *key = fold_columns[i].key;
            if (row == 0 || fold_columns[i].kind == CELL_TIME)
                buffer_print(out, "%s", row ? text_in(json_array_get(folds, row - 1), key) : key);
            else
                buffer_print(out, "%.10g", value_in(json_array_get(folds, row - 1), key));
            buffer_print(out, i + 1 < COUNT_OF(fold_columns) ? "," : "\n");
        }
}

static double mean_worth(const Backtest *tests, int count, size_t moment) {
    return STARTING_WORTH * exp(mean_log_return(tests, count, 1, moment + 1));
}

// Thinned rows are counted back from the last.
static void write_equity(Buffer *out, const WalkForward *walk, const Backtest *wholes) {
    const Backtest *held = &wholes[walk->seeds];
    buffer_print(out, "time,fold,buy_and_hold,policy");
    for (int64_t seed = walk->first_seed; seed < walk->first_seed + walk->seeds; seed++)
        buffer_print(out, ",net_worth_%" PRId64 ",position_%" PRId64, seed, seed);
    size_t stride = held->count * (size_t)(4 + 2 * walk->seeds) / CSV_MAX_CELLS + 1;
    int fold = 0;
    for (size_t at = (held->count - 1) % stride; at < held->count; at += stride) {
        while (held->moments[at].time >= walk->folds[fold].until) fold++;
        buffer_print(out, "\n%s,%d,%.10g,%.10g", candle_time_label(held->moments[at].time).text,
                     fold + 1, held->moments[at].worth, mean_worth(wholes, walk->seeds, at));
        for (int i = 0; i < walk->seeds; i++)
            buffer_print(out, ",%.10g,%.6g", wholes[i].moments[at].worth,
                         wholes[i].moments[at].position);
    }
    buffer_print(out, "\n");
}

static void add_curve(Chart *chart, const Backtest *tests, int count) {
    size_t stride = tests->count / CHART_POINTS_MAX + 1;
    chart_point(chart, (ChartPoint){.x = (double)tests->moments[0].time, .y = STARTING_WORTH});
    for (size_t at = (tests->count - 1) % stride; at < tests->count; at += stride)
        chart_point(chart, (ChartPoint){.x = (double)tests->moments[at].time,
                                        .y = mean_worth(tests, count, at)});
}

static Chart equity_chart(const WalkForward *walk, const Backtest *wholes) {
    Chart chart = {.x.dates = true, .y = {.title = "net worth", .logarithmic = true}};
    chart_series(&chart, CHART_LINE, 1, "buy and hold");
    add_curve(&chart, &wholes[walk->seeds], 1);
    for (int i = 0; i < walk->seeds && walk->seeds > 1; i++) {
        chart_series(&chart, CHART_FAINT_LINE, 0, i ? NULL : "each seed");
        add_curve(&chart, &wholes[i], 1);
    }
    chart_series(&chart, CHART_LINE, 0, "policy");
    add_curve(&chart, wholes, walk->seeds);
    return chart;
}

static Chart fold_chart(const json_t *result) {
    const json_t *folds = json_object_get(result, "folds");
    Chart chart = {.x = {.title = "fold", .whole = true}, .y.title = "return, %"};
    for (int held = 1; held >= 0; held--) {
        chart_series(&chart, CHART_POINTS, held,
                     held ? "buy and hold" : "policy, worst to best seed");
        for (size_t i = 0; i < json_array_size(folds); i++) {
            const json_t *fold = json_array_get(folds, i);
            ChartPoint point = {.x = (double)i + 1,
                                .y = 100 * value_in(fold, held ? "buy_and_hold" : "policy")};
            if (!held) point.low = 100 * value_in(fold, "worst_seed");
            if (!held) point.high = 100 * value_in(fold, "best_seed");
            chart_point(&chart, point);
        }
    }
    return chart;
}

// Frees the charts.
static void write_page(Buffer *out, const json_t *result, Chart charts[2]) {
    static_page_begin(out, "Walk-forward", heading_of(result).text);
    buffer_print(out, "<div class=\"card conclusions\"><p>");
    markup_element(out, "b", "%s", text_in(result, "conclusion"));
    markup_element(out, "small", "%s", intervals_of(result, ' ').text);
    buffer_print(out, "</p></div>\n<div class=\"grid halves\">");
    static_page_chart(out, "Net worth", "the test spans joined, after costs", &charts[0]);
    static_page_chart(out, "Each fold", "on its test span", &charts[1]);
    buffer_print(out, "</div>\n");
    write_table(out, score_table(result));
    write_table(out, fold_table(result));
    static_page_end(out);
}

bool walk_write_results(const WalkForward *walk, const WalkAccounts *accounts, json_t *result,
                        Error *err) {
    static const char *const names[] = {"folds.csv", "equity.csv", "equity.svg", "report.html"};
    Buffer texts[COUNT_OF(names)] = {0};
    Chart charts[] = {equity_chart(walk, accounts->wholes), fold_chart(result)};
    write_folds(&texts[0], result);
    write_equity(&texts[1], walk, accounts->wholes);
    chart_write_svg(&texts[2], charts, COUNT_OF(charts));
    write_page(&texts[3], result, charts);
    bool ok = true;
    for (int i = 0; i < COUNT_OF(names); i++) {
        ok = ok && folder_write(&walk->dir.folder, names[i], texts[i].data, texts[i].size, err);
        buffer_free(&texts[i]);
    }
    return ok && store_json(&walk->dir.folder, "result.json", json_incref(result), err);
}
