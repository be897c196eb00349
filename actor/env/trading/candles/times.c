#include "actor/env/trading/candles/times.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/base/number.h"

enum { MINUTE = 60, HOUR = 3600, DAY = 86400, LONGEST = 80, FIRST_YEAR = 1800, LAST_YEAR = 2199 };
enum { EXCEL_1970 = 25569, EXCEL_FIRST = 20000, EXCEL_LAST = 70000 }; // days from 1900

static size_t count_digits(const char *text) {
    size_t count = 0;
    while (is_digit(text[count])) count++;
    return count;
}

static Slice take_word(char **at) {
    Slice word = {*at, 0};
    for (; is_letter(**at); ++*at) word.length++;
    return word;
}

// Any byte past ASCII is taken for a part of a wide space or dash.
static char *skip_marks(char *at, const char *marks) {
    while (*at && !is_digit(*at) && ((uint8_t)*at >= 0x80 || strchr(marks, *at))) at++;
    return at;
}

// The time of day ---------------------------------------------------------------------------------

// Reads 15:04:05, 15.04, 150405, 930 or 3. Returns what follows, or NULL.
static char *take_hours(struct tm *clock, char *at) {
    static const char *const formats[] = {"%H:%M:%S", "%H:%M.%S", "%H:%M",
                                          "%H.%M.%S", "%H.%M",    "%H"};
    size_t digits = count_digits(at);
    if (digits > 2) {
        if (digits % 2) *--at = '0'; // over the mark before it, which has been read
        return strptime(at, digits > 4 ? "%H%M%S" : "%H%M", clock);
    }
    char *rest = NULL;
    for (int i = 0; !rest && i < COUNT_OF(formats); i++) rest = strptime(at, formats[i], clock);
    return rest;
}

static int seconds_of(const struct tm *clock) {
    return clock->tm_hour * HOUR + clock->tm_min * MINUTE + clock->tm_sec;
}

// strptime's %Z skips a name without applying it, and its %z refuses GMT+3.
static bool read_zone(int *offset, char *at) {
    static const struct {
        const char *name;
        int hours;
    } zones[] = {{"", 0},     {"Z", 0},    {"UTC", 0},  {"GMT", 0}, {"CET", 1},
                 {"CEST", 2}, {"EET", 2},  {"EEST", 3}, {"MSK", 3}, {"JST", 9},
                 {"EST", -5}, {"EDT", -4}, {"PST", -8}, {"PDT", -7}};
    Slice word = take_word(&at);
    int zone = 0;
    while (zone < COUNT_OF(zones) && !slice_is(word, zones[zone].name)) zone++;
    if (zone == COUNT_OF(zones)) return false;
    *offset = zones[zone].hours * HOUR;
    if ((*at == '+' || *at == '-') && is_digit(at[1])) {
        int sign = *at == '-' ? -1 : 1;
        struct tm shift = {0};
        char *hours = at + 1;
        at = take_hours(&shift, hours);
        if (!at || strchr(hours, '.') || shift.tm_hour > 14) return false; // +5.5 is not 5:05
        *offset = sign * seconds_of(&shift);
    }
    return !*at || text_equal(at, " UTC");
}

// Applies AM, PM, a.m. or p.m., if one follows.
static bool take_half_day(int *hour, char **at) {
    char *next = skip_marks(*at, " -");
    int half = *next | 0x20;
    if (half != 'a' && half != 'p') return true;
    next += 1 + (next[1] == '.');
    if ((*next | 0x20) != 'm') return true;
    *at = next + 1 + (next[1] == '.');
    bool valid = *hour >= 1 && *hour <= 12;
    *hour = *hour % 12 + (half == 'p' ? 12 : 0);
    return valid;
}

