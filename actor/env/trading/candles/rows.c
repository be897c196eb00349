// Turns the records of one source into candles and drops.
#include <math.h>
#include <string.h>

#include "actor/env/trading/candles/extras.h"
#include "actor/env/trading/candles/layout.h"
#include "actor/env/trading/candles/loader.h"
#include "actor/env/trading/candles/times.h"
#include "common/base/files.h"

// Prices that were scaled one by one, as for splits and dividends, can disagree by a float's last
// bit.
static const double ROUNDING = 2e-7;

// One pass over a source.
typedef struct {
    Records records;
    ColumnLayout layout;
    Slice record;
    Fields fields;
    TimeParser times;
    DecimalMark mark;
} TableCursor;

// Close its records, also after a failure.
static bool table_open(TableCursor *table, const CandleLoader *loader, const DataSource *source,
                       uint64_t limit, Error *err) {
    table->records = (Records){0};
    table->times = (TimeParser){.order = loader->options->date_order};
    table->mark = loader->options->decimal;
    return layout_find(&table->layout, source, loader->options->columns, &loader->out->extra_names,
                       err) &&
           records_open(&table->records, source, limit, err);
}

// Passes over titles and blank rows. At the end, the record's text is NULL.
static bool table_next(TableCursor *table, Error *err) {
    for (;;) {
        if (!records_next(&table->records, &table->record, err)) return false;
        if (!table->record.text) return true;
        if (!table->layout.first_line || table->records.line < table->layout.first_line) continue;
        fields_split(&table->fields, table->record, table->layout.separator);
        if (table->fields.filled > 0) return true;
    }
}

static Slice cell(const TableCursor *table, ColumnRole role) {
    return field_at(&table->fields, table->layout.at[role]);
}

static Slice time_cell(const TableCursor *table) {
    return cell(table, table->layout.at[ROLE_DATE] >= 0 ? ROLE_DATE : ROLE_STAMP);
}

static TimeResult read_time(int64_t *time, TableCursor *table) {
    const Slice none = {0};
    TimeResult result = time_read(time, cell(table, ROLE_STAMP), none, &table->times);
    if (result != TIME_BAD || table->layout.at[ROLE_DATE] < 0) return result;
    Slice clock = table->layout.at[ROLE_CLOCK] >= 0 ? cell(table, ROLE_CLOCK) : none;
    result = time_read(time, cell(table, ROLE_DATE), clock, &table->times);
    // "Time" beside "Date" may be a whole time of its own.
    return result == TIME_BAD && clock.length > 8 ? time_read(time, clock, none, &table->times)
                                                  : result;
}

// Settling what one row leaves open ---------------------------------------------------------------

typedef enum { ASK_ORDER, ASK_MARK } Question;

// The first rows decide whether twelve digits are dates or milliseconds. Consumes those rows.
static bool count_compact_dates(TableCursor *table, Error *err) {
    enum { SAMPLE = 200 };
    for (int row = 0; row < SAMPLE; row++) {
        if (!table_next(table, err)) return false;
        if (!table->record.text) break;
        read_time(&(int64_t){0}, table);
    }
    return true;
}

// Reads on until a row gives the answer: a DateOrder or a DecimalMark, and 0 if none does.
static int scan_for_answer(const CandleLoader *loader, const DataSource *source,
                           Question question) {
    TableCursor table;
    Error ignored; // the pass that reads this source will meet it again
    int answer = 0;
    bool ok =
        !source->report.skipped && table_open(&table, loader, source, CANDLES_MAX_BYTES, &ignored);
    while (ok && !answer && table_next(&table, &ignored) && table.record.text) {
        if (question == ASK_ORDER) read_time(&(int64_t){0}, &table);
        for (ColumnRole role = ROLE_OPEN; question == ASK_MARK && role <= ROLE_VOLUME; role++)
            amount_read(&(double){0}, cell(&table, role), &table.mark);
        for (uint32_t i = 0; question == ASK_MARK && i < loader->out->extra_names.count; i++)
            extra_read(&(double){0}, field_at(&table.fields, table.layout.extras[i]), &table.mark);
        answer = question == ASK_ORDER ? (int)table.times.order : (int)table.mark;
    }
    if (!source->report.skipped) records_close(&table.records);
    return answer;
}

