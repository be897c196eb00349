#include "actor/env/trading/candles/layout.h"

#include <stdlib.h>
#include <string.h>

#include "actor/env/trading/candles/extras.h"
#include "actor/env/trading/candles/times.h"

enum { MOST_TITLES = 200, MOST_VOTES = 200, MOST_SAMPLED = 100000, NO_RANK = 1000 };

static const char SEPARATORS[] = ",;\t| ";
static const char *const ROLE_NAMES[ROLES] = {"time", "date",  "clock",  "open",  "high",
                                              "low",  "close", "volume", "symbol"};
static const char ADVICE[] =
    "name them in order, with - to skip one, as in env.columns=time,open,high,low,close,-,volume";

// In lower case, with only letters and digits; the best first. A name that ends in * may go on.
static const char *const NAMES[ROLES] = {
    [ROLE_STAMP] = "unix* opentime* timeopen timestamp* epoch* starttime timeperiodstart mts ts t",
    [ROLE_DATE] = "datetime* date* gmttime localtime utc* tradedate day dt datum fecha closetime",
    [ROLE_CLOCK] = "time clock timeutc timegmt",
    [ROLE_OPEN] = "open o openprice priceopen opening openingprice",
    [ROLE_HIGH] = "high h highprice pricehigh max",
    [ROLE_LOW] = "low l lowprice pricelow min",
    [ROLE_CLOSE] = ("close closelast c closeprice priceclose closing closingprice last lastprice "
                    "adjclose adjustedclose price"),
    [ROLE_VOLUME] = "basevolume volumefrom tickvol tickvolume volumebtc volume vol v volume*",
    [ROLE_SYMBOL] = "symbol ticker pair instrument",
};

static int rank_in(const char *names, Slice name) {
    char plain[64];
    size_t length = 0;
    for (size_t i = 0; i < name.length && length < sizeof plain; i++)
        if (is_letter(name.text[i]) || is_digit(name.text[i]))
            plain[length++] = (char)(name.text[i] | 0x20);
    for (int rank = 0; *names; rank++) {
        size_t size = strcspn(names, " *");
        bool fits = names[size] == '*' ? length >= size : length == size;
        if (fits && memcmp(plain, names, size) == 0) return rank;
        names += size + strspn(names + size, " *");
    }
    return NO_RANK;
}

// A price may be one word of a longer name: "BTCUSDT_close", "Close (USD)".
static int rank_of(ColumnRole role, Slice name) {
    int rank = rank_in(NAMES[role], name);
    if (rank < NO_RANK || role < ROLE_OPEN || role > ROLE_VOLUME) return rank;
    bool found = false;
    for (size_t at = 0; at < name.length; at++) {
        Slice word = {name.text + at, 0};
        for (; at < name.length && is_letter(name.text[at]); at++) word.length++;
        if (rank_in("time date interest adj prev previous change", word) < NO_RANK) return NO_RANK;
        found |= slice_is(word, ROLE_NAMES[role]);
    }
    return found ? NO_RANK - 1 : NO_RANK;
}

bool layout_names_close(const char *name) {
    return rank_of(ROLE_CLOSE, (Slice){name, strlen(name)}) < NO_RANK;
}

// `names` is NULL without a header.
static void clear(ColumnLayout *layout, const Fields *names, int width) {
    for (int role = 0; role < ROLES; role++) layout->at[role] = -1;
    for (uint32_t i = 0; i < layout->extra_names->count; i++) {
        const char *name = layout->extra_names->items[i].text;
        layout->extras[i] = extra_find(name, layout->stated && name[0] == '#' ? NULL : names);
    }
    layout->width = width;
}

static bool is_extra(const ColumnLayout *layout, int column) {
    for (uint32_t i = 0; i < layout->extra_names->count; i++)
        if (layout->extras[i] == column) return true;
    return false;
}