// Reads all that follows the date, as seconds from its midnight in UTC. Changes the text.
static bool read_clock(int *seconds, char *at) {
    at = skip_marks(at, " ,_");
    if ((*at | 0x20) == 't' && is_digit(at[1])) at++;
    size_t digits = count_digits(at);
    bool end_of_day = digits % 2 == 0 && at[0] == '2' && at[1] == '4'; // %H refuses 24:00
    if (end_of_day) at[0] = at[1] = '0';
    struct tm clock = {0};
    if (digits > 0) at = take_hours(&clock, at);
    if (!at || clock.tm_sec >= 60) return false;
    if ((*at == '.' || *at == ',') && is_digit(at[1])) at += 1 + count_digits(at + 1);
    int offset = 0;
    if (*at && !(take_half_day(&clock.tm_hour, &at) && read_zone(&offset, skip_marks(at, " "))))
        return false;
    *seconds = seconds_of(&clock) + end_of_day * DAY - offset;
    return !end_of_day || seconds_of(&clock) == 0;
}

// Dates -------------------------------------------------------------------------------------------

static const char *const UNAMBIGUOUS[] = {"%Y-%m-%d", "%Y%m%d",   "%Y-%b-%d",
                                          "%Y-%d-%b", "%d-%b-%Y", "%d-%b-%y",
                                          "%b-%d-%Y", "%b-%d-%y", NULL};
static const char *const DAY_FIRST[] = {"%d-%m-%Y", "%d-%m-%y", NULL};
static const char *const MONTH_FIRST[] = {"%m-%d-%Y", "%m-%d-%y", NULL};

static bool is_weekday_or_ordinal(Slice word) {
    return slice_is(word, "st") || slice_is(word, "nd") || slice_is(word, "rd") ||
           slice_is(word, "th") || strptime(word.text, "%a", &(struct tm){0});
}

// Joins a date's three parts with '-', so that few formats are needed: "Mon, Jan 13th 2025" gives
// "Jan-13-2025". Returns what follows the date, or NULL.
static char *join_date_parts(char out[LONGEST + 3], char *at) {
    for (int parts = 0; parts < 3;) {
        at = skip_marks(at, "-/., ");
        Slice part = {at, MIN(count_digits(at), 8U)};
        at += part.length;
        if (part.length == 0) part = take_word(&at);
        if (part.length == 0) return NULL;
        if (is_letter(*part.text) && is_weekday_or_ordinal(part)) continue;
        if (parts > 0) *out++ = '-';
        out = mempcpy(out, part.text, slice_is(part, "sept") ? 3 : part.length);
        parts += part.length == 8 && is_digit(*part.text) ? 3 : 1; // 20250113
    }
    *out = '\0';
    return at;
}

static bool parse_date(int64_t *midnight, const char *date, const char *const *formats) {
    for (; *formats; formats++) {
        struct tm parts = {0};
        const char *rest = strptime(date, *formats, &parts);
        int year = parts.tm_year + 1900, day = parts.tm_mday;
        if (!rest || *rest || year < FIRST_YEAR || year > LAST_YEAR) continue;
        if (rest[-2] == '-' && strchr(*formats, 'y')) continue; // a year of one digit
        *midnight = timegm(&parts);
        return parts.tm_mday == day; // timegm turns 31 February into a day of March
    }
    return false;
}

static TimeResult find_midnight(int64_t *midnight, const char *date, DateOrder *order) {
    if (parse_date(midnight, date, UNAMBIGUOUS)) return TIME_READ;
    int64_t by_day = 0, by_month = 0;
    bool day_fits = parse_date(&by_day, date, DAY_FIRST);
    bool month_fits = parse_date(&by_month, date, MONTH_FIRST);
    if (!day_fits && !month_fits) return TIME_BAD;
    if (*order == DATE_ORDER_AUTO) {
        if (day_fits && month_fits && by_day != by_month) return TIME_AMBIGUOUS;
        if (day_fits != month_fits) *order = day_fits ? DATE_ORDER_DAY : DATE_ORDER_MONTH;
    }
    bool month_first = *order == DATE_ORDER_MONTH;
    *midnight = month_first ? by_month : by_day;
    return (month_first ? month_fits : day_fits) ? TIME_READ : TIME_OTHER_ORDER;
}

