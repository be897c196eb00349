// Candle files, plain and packed.
#include <math.h>
#include <string.h>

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

static bool read_files(const RondoFile *files, size_t count, const CandleOptions *options) {
    Candles candles;
    Error err = {0};
    if (!candles_read(&candles, files, count, options, &err)) {
        CHECK(err.status == EXIT_BAD_INPUT && err.text[0] && !strpbrk(err.text, "\n\r\x1b"));
        return false;
    }
    check_promises(&candles);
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
    CandleOptions options = {settings % 3, settings / 3 % 3, rest.data, settings > 127 ? "A" : ""};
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

const FuzzPart fuzz_parts[] = {
    {"text", seed_text, run_file},
    {"packed", seed_packed, run_file},
    {"merged", seed_merged, run_merged},
    {0},
};