bool layout_check_extras(const ColumnLayout *layout, Error *err) {
    for (uint32_t i = 0; i < layout->extra_names->count; i++) {
        const char *name = layout->extra_names->items[i].text;
        if (layout->extras[i] == EXTRA_AMBIGUOUS)
            return bad_input(
                err, "env.features: several columns are named \"%s\"; give its place, as in #7",
                name);
        if (layout->extras[i] >= 0 && layout->extras[i] < layout->width) continue;
        return bad_input(err, "env.features: no column is named \"%s\"%s; %s%s", name,
                         layout->stated ? " in env.columns" : "",
                         layout->unused[0] ? "the unused ones are " : "none is unused",
                         layout->unused);
    }
    return true;
}

// Beside a symbol, "Volume BTC" counts coins, and "Volume USD" or a plain "Volume" counts money.
static void prefer_coin_volume(ColumnLayout *layout, const Fields *names) {
    static const char others[] = "volume volumeusd* volumeeur volumegbp volumeto volumequote* "
                                 "volumema* volumesma* volumeema* volumeweighted* "
                                 "volumeadi volumeobv volumecmf volumefi volumeem volumevpt "
                                 "volumevwap volumemfi volumenvi"; // the `ta` package's
    for (int i = names->filled - 1; layout->at[ROLE_SYMBOL] >= 0 && i >= 0; i--)
        if (!is_extra(layout, i) && rank_in("volume*", names->items[i]) == 0 &&
            rank_in(others, names->items[i]) == NO_RANK)
            layout->at[ROLE_VOLUME] = i;
}

// Returns a price that two columns claim alike, or ROLES.
static ColumnRole assign_names(ColumnLayout *layout, const Fields *names) {
    ColumnRole ambiguous = ROLES;
    clear(layout, names, names->count);
    for (ColumnRole role = 0; role < ROLES; role++) {
        int best = NO_RANK, ties = 0;
        for (int i = 0; i < names->filled; i++) {
            int rank = rank_of(role, names->items[i]);
            // "close_vs_sma" and "volume_z" are no price and no volume.
            if (is_extra(layout, i) && !slice_is(names->items[i], ROLE_NAMES[role])) rank = NO_RANK;
            ties = rank < best ? 0 : ties + (rank == best);
            if (rank < best) layout->at[role] = i;
            best = MIN(best, rank);
        }
        if (best < NO_RANK && ties && role >= ROLE_OPEN && role <= ROLE_CLOSE) ambiguous = role;
    }
    prefer_coin_volume(layout, names);
    int *at = layout->at;
    if (at[ROLE_DATE] < 0 && at[ROLE_CLOCK] >= 0) {
        at[at[ROLE_STAMP] < 0 ? ROLE_STAMP : ROLE_DATE] = at[ROLE_CLOCK];
        at[ROLE_CLOCK] = -1;
    }
    // Beside a time, these could be prices.
    for (int i = 0; i < names->filled && at[ROLE_STAMP] < 0 && at[ROLE_DATE] < 0; i++)
        if (rank_in("start begin startedat startdate periodstart", names->items[i]) < NO_RANK)
            at[ROLE_STAMP] = i;
    // A pandas index has no name, or that of yfinance's first row of names.
    Slice first = field_at(names, 0);
    bool index = first.length == 0 || rank_in("price index unnamed0", first) < NO_RANK;
    if (at[ROLE_STAMP] < 0 && at[ROLE_DATE] < 0 && index && at[ROLE_CLOSE] > 0) at[ROLE_STAMP] = 0;
    return ambiguous;
}

static bool is_usable(const ColumnLayout *layout) {
    return layout->at[ROLE_CLOSE] >= 0 &&
           (layout->at[ROLE_STAMP] >= 0 || layout->at[ROLE_DATE] >= 0);
}

static Label column_label(const Fields *names, int column) {
    Label name = slice_label(names ? field_at(names, column) : (Slice){"", 0});
    if (!name.text[0]) text_format(name.text, sizeof name.text, "#%d", column + 1);
    return name;
}

// From the column `first` on. One that a header leaves without a name is an index, or empty.
static void list_unused(ColumnLayout *layout, const Fields *names, int first, int count) {
    static const char more[] = ", ...";
    char *list = layout->unused;
    list[0] = '\0';
    for (int column = first; column < count; column++) {
        bool taken = (names && names->items[column].length == 0) || is_extra(layout, column);
        for (int role = 0; role < ROLES; role++) taken |= layout->at[role] == column;
        if (taken) continue;
        Label name = column_label(names, column);
        size_t used = strlen(list), room = sizeof layout->unused - used;
        if (strlen(name.text) + 2 + sizeof more > room) {
            text_copy(list + used, room, more);
            return;
        }
        text_format(list + used, room, "%s%s", used ? ", " : "", name.text);
    }
}

