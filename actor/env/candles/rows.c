// Turns the records of one source into candles and drops.
#include <string.h>

#include "actor/env/candles/amounts.h"
#include "actor/env/candles/layout.h"
#include "actor/env/candles/pile.h"
#include "actor/env/candles/times.h"
#include "common/base/files.h"

// One pass over a source.
typedef struct {
    Records records;
    Layout layout;
    Slice record;
    Fields fields;
    TimeHabits habits;
    DecimalMark mark;
} Table;

// Close its records, also after a failure.
static bool table_open(Table *table, const Pile *pile, const Source *source, uint64_t limit,
                       Error *err) {
    table->records = (Records){0};
    table->habits = (TimeHabits){.order = pile->options->date_order};
    table->mark = pile->options->decimal;
    return layout_find(&table->layout, source, pile->options->columns, err) &&
           records_open(&table->records, source, limit, err);
}

// Passes over titles and blank rows. At the end, the record's text is NULL.
static bool table_next(Table *table, Error *err) {
    for (;;) {
        if (!records_next(&table->records, &table->record, err)) return false;
        if (!table->record.text) return true;
        if (!table->layout.first_line || table->records.line < table->layout.first_line) continue;
        fields_split(&table->fields, table->record, table->layout.separator);
        if (table->fields.filled > 0) return true;
    }
}

static Slice cell(const Table *table, Role role) {
    return field_at(&table->fields, table->layout.at[role]);
}

static Slice time_cell(const Table *table) {
    return cell(table, table->layout.at[ROLE_DATE] >= 0 ? ROLE_DATE : ROLE_STAMP);
}

static TimeResult read_time(int64_t *time, Table *table) {
    const Slice none = {0};
    TimeResult result = time_read(time, cell(table, ROLE_STAMP), none, &table->habits);
    if (result != TIME_BAD || table->layout.at[ROLE_DATE] < 0) return result;
    Slice clock = table->layout.at[ROLE_CLOCK] >= 0 ? cell(table, ROLE_CLOCK) : none;
    result = time_read(time, cell(table, ROLE_DATE), clock, &table->habits);
    // "Time" beside "Date" may be a whole time of its own.
    return result == TIME_BAD && clock.length > 8 ? time_read(time, clock, none, &table->habits)
                                                  : result;
}

// Settling what one row leaves open ---------------------------------------------------------------

typedef enum { ASK_ORDER, ASK_MARK } Question;

// Reads on until a row gives the answer: a DateOrder or a DecimalMark, and 0 if none does.
static int ask_source(const Pile *pile, const Source *source, Question question) {
    Table table;
    Error ignored; // the pass that reads this source will meet it again
    int answer = 0;
    bool ok =
        !source->report.skipped && table_open(&table, pile, source, CANDLES_MAX_BYTES, &ignored);
    while (ok && !answer && table_next(&table, &ignored) && table.record.text) {
        if (question == ASK_ORDER) read_time(&(int64_t){0}, &table);
        for (Role role = ROLE_OPEN; question == ASK_MARK && role <= ROLE_VOLUME; role++)
            amount_read(&(double){0}, cell(&table, role), &table.mark);
        answer = question == ASK_ORDER ? (int)table.habits.order : (int)table.mark;
    }
    if (!source->report.skipped) records_close(&table.records);
    return answer;
}

typedef struct {
    Pile *pile;
    Source *source;
    uint32_t index;
    Table table;
    Label symbol;      // as the last row wrote it
    bool other_symbol; // which env.symbol leaves out
} Pass;

static bool settle_order(Pass *pass, Error *err) {
    Pile *pile = pass->pile;
    DateOrder order = (DateOrder)ask_source(pile, pass->source, ASK_ORDER);
    for (size_t i = 0; !order && !pile->common_order && i < pile->sources.count; i++)
        if (i != pass->index)
            pile->common_order = (DateOrder)ask_source(pile, &pile->sources.items[i], ASK_ORDER);
    pass->table.habits.order = order ? order : pile->common_order;
    return pass->table.habits.order ||
           bad_input(err,
                     "\"%s\" is ambiguous: no date shows whether the day or the month comes "
                     "first; set env.date_order=day or env.date_order=month",
                     slice_label(time_cell(&pass->table)).text);
}