static TimeResult read_date(int64_t *time, const char original[LONGEST], TimeParser *parser) {
    char text[LONGEST], date[LONGEST + 3];
    memcpy(text, original, sizeof text);
    char *rest = join_date_parts(date, text);
    int seconds = 0;
    if (!rest || !read_clock(&seconds, rest)) return TIME_BAD;
    TimeResult result = find_midnight(time, date, &parser->order);
    if (result != TIME_READ) return result;
    size_t length = (size_t)(rest - text);
    parser->last_date_length = length <= sizeof parser->last_date ? length : 0;
    memcpy(parser->last_date, original, parser->last_date_length);
    parser->last_midnight = *time;
    *time += seconds;
    return TIME_READ;
}

// Most rows have the date of the row before, and then only the time of day is new.
static bool has_last_date(Slice field, const TimeParser *parser) {
    size_t length = parser->last_date_length;
    return length > 0 && field.length >= length &&
           (field.length == length || !is_digit(field.text[length])) &&
           memcmp(field.text, parser->last_date, length) == 0;
}

// Unix times and Excel's day numbers --------------------------------------------------------------

static bool read_small(int64_t *time, int64_t whole, const char *fraction, SmallTimes *small) {
    bool excel = whole >= EXCEL_FIRST && whole < EXCEL_LAST;
    if (*small == SMALL_UNKNOWN) *small = excel ? SMALL_EXCEL_DAYS : SMALL_SECONDS;
    *time = whole;
    if (*small != SMALL_EXCEL_DAYS) return *small == SMALL_SECONDS;
    double part_of_day = strtod(fraction, NULL) / pow(10, (double)strlen(fraction));
    *time = (whole - EXCEL_1970) * DAY + llround(part_of_day * DAY);
    return excel;
}

// Seconds, milliseconds, microseconds or nanoseconds from 1970, told apart by their digits.
static bool read_number(int64_t *time, const char *text, SmallTimes *small) {
    const char *at = text + (*text == '-');
    if (!is_digit(*at)) return false;
    char *rest = NULL;
    int64_t whole = strtoll(text, &rest, 10);
    size_t digits = (size_t)(rest - at);
    const char *fraction = rest + (*rest == '.' || *rest == ',');
    if (digits > 19 || whole == INT64_MAX || fraction[count_digits(fraction)]) return false;
    for (size_t left = digits; left > 10; left -= 3) whole /= 1000;
    if (whole < 100000000) return digits <= 10 && read_small(time, whole, fraction, small);
    *time = whole;
    return whole < 7258118400; // the end of LAST_YEAR
}

// Writes 1.7040672E+12 in full. A spreadsheet that kept too few digits has lost the time.
static bool expand_exponent(char text[LONGEST], size_t length) {
    if (length < 10 || (text[1] != '.' && text[1] != ',')) return false;
    size_t places = count_digits(text + 2);
    if (places < 6 || (text[2 + places] | 0x20) != 'e') return false;
    text[1] = '.';
    double value = 0;
    return number_read_real(&value, text) && value >= 1 &&
           text_format(text, LONGEST, "%.0f", floor(value));
}

// A spreadsheet may group a Unix time's digits: 1,704,067,200. No date has so many groups of three.
static bool join_groups(char *text) {
    size_t lead = 0, groups = 0;
    while (lead < 3 && is_digit(text[lead])) lead++;
    const char *mark = text + lead, *at = mark;
    size_t width = 0; // a no-break space has several bytes
    while (mark[width] && !is_digit(mark[width])) width++;
    if (lead == 0 || width == 0 || width > 3 || *mark == '-' || *mark == '/') return false;
    for (; !strncmp(at, mark, width) && count_digits(at + width) == 3; groups++) at += width + 3;
    if (groups < 2) return false;
    for (size_t i = 0; i < groups; i++)
        memmove(text + lead + 3 * i, mark + (width + 3) * i + width, 3);
    memmove(text + lead + 3 * groups, at, strlen(at) + 1);
    return true;
}