// Without opens, only the closes are used.
static void finish(ColumnLayout *layout, const Fields *names) {
    if (layout->at[ROLE_OPEN] < 0) layout->at[ROLE_HIGH] = layout->at[ROLE_LOW] = -1;
    layout->description[0] = '\0';
    for (int role = 0; role < ROLES; role++) {
        if (layout->at[role] < 0) continue;
        Label name = column_label(names, layout->at[role]);
        size_t used = strlen(layout->description);
        char part[64];
        text_format(part, sizeof part, "%s%s=%s", used ? ", " : "", ROLE_NAMES[role], name.text);
        copy_printable(layout->description + used, sizeof layout->description - used, part,
                       strlen(part));
    }
}

static bool mentions_close(Slice record) {
    for (size_t i = 0; i < record.length; i++)
        if (strchr("cClL", record.text[i])) return true;
    return false;
}

static bool is_amount(Slice field) {
    AmountResult result = amount_read(&(double){0}, field, &(DecimalMark){DECIMAL_AUTO});
    return result == AMOUNT_READ || result == AMOUNT_AMBIGUOUS;
}

bool layout_take_header(ColumnLayout *layout, Slice record, Error *err) {
    err->text[0] = '\0';
    if (!mentions_close(record)) return false;
    for (const char *separator = SEPARATORS; *separator; separator++) {
        if (!memchr(record.text, *separator, record.length)) continue;
        Fields names;
        fields_split(&names, record, *separator);
        ColumnLayout found = {.separator = *separator,
                              .extra_names = layout->extra_names,
                              .first_line = layout->first_line,
                              .by_name = true};
        ColumnRole ambiguous = assign_names(&found, &names);
        // A title may have the words "date" and "price" in it.
        if (!is_usable(&found) || (*separator == ' ' && found.at[ROLE_LOW] < 0)) continue;
        if (layout->stated) return true;
        if (ambiguous != ROLES)
            error_set(err, EXIT_BAD_INPUT, "several columns could be the %s; %s",
                      ROLE_NAMES[ambiguous], ADVICE);
        finish(&found, &names);
        list_unused(&found, &names, 0, names.filled);
        *layout = found;
        return true;
    }
    return false;
}

static bool read_stated(ColumnLayout *layout, const char *columns, Error *err) {
    Fields names;
    fields_split(&names, (Slice){columns, strlen(columns)}, ',');
    for (int i = 0; i < names.count; i++) {
        Slice name = names.items[i];
        bool known = name.length == 0 || slice_is(name, "-") || slice_is(name, "_");
        for (int role = 0; role < ROLES; role++) known |= rank_in(NAMES[role], name) < NO_RANK;
        for (uint32_t j = 0; j < layout->extra_names->count; j++)
            known |= extra_find(layout->extra_names->items[j].text, &names) == i;
        if (!known)
            return bad_input(err,
                             "env.columns: \"%s\" is none of time, date, open, high, low, close, "
                             "volume, symbol and -, nor in env.features",
                             slice_label(name).text);
    }
    layout->stated = true;
    if (assign_names(layout, &names) != ROLES || !is_usable(layout))
        return bad_input(err, "env.columns needs a time or a date, a close, and no price twice");
    finish(layout, NULL);
    return true;
}

// Rows without a header ---------------------------------------------------------------------------

static bool is_time(Slice field, Slice clock) {
    TimeParser parser = {.small = SMALL_NOTHING};
    return time_read(&(int64_t){0}, field, clock, &parser) != TIME_BAD;
}

// The separator that makes the record a time and numbers, or 0. Leaves the fields split by it.
static char split_as_row(Fields *fields, Slice record, const ColumnLayout *layout) {
    int time = layout->stated ? MAX(layout->at[ROLE_STAMP], layout->at[ROLE_DATE]) : 0;
    for (const char *separator = "\t;|, "; *separator; separator++) {
        fields_split(fields, record, *separator);
        int last = layout->stated ? layout->at[ROLE_CLOSE] : MIN(fields->filled - 1, 4);
        if (fields->filled >= 2 && is_time(field_at(fields, time), (Slice){0}) &&
            is_amount(field_at(fields, last)))
            return *separator;
    }
    return 0;
}