typedef struct {
    CandleLoader *loader;
    DataSource *source;
    uint32_t index;
    TableCursor table;
    Label symbol;      // as the last row wrote it
    bool other_symbol; // which env.symbol leaves out
    size_t price_like; // rows whose volume lies between their low and high
} SourceReader;

static bool settle_order(SourceReader *reader, Error *err) {
    CandleLoader *loader = reader->loader;
    DateOrder order = (DateOrder)scan_for_answer(loader, reader->source, ASK_ORDER);
    for (size_t i = 0; !order && !loader->common_order && i < loader->sources.count; i++)
        if (i != reader->index)
            loader->common_order =
                (DateOrder)scan_for_answer(loader, &loader->sources.items[i], ASK_ORDER);
    reader->table.times.order = order ? order : loader->common_order;
    return reader->table.times.order ||
           bad_input(err,
                     "\"%s\" is ambiguous: no date shows whether the day or the month comes "
                     "first; set env.date_order=day or env.date_order=month",
                     slice_label(time_cell(&reader->table)).text);
}

static bool settle_mark(SourceReader *reader, Slice field, Error *err) {
    TableCursor *table = &reader->table;
    table->mark = (DecimalMark)scan_for_answer(reader->loader, reader->source, ASK_MARK);
    // Points group thousands only where semicolons separate fields.
    if (!table->mark && table->layout.separator != ';' && memchr(field.text, '.', field.length))
        table->mark = DECIMAL_POINT;
    return table->mark ||
           bad_input(err,
                     "\"%s\" is ambiguous: no number shows whether its mark is for decimals or "
                     "thousands; set env.decimal=point or env.decimal=comma",
                     slice_label(field).text);
}

// Symbols -----------------------------------------------------------------------------------------

static bool take_symbol(SourceReader *reader, Slice symbol, Error *err) {
    if (symbol.length == 0 || slice_is(symbol, reader->symbol.text)) return true;
    CandleLoader *loader = reader->loader;
    Label plain = plain_symbol(symbol);
    const char *wanted = loader->options->symbol;
    reader->symbol = slice_label(symbol);
    reader->other_symbol =
        loader->found ||
        (wanted && wanted[0] &&
         !text_equal(plain.text, plain_symbol((Slice){wanted, strlen(wanted)}).text));
    if (reader->other_symbol || !plain.text[0]) return true;
    text_copy(reader->source->report.symbol, sizeof reader->source->report.symbol, plain.text);
    if (!loader->symbol[0]) {
        text_copy(loader->symbol, sizeof loader->symbol, plain.text);
        loader->symbol_name = reader->source->report.name;
    }
    return text_equal(loader->symbol, plain.text) ||
           bad_input(err,
                     "the symbol is %s, but %s began with %s; choose one, as in env.symbol=%s, or "
                     "take them all with env.symbol=all",
                     plain.text, loader->symbol_name, loader->symbol, loader->symbol);
}

// Binance's BNBUSDT-1m-2019-01.csv and Kraken's XBTUSD_60.csv have no other sign of their symbol.
static Slice symbol_in_name(const char *path) {
    const char *name = path_name(path);
    size_t length = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789");
    const char *rest = name + length + (name[length] != '\0');
    size_t digits = strspn(rest, "0123456789");
    bool binance = name[length] == '-' && is_letter(rest[digits]);
    bool kraken = name[length] == '_' && rest[digits] == '.';
    bool named = length >= 5 && is_letter(name[length - 1]) && digits > 0 && (binance || kraken);
    return (Slice){name, named ? length : 0};
}