TimeResult time_read(int64_t *time, Slice field, Slice clock, TimeParser *parser) {
    char text[LONGEST] = "";
    size_t length = field.length + (clock.text ? 1 + clock.length : 0);
    if (field.length == 0 || length >= LONGEST || (clock.text && clock.length == 0) ||
        memchr(field.text, 0, field.length) || (clock.text && memchr(clock.text, 0, clock.length)))
        return TIME_BAD;
    memcpy(text, field.text, field.length);
    if (clock.text) {
        text[field.length] = ' ';
        memcpy(text + field.length + 1, clock.text, clock.length);
    }
    if (has_last_date(field, parser)) {
        int seconds = 0;
        if (!read_clock(&seconds, text + parser->last_date_length)) return TIME_BAD;
        *time = parser->last_midnight + seconds;
        return TIME_READ;
    }
    if (expand_exponent(text, length) || join_groups(text)) length = strlen(text);

    // 20240102 and 202401022045 are dates. As Unix times, they would fall in the 1970s.
    bool compact = length == 8 || length == 12 || length == 14;
    // Milliseconds have 12 digits from 1973 to 2001, and a few of them fit a date.
    size_t digits = compact || !parser->digits_settled ? count_digits(text) : 0;
    int kind = digits == 12 && parser->digits_settled ? parser->compact_dates : 0;
    TimeResult result = compact && kind >= 0 ? read_date(time, text, parser) : TIME_BAD;
    if (digits >= 11 && digits <= 13 && !parser->digits_settled)
        parser->compact_dates += result == TIME_READ ? 1 : -1;
    if (result == TIME_BAD && (kind <= 0 || !compact) && read_number(time, text, &parser->small))
        result = TIME_READ;
    if (result == TIME_BAD && !compact) result = read_date(time, text, parser);
    if (result == TIME_READ && parser->small == SMALL_UNKNOWN) parser->small = SMALL_NOTHING;
    return result;
}

static bool read_year_or_month(int64_t *time, const char *text) {
    static const char *const formats[] = {"%Y",    "%Y-%m", "%Y/%m", "%Y.%m", "%b %Y",
                                          "%b-%Y", "%m/%Y", "%m-%Y", "%m.%Y"};
    for (int i = 0; i < COUNT_OF(formats); i++) {
        struct tm parts = {.tm_mday = 1};
        const char *rest = strptime(text, formats[i], &parts);
        int year = parts.tm_year + 1900;
        if (!rest || *rest || year < FIRST_YEAR || year > LAST_YEAR) continue;
        *time = timegm(&parts);
        return true;
    }
    return false;
}

bool candle_time_parse(int64_t *time, const char *text, DateOrder order, Error *err) {
    if (read_year_or_month(time, text)) return true;
    Slice field = {text, strlen(text)};
    TimeParser parser = {.order = order, .small = SMALL_NOTHING};
    TimeResult result = time_read(time, field, (Slice){0}, &parser);
    if (result == TIME_AMBIGUOUS)
        return bad_input(err,
                         "\"%s\" is ambiguous: write the year first, as in 2024-01-31, or set "
                         "env.date_order=day or env.date_order=month",
                         slice_label(field).text);
    return result == TIME_READ ||
           bad_input(err, "\"%s\" is no date%s; write it as 2024-01-31 or 2024-01-31T15:00",
                     slice_label(field).text,
                     result == TIME_OTHER_ORDER ? " in the order of env.date_order" : "");
}

Label candle_time_label(int64_t time) {
    Label label = {"?"};
    struct tm parts;
    if (gmtime_r(&(time_t){time}, &parts))
        (void)strftime(label.text, sizeof label.text, "%Y-%m-%d %H:%M:%S", &parts);
    return label;
}

Label candle_interval_label(int64_t seconds) {
    static const int units[] = {DAY, HOUR, MINUTE, 1};
    int unit = 0;
    while (unit < 3 && (seconds == 0 || seconds % units[unit] != 0)) unit++;
    Label label;
    text_format(label.text, sizeof label.text, "%lld%c", (long long)(seconds / units[unit]),
                "dhms"[unit]);
    return label;
}