// Where the open, high, low and close stand: most files, Bitfinex's, and Coinbase's.
static const int ORDERS[][4] = {{0, 1, 2, 3}, {0, 2, 3, 1}, {2, 1, 0, 3}};

// Counts the orders in which the high is largest and the low smallest. Says whether they differed.
static bool vote(int *votes, const Fields *fields, int first, DecimalMark *mark) {
    double p[4];
    for (int i = 0; i < 4; i++) {
        Slice field = field_at(fields, first + i);
        AmountResult result = amount_read(&p[i], field, mark);
        if (result == AMOUNT_AMBIGUOUS)
            result = amount_read(&p[i], field, &(DecimalMark){DECIMAL_POINT});
        if (result != AMOUNT_READ) return false;
    }
    int fitting = 0;
    for (int i = 0; i < COUNT_OF(ORDERS); i++) {
        const int *at = ORDERS[i];
        bool fits = p[at[1]] >= MAX(p[at[0]], p[at[3]]) && p[at[2]] <= MIN(p[at[0]], p[at[3]]);
        votes[i] += fits;
        fitting += fits;
    }
    return fitting < COUNT_OF(ORDERS);
}

static bool order_prices(ColumnLayout *layout, Records *records, Fields *fields, int first,
                         Error *err) {
    int votes[COUNT_OF(ORDERS)] = {0}, best = 0;
    DecimalMark mark = DECIMAL_AUTO;
    for (int telling = 0; telling < MOST_VOTES && records->line < MOST_SAMPLED;) {
        telling += vote(votes, fields, first, &mark);
        Slice record;
        if (!records_next(records, &record, err)) return false;
        if (!record.text) break;
        fields_split(fields, record, layout->separator);
    }
    for (int i = 1; i < COUNT_OF(ORDERS); i++)
        if (votes[i] > votes[best]) best = i;
    for (int i = 0; i < 4; i++) layout->at[ROLE_OPEN + i] = first + ORDERS[best][i];
    return true;
}

// Which of the numbers after a row's time is the volume, from 0; -1 for none, or UNKNOWN_LAYOUT.
enum { UNKNOWN_LAYOUT = -2 };
static int volume_among(const Fields *fields, int first, bool clock) {
    int numbers = fields->filled - first;
    Slice last = fields->items[fields->filled - 1];
    if (numbers == 1 || numbers == 4) return -1;
    if (numbers == 2) return 1;
    // Kraken's files add a number to the usual five, MetaTrader two, and Binance six, of which the
    // last is unused. OKX adds two and a flag.
    if ((numbers >= 5 && numbers <= 6 + clock) || numbers == 10 || numbers == 11 ||
        (numbers == 8 && (slice_is(last, "0") || slice_is(last, "1"))))
        return 4;
    // Kraken's API has the mean price before the volume, and a count of trades after it.
    double v[5];
    for (int i = 0; i < 5; i++)
        if (amount_read(&v[i], field_at(fields, first + i), &(DecimalMark){DECIMAL_POINT}) !=
                AMOUNT_READ &&
            amount_read(&v[i], field_at(fields, first + i), &(DecimalMark){DECIMAL_COMMA}) !=
                AMOUNT_READ)
            return UNKNOWN_LAYOUT;
    bool mean_price = v[4] == 0 || (v[4] >= v[2] && v[4] <= v[1]);
    return numbers == 7 && mean_price && !memchr(last.text, '.', last.length) ? 5 : UNKNOWN_LAYOUT;
}