// Up to a part that begins with a digit: AAPL.csv and btc-usd_2024.csv.gz are of AAPL and BTCUSD.
static Slice start_of_name(const char *path) {
    const char *name = path_name(path);
    size_t length = strlen(name);
    for (int packed = 0; packed < 2; packed++) {
        const char *dot = memrchr(name, '.', length);
        if (dot) length = (size_t)(dot - name);
        if (!dot || !slice_is((Slice){dot, strlen(dot)}, ".gz")) break;
    }
    for (size_t i = 1; i + 1 < length; i++)
        if (strchr("-_. (", name[i]) && is_digit(name[i + 1])) return (Slice){name, i};
    return (Slice){name, length};
}

bool loader_find_named(const CandleLoader *loader) {
    const CandleOptions *options = loader->options;
    if (!options->symbol || !options->symbol[0]) return false;
    Label wanted = plain_symbol((Slice){options->symbol, strlen(options->symbol)});
    for (size_t i = 0; i < loader->sources.count; i++) {
        const DataSource *source = &loader->sources.items[i];
        ColumnLayout layout;
        Error ignored; // the pass that reads this source will meet it again
        if (!source->report.skipped &&
            text_equal(plain_symbol(start_of_name(source->report.name)).text, wanted.text) &&
            layout_find(&layout, source, options->columns, &loader->out->extra_names, &ignored) &&
            layout.at[ROLE_SYMBOL] < 0)
            return true;
    }
    return false;
}

// Where symbols are told apart, a row without one would count for them all.
static bool sort_by_symbol(SourceReader *reader, Error *err) {
    const CandleLoader *loader = reader->loader;
    if (!take_symbol(reader, cell(&reader->table, ROLE_SYMBOL), err)) return false;
    if (!loader->options->named_by_file || (reader->symbol.text[0] && !loader->found)) return true;
    Label plain = plain_symbol((Slice){reader->symbol.text, strlen(reader->symbol.text)});
    if (!plain.text[0]) return bad_input(err, "the row has no symbol");
    return symbols_add(loader->found, plain, err);
}

// Rows --------------------------------------------------------------------------------------------

static bool drop(SourceReader *reader, DropReason reason, Slice field, Error *err) {
    char value[sizeof((CandleDrop){0}).value];
    copy_printable(value, sizeof value, field.text, field.length);
    Origin origin = {.source = reader->index, .line = reader->table.records.line};
    return loader_add_drop(reader->loader, origin, reason, value, err);
}

// A header, one of yfinance's two further rows of names, a comment, or else a bad row.
static bool take_row_without_time(SourceReader *reader, Error *err) {
    TableCursor *table = &reader->table;
    Slice first = table->fields.items[0];
    if (slice_is(first, "ticker")) return take_symbol(reader, cell(table, ROLE_CLOSE), err);
    if (table->fields.filled == 1 && (slice_is(first, "date") || slice_is(first, "datetime")))
        return true;
    bool numbers = amount_read(&(double){0}, cell(table, ROLE_CLOSE),
                               &(DecimalMark){DECIMAL_AUTO}) == AMOUNT_READ;
    if (!numbers && layout_take_header(&table->layout, table->record, err)) return !err->text[0];
    Slice time = time_cell(table);
    return drop(reader, DROP_BAD_TIME, time.length || numbers ? time : table->record, err);
}

static bool take_extras(double *extras, SourceReader *reader, Error *err) {
    TableCursor *table = &reader->table;
    const ExtraNames *names = table->layout.extra_names;
    if (!layout_check_extras(&table->layout, err)) return false;
    for (uint32_t i = 0; i < names->count; i++) {
        Slice field = field_at(&table->fields, table->layout.extras[i]);
        AmountResult result = extra_read(&extras[i], field, &table->mark);
        if (result == AMOUNT_AMBIGUOUS) {
            if (!settle_mark(reader, field, err)) return false;
            result = extra_read(&extras[i], field, &table->mark);
        }
        if (result == AMOUNT_BAD)
            return bad_input(
                err,
                "env.features: \"%s\" holds \"%s\", which is no number%s; give numbers, "
                "true or false, or an empty cell",
                names->items[i].text, slice_label(field).text,
                table->mark == DECIMAL_COMMA ? " with a decimal comma" : "");
        if (result != AMOUNT_READ) extras[i] = NAN;
    }
    return true;
}

