// Candle files, plain and packed.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "actor/env/trading/leaks.h"
#include "actor/env/trading/scaling.h"
#include "common/base/memory.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/archives.h"
#include "tests/support/candle_layouts.h"

static void check_promises(const Candles *candles) {
    CHECK(candles->count > 0);
    for (size_t i = 0; i < candles->count; i++) {
        const Candle *row = &candles->rows[i];
        CHECK(i == 0 || row[-1].time < row->time);
        CHECK(0 < row->low && row->low <= MIN(row->open, row->close));
        CHECK(MAX(row->open, row->close) <= row->high && isfinite(row->high));
        CHECK(row->volume >= 0 && isfinite(row->volume));
        for (uint32_t j = 0; j < candles->extra_names.count; j++)
            CHECK(!isinf(candles_extra(candles, i, j)));
    }
    size_t valid = 0, duplicates = 0;
    for (size_t i = 0; i < candles->source_count; i++) valid += candles->sources[i].rows;
    for (size_t i = 0; i < candles->drop_count; i++) {
        const CandleDrop *drop = &candles->drops[i];
        CHECK(drop->source < candles->source_count && !strpbrk(drop->value, "\n\r\x1b"));
        duplicates += drop->reason == DROP_DUPLICATE || drop->reason == DROP_CONFLICT;
    }
    CHECK(valid == candles->count + duplicates);
}

// The rows are repeated until they reach past the warm-up. Whatever the cells, a fitted scaling
// reads back, and applies.
static void check_columns(const Candles *read) {
    enum { ROWS = WARM_UP_CANDLES + 40 };
    Candle rows[ROWS];
    Candles candles = *read;
    size_t width = candles.extra_names.count;
    candles.rows = rows;
    candles.count = ROWS;
    candles.extras = NEW_ARRAY(double, ROWS *width);
    bool usable = true;
    for (size_t i = 0; i < ROWS; i++) {
        rows[i] = read->rows[i % read->count];
        usable &= rows[i].low > 1e-100 && rows[i].high < 1e100; // as a market demands
        memcpy(candles.extras + i * width, read->extras + i % read->count * width,
               width * sizeof(double));
    }
    TrainRows train = {&candles, ROWS};
    FeatureScaling fitted, parsed;
    Error err;
    if (usable && leaks_refuse(train, &err) && scaling_fit(&fitted, &train, 1, &err)) {
        Buffer text = {0};
        scaling_print(&text, &fitted);
        CHECK(scaling_parse(&parsed, text.data, &err) &&
              scaling_has_columns(&parsed, &candles.extra_names));
        int16_t *scaled_cells = NEW_ARRAY(int16_t, ROWS * width);
        scaling_apply_columns(scaled_cells, &parsed, &candles);
        free(scaled_cells);
        buffer_free(&text);
    }
    free(candles.extras);
}

static bool read_files(const RondoFile *files, size_t count, const CandleOptions *options) {
    Candles candles;
    Error err = {0};
    if (!candles_read(&candles, files, count, options, &err)) {
        CHECK(err.status == EXIT_BAD_INPUT && err.text[0] && !strpbrk(err.text, "\n\r\x1b"));
        return false;
    }
    check_promises(&candles);
    if (candles.extra_names.count) check_columns(&candles);
    candles_free(&candles);
    return true;
}

static bool run_file(Blob *input) {
    return read_files(&(RondoFile){"data", "a.csv", input->data, input->size}, 1,
                      &(CandleOptions){0});
}

static void seed_text(void) {
    for (const CandleLayout *layout = candle_layouts; layout->name; layout++)
        seed_add(layout->text, strlen(layout->text));
    Buffer wide = {0};
    for (const char *c = candle_layouts[0].text; *c; c++) buffer_add(&wide, (char[]){*c, 0}, 2);
    seed_add_buffer(&wide);
}

static void seed_packed(void) {
    const char *text = candle_layouts[0].text;
    const ZipMember members[] = {{.name = "a.csv", .text = text},
                                 {.name = "b.csv", .text = text, .deflated = true},
                                 {.name = "__MACOSX/._a.csv", .text = "", .streamed = true}};
    Buffer packed = {0};
    gzip_add(&packed, text, strlen(text));
    seed_add_buffer(&packed);
    zip_add(&packed, members, COUNT_OF(members));
    seed_add_buffer(&packed);
}

// A byte of settings, then env.columns and two files, with NULs between them.
static bool run_merged(Blob *input) {
    Reader reader = reader_of_blob(input);
    uint8_t settings = reader_byte(&reader);
    Buffer rest = {0};
    buffer_add(&rest, reader.next, reader.left);
    buffer_add(&rest, "\0", 2);
    const char *first = strchr(rest.data, 0) + 1, *second = strchr(first, 0) + 1;
    const RondoFile files[] = {{"data", "BTCUSD_60.csv", first, strlen(first)},
                               {"data", "b.csv", second, strlen(second)}};
    CandleOptions options = {.date_order = settings % 3,
                             .decimal = settings / 3 % 3,
                             .columns = rest.data,
                             .symbol = settings > 127 ? "A" : ""};
    bool accepted = read_files(files, COUNT_OF(files), &options);
    buffer_free(&rest);
    return accepted;
}

static void seed_merged(void) {
    static const char stated[] = "\1time,-,close\0001/2/2025,x,5\n\0002/2/2025,y,6\n";
    seed_add(stated, sizeof stated - 1);
    Buffer seed = {0};
    buffer_print(&seed, "%c%c%s%c%s", 0, 0, candle_layouts[0].text, 0, candle_layouts[3].text);
    seed_add_buffer(&seed);
}

// env.features, env.until and a file, with NULs between them. Each symbol of the file is read.
static bool run_features(Blob *input) {
    Buffer text = {0};
    buffer_add(&text, input->data, input->size);
    buffer_add(&text, "\0", 2);
    const char *until = strchr(text.data, 0) + 1, *table = strchr(until, 0) + 1;
    const RondoFile file = {"data", "a.csv", table, strlen(table)};
    CandleOptions options = {.symbol = "all", .until = until, .features = text.data};
    Symbols symbols;
    bool accepted = candles_symbols(&symbols, &file, 1, &options, &(Error){0});
    options.named_by_file = true;
    for (uint32_t i = 0; accepted && i < symbols.count; i++) {
        options.symbol = symbols.items[i].text;
        accepted = read_files(&file, 1, &options);
    }
    buffer_free(&text);
    return accepted;
}

static void seed_features(void) {
    static const char table[] = "rsi,MACD(1,2),#6\0June 2025\0date;symbol;close;RSI;macd (1,2);up\n"
                                "2025-01-14;A;5,5;NaN;-1,25;true\n2025-01-13;A;6;31,5%;inf;no\n"
                                "2025-01-13;B;7;1e9;;1\n2025-01-14;A;5,5;2;3;4\n";
    static const char json[] = "x\0\0[{\"t\": 1700000000, \"c\": 2, \"x\": null},"
                               "{\"t\": 1700000060, \"c\": 3, \"x\": -0.5}]";
    seed_add(table, sizeof table - 1);
    seed_add(json, sizeof json - 1);
}

const FuzzPart fuzz_parts[] = {
    {"text", seed_text, run_file},
    {"packed", seed_packed, run_file},
    {"merged", seed_merged, run_merged},
    {"features", seed_features, run_features},
    {0},
};