static bool guess_columns(ColumnLayout *layout, Records *records, Fields *fields, Error *err) {
    Slice second = field_at(fields, 1);
    bool clock = memchr(second.text, ':', second.length) && is_time(fields->items[0], second);
    int first = 1 + clock, numbers = fields->filled - first;
    clear(layout, NULL, fields->count);
    layout->at[clock ? ROLE_DATE : ROLE_STAMP] = 0;
    layout->at[ROLE_CLOCK] = clock ? 1 : -1;
    int volume = volume_among(fields, first, clock);
    if (volume == UNKNOWN_LAYOUT)
        return bad_input(err, "%s:%u: there is no header, and %d columns are no known layout; %s",
                         records->stream.source->report.name, records->line, fields->filled,
                         ADVICE);
    if (volume >= 0) layout->at[ROLE_VOLUME] = first + volume;
    layout->at[ROLE_CLOSE] = first;
    if (numbers >= 4 && !order_prices(layout, records, fields, first, err)) return false;
    finish(layout, NULL);
    list_unused(layout, NULL, 0, first + numbers);
    return true;
}

// The search --------------------------------------------------------------------------------------

// The last line before the rows.
typedef struct {
    char text[200];
    uint32_t line;
    uint32_t first_with_numbers; // a row whose time is bad is no title
} Title;

static void note_title(Title *title, Slice record, uint32_t line) {
    bool blank = true;
    for (size_t i = 0; i < record.length; i++) blank &= strchr(",;|\t \"", record.text[i]) != NULL;
    if (blank) return;
    for (const char *separator = SEPARATORS; *separator != ' '; separator++) {
        Fields fields;
        fields_split(&fields, record, *separator);
        if (!is_amount(field_at(&fields, 2)) || !is_amount(field_at(&fields, 4))) continue;
        if (!title->first_with_numbers) title->first_with_numbers = line;
        return;
    }
    copy_printable(title->text, sizeof title->text, record.text, record.length);
    for (size_t i = 0; title->text[i]; i++)
        if (record.text[i] == '\t') title->text[i] = '\t';
    title->line = line;
}

static bool unknown_columns(Title *title, const char *name, Error *err) {
    text_make_printable(title->text);
    return bad_input(err, "%s:%u: found no columns for the time and the close in \"%s\"; %s", name,
                     MAX(title->line, 1), title->text, ADVICE);
}

static bool start_at_row(ColumnLayout *layout, Records *records, Fields *row, Title *title,
                         Error *err) {
    layout->first_line = title->first_with_numbers ? title->first_with_numbers : records->line;
    if (layout->stated) {
        list_unused(layout, NULL, layout->width, row->filled);
        layout->width = MAX(layout->width, row->count);
        return true;
    }
    Fields names;
    fields_split(&names, (Slice){title->text, strlen(title->text)}, layout->separator);
    if (names.filled >= row->filled && !records->json) // a header in words that are not known
        return unknown_columns(title, records->stream.source->report.name, err);
    return guess_columns(layout, records, row, err);
}

static bool search(ColumnLayout *layout, Records *records, Error *err) {
    const char *name = records->stream.source->report.name;
    Title title = {0};
    Slice record;
    Fields fields;
    for (int titles = 0; titles<MOST_TITLES; titles += record.length> 0) {
        if (!records_next(records, &record, err)) return false;
        if (!record.text) break;
        if (record.length == 0) continue;
        if (!layout->stated && layout_take_header(layout, record, err)) {
            layout->first_line = records->line + 1;
            return !err->text[0] || failure_in(err, "%s:%u", name, records->line);
        }
        layout->separator = split_as_row(&fields, record, layout);
        if (layout->separator) return start_at_row(layout, records, &fields, &title, err);
        note_title(&title, record, records->line);
    }
    if (!title.line && !title.first_with_numbers && !record.text) return true;
    if (layout->stated)
        return bad_input(err, "%s: no row has a time and a close where env.columns says", name);
    if (title.line) return unknown_columns(&title, name, err);
    return bad_input(err, "%s: there is no header, and no row starts with a time; %s", name,
                     ADVICE);
}

bool layout_find(ColumnLayout *layout, const DataSource *source, const char *columns,
                 const ExtraNames *extras, Error *err) {
    *layout = (ColumnLayout){.extra_names = extras};
    if (columns && columns[0] && !read_stated(layout, columns, err)) return false;
    Records records;
    bool ok =
        records_open(&records, source, CANDLES_MAX_BYTES, err) && search(layout, &records, err);
    records_close(&records);
    return ok;
}