static bool keep(SourceReader *reader, const Candle *candle, Error *err) {
    CandleLoader *loader = reader->loader;
    Candles *out = loader->out;
    static const char *const kinds[] = {"whole candles", "closes only"};
    bool closes_only = reader->table.layout.at[ROLE_OPEN] < 0;
    if (!loader->first_name) {
        loader->first_name = reader->source->report.name;
        out->closes_only = closes_only;
    }
    if (closes_only != out->closes_only)
        return bad_input(err, "this has %s, and %s has %s, so they cannot be merged",
                         kinds[closes_only], loader->first_name, kinds[!closes_only]);
    double extras[CANDLES_MAX_EXTRAS];
    if (!take_extras(extras, reader, err)) return false;
    out->has_volume |= candle->volume > 0;
    uint32_t line = reader->table.records.line;
    // Caught here, a row that repeats without end takes little memory.
    const Candle *last = reader->source->report.rows++ ? &out->rows[out->count - 1] : NULL;
    if (!last || last->time != candle->time || candle_supersedes(candle, last))
        return loader_add_row(loader, candle, extras, reader->index, line, err);
    loader_fill_extras(loader, out->count - 1, candle, extras);
    return loader_add_duplicate(loader, (Origin){0, reader->index, line}, candle, last, err);
}

static bool take_values(SourceReader *reader, int64_t time, Error *err) {
    TableCursor *table = &reader->table;
    const int *at = table->layout.at;
    double v[ROLES] = {0};
    for (ColumnRole role = ROLE_OPEN; role <= ROLE_VOLUME; role++) {
        if (at[role] < 0) continue;
        Slice field = cell(table, role);
        AmountResult result = amount_read(&v[role], field, &table->mark);
        if (result == AMOUNT_AMBIGUOUS) {
            if (!settle_mark(reader, field, err)) return false;
            result = amount_read(&v[role], field, &table->mark);
        }
        if (result == AMOUNT_MISSING && role == ROLE_VOLUME && at[role] < table->fields.count)
            reader->source->report.blank_volumes++;
        else if (result != AMOUNT_READ)
            return drop(reader, result == AMOUNT_BAD ? DROP_NOT_A_NUMBER : DROP_MISSING, field,
                        err);
        if (role == ROLE_VOLUME ? v[role] < 0 : v[role] <= 0)
            return drop(reader, role == ROLE_VOLUME ? DROP_NEGATIVE_VOLUME : DROP_NOT_POSITIVE,
                        field, err);
    }
    double close = v[ROLE_CLOSE], open = at[ROLE_OPEN] < 0 ? close : v[ROLE_OPEN];
    double top = MAX(open, close), bottom = MIN(open, close);
    Candle candle = {time,
                     open,
                     at[ROLE_HIGH] < 0 ? top : v[ROLE_HIGH],
                     at[ROLE_LOW] < 0 ? bottom : v[ROLE_LOW],
                     close,
                     v[ROLE_VOLUME]};
    bool above = top > candle.high * (1 + ROUNDING);
    if (above || bottom < candle.low * (1 - ROUNDING))
        return drop(reader, DROP_OUT_OF_RANGE, cell(table, above ? ROLE_HIGH : ROLE_LOW), err);
    candle.high = MAX(candle.high, top);
    candle.low = MIN(candle.low, bottom);
    reader->price_like += candle.low < candle.volume && candle.volume < candle.high;
    return take_symbol(reader, cell(table, ROLE_SYMBOL), err) && keep(reader, &candle, err);
}

static bool leaves_out(CandleLoader *loader, int64_t time) {
    if (time >= loader->period.from && time < loader->period.until) return false;
    Period known = loader->out->outside++ ? loader->outside : (Period){time, time};
    loader->outside = (Period){MIN(known.from, time), MAX(known.until, time)};
    return true;
}