static bool settle_mark(Pass *pass, Slice field, Error *err) {
    Table *table = &pass->table;
    table->mark = (DecimalMark)ask_source(pass->pile, pass->source, ASK_MARK);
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

// BTC/USD, btc-usd and BTCUSD are one.
static Label plain_symbol(Slice symbol) {
    Label plain = {{0}};
    for (size_t i = 0, length = 0; i < symbol.length && length + 1 < sizeof plain.text; i++) {
        char c = symbol.text[i];
        if (is_digit(c) || is_letter(c)) plain.text[length++] = is_digit(c) ? c : (char)(c & ~0x20);
    }
    return plain;
}

static bool take_symbol(Pass *pass, Slice symbol, Error *err) {
    if (symbol.length == 0 || slice_is(symbol, pass->symbol.text)) return true;
    Pile *pile = pass->pile;
    Label plain = plain_symbol(symbol);
    const char *wanted = pile->options->symbol;
    pass->symbol = slice_label(symbol);
    pass->other_symbol =
        wanted && wanted[0] &&
        !text_equal(plain.text, plain_symbol((Slice){wanted, strlen(wanted)}).text);
    if (pass->other_symbol || !plain.text[0]) return true;
    text_copy(pass->source->report.symbol, sizeof pass->source->report.symbol, plain.text);
    if (!pile->symbol[0]) {
        text_copy(pile->symbol, sizeof pile->symbol, plain.text);
        pile->symbol_name = pass->source->report.name;
    }
    return text_equal(pile->symbol, plain.text) ||
           bad_input(err, "the symbol is %s, but %s began with %s; choose one, as in env.symbol=%s",
                     plain.text, pile->symbol_name, pile->symbol, pile->symbol);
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

// Rows --------------------------------------------------------------------------------------------

static bool drop(Pass *pass, DropReason reason, Slice field, Error *err) {
    char value[sizeof((CandleDrop){0}).value];
    copy_printable(value, sizeof value, field.text, field.length);
    Origin origin = {.source = pass->index, .line = pass->table.records.line};
    return pile_add_drop(pass->pile, origin, reason, value, err);
}

// A header, one of yfinance's two further rows of names, a comment, or else a bad row.
static bool take_timeless(Pass *pass, Error *err) {
    Table *table = &pass->table;
    Slice first = table->fields.items[0];
    if (slice_is(first, "ticker")) return take_symbol(pass, cell(table, ROLE_CLOSE), err);
    if (table->fields.filled == 1 && (slice_is(first, "date") || slice_is(first, "datetime")))
        return true;
    bool numbers = amount_read(&(double){0}, cell(table, ROLE_CLOSE),
                               &(DecimalMark){DECIMAL_AUTO}) == AMOUNT_READ;
    if (!numbers && layout_take_header(&table->layout, table->record, err)) return !err->text[0];
    Slice time = time_cell(table);
    return drop(pass, DROP_BAD_TIME, time.length || numbers ? time : table->record, err);
}

static bool keep(Pass *pass, const Candle *candle, Error *err) {
    Pile *pile = pass->pile;
    Candles *out = pile->out;
    static const char *const kinds[] = {"whole candles", "closes only"};
    bool closes_only = pass->table.layout.at[ROLE_OPEN] < 0;
    if (!pile->first_name) {
        pile->first_name = pass->source->report.name;
        out->closes_only = closes_only;
    }
    if (closes_only != out->closes_only)
        return bad_input(err, "this has %s, and %s has %s, so they cannot be merged",
                         kinds[closes_only], pile->first_name, kinds[!closes_only]);
    out->has_volume |= candle->volume > 0;
    uint32_t line = pass->table.records.line;
    // Caught here, a row that repeats without end takes little memory.
    const Candle *last = pass->source->report.rows++ ? &out->rows[out->count - 1] : NULL;
    if (!last || last->time != candle->time)
        return pile_add_row(pile, candle, pass->index, line, err);
    return pile_add_duplicate(pile, (Origin){0, pass->index, line}, candle, last, err);
}

static bool take_values(Pass *pass, int64_t time, Error *err) {
    Table *table = &pass->table;
    const int *at = table->layout.at;
    double v[ROLES] = {0};
    for (Role role = ROLE_OPEN; role <= ROLE_VOLUME; role++) {
        if (at[role] < 0) continue;
        Slice field = cell(table, role);
        AmountResult result = amount_read(&v[role], field, &table->mark);
        if (result == AMOUNT_AMBIGUOUS) {
            if (!settle_mark(pass, field, err)) return false;
            result = amount_read(&v[role], field, &table->mark);
        }
        if (result == AMOUNT_MISSING && role == ROLE_VOLUME && at[role] < table->fields.count)
            pass->source->report.blank_volumes++;
        else if (result != AMOUNT_READ)
            return drop(pass, result == AMOUNT_BAD ? DROP_NOT_A_NUMBER : DROP_MISSING, field, err);
        if (role == ROLE_VOLUME ? v[role] < 0 : v[role] <= 0)
            return drop(pass, role == ROLE_VOLUME ? DROP_NEGATIVE_VOLUME : DROP_NOT_POSITIVE, field,
                        err);
    }
    double close = v[ROLE_CLOSE], open = at[ROLE_OPEN] < 0 ? close : v[ROLE_OPEN];
    double top = MAX(open, close), bottom = MIN(open, close);
    Candle candle = {time,
                     open,
                     at[ROLE_HIGH] < 0 ? top : v[ROLE_HIGH],
                     at[ROLE_LOW] < 0 ? bottom : v[ROLE_LOW],
                     close,
                     v[ROLE_VOLUME]};
    if (candle.high < top || candle.low > bottom)
        return drop(pass, DROP_OUT_OF_RANGE, cell(table, candle.high < top ? ROLE_HIGH : ROLE_LOW),
                    err);
    return take_symbol(pass, cell(table, ROLE_SYMBOL), err) && keep(pass, &candle, err);
}

static bool take_row(Pass *pass, Error *err) {
    Table *table = &pass->table;
    const CandleOptions *options = pass->pile->options;
    if (++pass->pile->rows_seen > CANDLES_MAX_ROWS)
        return bad_input(err, "the data is past the limit of %d rows", CANDLES_MAX_ROWS);
    if (pass->pile->out->drop_count > CANDLES_MAX_DROPS)
        return bad_input(err, "the data is past the limit of %d dropped rows", CANDLES_MAX_DROPS);
    int64_t time = 0;
    TimeResult result = read_time(&time, table);
    if (result == TIME_AMBIGUOUS) {
        if (!settle_order(pass, err)) return false;
        result = read_time(&time, table);
    }
    if (result == TIME_OTHER_ORDER && !options->date_order)
        return bad_input(err,
                         "\"%s\" has its day and month in another order than earlier dates; mend "
                         "it, or set env.date_order=day or env.date_order=month",
                         slice_label(time_cell(table)).text);
    if (result != TIME_READ) return take_timeless(pass, err);
    if (options->symbol && options->symbol[0] && !take_symbol(pass, cell(table, ROLE_SYMBOL), err))
        return false;
    if (pass->other_symbol) {
        pass->source->report.other_rows++;
        return true;
    }
    if (table->fields.filled > table->layout.width)
        return drop(pass, DROP_EXTRA_FIELDS, table->fields.items[table->fields.filled - 1], err);
    return take_values(pass, time, err);
}

static bool take_rows(Pass *pass, Error *err) {
    Table *table = &pass->table;
    CandleSource *report = &pass->source->report;
    if (!table->layout.first_line) report->skipped = "it is empty";
    text_copy(report->columns, sizeof report->columns, table->layout.description);
    if (table->layout.at[ROLE_SYMBOL] < 0 && !report->skipped &&
        !take_symbol(pass, symbol_in_name(report->name), err))
        return failure_in(err, "%s", report->name);
    while (table_next(table, err)) {
        if (!table->record.text) return true;
        if (!take_row(pass, err))
            return failure_in(err, "%s:%u", report->name, table->records.line);
    }
    return false;
}

bool pile_read_source(Pile *pile, uint32_t source, Error *err) {
    Pass pass = {.pile = pile, .source = &pile->sources.items[source], .index = source};
    if (pass.source->report.skipped) return true;
    bool ok =
        table_open(&pass.table, pile, pass.source, CANDLES_MAX_BYTES - pile->bytes_seen, err) &&
        take_rows(&pass, err);
    pile->bytes_seen += pass.table.records.stream.given;
    records_close(&pass.table.records);
    return ok;
}