static bool take_row(SourceReader *reader, Error *err) {
    TableCursor *table = &reader->table;
    const CandleOptions *options = reader->loader->options;
    if (++reader->loader->rows_seen > CANDLES_MAX_ROWS)
        return bad_input(err, "the data is past the limit of %d rows", CANDLES_MAX_ROWS);
    if (reader->loader->out->drop_count > CANDLES_MAX_DROPS)
        return bad_input(err, "the data is past the limit of %d dropped rows", CANDLES_MAX_DROPS);
    int64_t time = 0;
    TimeResult result = read_time(&time, table);
    if (result == TIME_AMBIGUOUS) {
        if (!settle_order(reader, err)) return false;
        result = read_time(&time, table);
    }
    if (result == TIME_OTHER_ORDER && !options->date_order)
        return bad_input(err,
                         "\"%s\" has its day and month in another order than earlier dates; mend "
                         "it, or set env.date_order=day or env.date_order=month",
                         slice_label(time_cell(table)).text);
    if (result != TIME_READ) return take_row_without_time(reader, err);
    if (reader->loader->found && leaves_out(reader->loader, time)) return true;
    if (options->symbol && options->symbol[0] && !sort_by_symbol(reader, err)) return false;
    if (reader->other_symbol) {
        reader->source->report.other_rows++;
        return true;
    }
    if (leaves_out(reader->loader, time)) return true;
    if (table->fields.filled > table->layout.width)
        return drop(reader, DROP_EXTRA_FIELDS, table->fields.items[table->fields.filled - 1], err);
    return take_values(reader, time, err);
}

// A column that is known only by its place may be a mean price, as the sixth of Kraken's API is.
static bool check_volume(const SourceReader *reader, Error *err) {
    const ColumnLayout *layout = &reader->table.layout;
    const CandleSource *report = &reader->source->report;
    bool suspect = !layout->by_name && layout->at[ROLE_VOLUME] + 1 < layout->width;
    return !suspect || reader->price_like < 10 || 4 * reader->price_like < 3 * report->rows ||
           bad_input(
               err,
               "%s: column %d lies between the low and the high, so it is a price and not the "
               "volume; skip it with -, as in env.columns=time,open,high,low,close,-,volume",
               report->name, layout->at[ROLE_VOLUME] + 1);
}

static bool take_rows(SourceReader *reader, Error *err) {
    TableCursor *table = &reader->table;
    CandleSource *report = &reader->source->report;
    if (!table->layout.first_line) report->skipped = "it is empty";
    text_copy(report->columns, sizeof report->columns, table->layout.description);
    text_copy(report->unused, sizeof report->unused, table->layout.unused);
    Slice symbol =
        reader->loader->named_by_file ? start_of_name(report->name) : symbol_in_name(report->name);
    if (table->layout.at[ROLE_SYMBOL] < 0 && !report->skipped && !take_symbol(reader, symbol, err))
        return failure_in(err, "%s", report->name);
    while (table_next(table, err)) {
        if (!table->record.text) return check_volume(reader, err);
        if (!take_row(reader, err))
            return failure_in(err, "%s:%u", report->name, table->records.line);
    }
    return false;
}

bool loader_read_source(CandleLoader *loader, uint32_t source, Error *err) {
    SourceReader reader = {
        .loader = loader, .source = &loader->sources.items[source], .index = source};
    if (reader.source->report.skipped) return true;
    TableCursor *table = &reader.table;
    uint64_t limit = CANDLES_MAX_BYTES - loader->bytes_seen;
    bool ok =
        table_open(table, loader, reader.source, limit, err) && count_compact_dates(table, err);
    records_close(&table->records);
    if (!ok) return false;
    table->times = (TimeParser){.order = loader->options->date_order,
                                .compact_dates = table->times.compact_dates,
                                .digits_settled = true};
    ok = records_open(&table->records, reader.source, limit, err) && take_rows(&reader, err);
    loader->bytes_seen += table->records.stream.given;
    records_close(&table->records);
    return ok;
}
