#include "actor/env/candles/times.h"

#include <string.h>
#include <strings.h>
#include <time.h>

enum { MINUTE = 60, HOUR = 3600, DAY = 86400, LONGEST = 80, FIRST_YEAR = 1800, LAST_YEAR = 2199 };
enum { EXCEL_1970 = 25569, EXCEL_FIRST = 20000, EXCEL_LAST = 70000 }; // days from 1900

// Days from 1970, for a date that exists.
static bool count_days(int64_t *days, int64_t year, int64_t month, int64_t day) {
    static const int before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    if (year < FIRST_YEAR || year > LAST_YEAR || month < 1 || month > 12 || day < 1) return false;
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if (day > before[month] - before[month - 1] + (leap && month == 2)) return false;
    int64_t past = year - 1, leap_days = past / 4 - past / 100 + past / 400 - 477;
    *days = 365 * (year - 1970) + leap_days + before[month - 1] + (leap && month > 2) + day - 1;
    return true;
}

typedef struct {
    int64_t value;
    int digits;
} Number;

static Number take_number(const char **at, int most_digits) {
    Number number = {0};
    for (; is_digit(**at) && number.digits < most_digits; number.digits++)
        number.value = 10 * number.value + (*(*at)++ - '0');
    return number;
}

static Slice take_word(const char **at) {
    Slice word = {*at, 0};
    for (; is_letter(**at); ++*at) word.length++;
    return word;
}

// Any byte past ASCII is taken for a part of a wide space or dash.
static void skip_marks(const char **at, const char *marks) {
    for (; **at && !is_digit(**at) && ((uint8_t) * *at >= 0x80 || strchr(marks, **at));) ++*at;
}

// The time of day ---------------------------------------------------------------------------------

static bool take_zone(int64_t *offset, const char **at) {
    static const struct {
        const char *name;
        int hours;
    } zones[] = {{"", 0},     {"Z", 0},    {"UTC", 0},  {"GMT", 0}, {"CET", 1},
                 {"CEST", 2}, {"EET", 2},  {"EEST", 3}, {"MSK", 3}, {"JST", 9},
                 {"EST", -5}, {"EDT", -4}, {"PST", -8}, {"PDT", -7}};
    Slice word = take_word(at);
    int zone = 0;
    while (zone < COUNT_OF(zones) && !slice_is(word, zones[zone].name)) zone++;
    if (zone == COUNT_OF(zones)) return false;
    *offset = (int64_t)zones[zone].hours * HOUR;
    char sign = **at;
    if (sign != '+' && sign != '-') return true;
    ++*at;
    Number hours = take_number(at, 2);
    *at += **at == ':';
    Number minutes = take_number(at, 2);
    *offset = (sign == '-' ? -1 : 1) * (hours.value * HOUR + minutes.value * MINUTE);
    return hours.digits > 0 && hours.value <= 14 && minutes.value < 60;
}

static bool take_half_day(int64_t *hour, const char **at) {
    const char *next = *at;
    skip_marks(&next, " -");
    int half = *next | 0x20;
    if (half != 'a' && half != 'p') return true;
    next += 1 + (next[1] == '.');
    if ((*next | 0x20) != 'm') return true;
    *at = next + 1 + (next[1] == '.');
    bool valid = *hour >= 1 && *hour <= 12;
    *hour = *hour % 12 + (half == 'p' ? 12 : 0);
    return valid;
}

// Reads all that follows the date, as seconds from its midnight in UTC.
static bool read_clock(int64_t *seconds, const char *at) {
    skip_marks(&at, " ,_");
    if ((*at | 0x20) == 't' && is_digit(at[1])) at++;
    int64_t parts[3] = {0}, offset = 0;
    size_t run = 0;
    while (is_digit(at[run])) run++;
    for (int i = 0; i < 3 && is_digit(*at); i++) {
        parts[i] = take_number(&at, i == 0 && run % 2 ? 1 : 2).value;
        if (i < 2 && (*at == ':' || *at == '.') && is_digit(at[1])) at++;
    }
    if ((*at == '.' || *at == ',') && is_digit(at[1])) at += 1 + strspn(at + 1, "0123456789");
    if (*at) {
        if (!take_half_day(&parts[0], &at)) return false;
        skip_marks(&at, " ");
        if (!take_zone(&offset, &at)) return false;
        if (text_equal(at, " UTC")) at += 4;
    }
    int64_t local = parts[0] * HOUR + parts[1] * MINUTE + parts[2];
    *seconds = local - offset;
    return !*at && parts[1] < 60 && parts[2] < 60 && local <= DAY;
}

// Dates -------------------------------------------------------------------------------------------

// From 1, for a name or its first three letters or more; or 0.
static int find_name(Slice word, const char *const *names) {
    for (int i = 0; names[i] && word.length >= 3; i++)
        if (strncasecmp(word.text, names[i], word.length) == 0) return i + 1;
    return 0;
}

typedef struct {
    Number numbers[3];
    int count, named_month;
} DateParts;

static bool take_date_parts(DateParts *parts, const char **at) {
    static const char *const months[] = {"january",  "february", "march",  "april",     "may",
                                         "june",     "july",     "august", "september", "october",
                                         "november", "december", NULL};
    static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                           "friday", "saturday", "sunday",    NULL};
    while (parts->count + (parts->named_month > 0) < 3) {
        skip_marks(at, "-/., ");
        if (is_digit(**at)) {
            Number number = take_number(at, 8);
            if (number.digits == 8 && parts->count == 0) { // 20240102
                int64_t all = number.value;
                *parts =
                    (DateParts){{{all / 10000, 4}, {all / 100 % 100, 2}, {all % 100, 2}}, 3, 0};
                return true;
            }
            parts->numbers[parts->count++] = number;
            continue;
        }
        Slice word = take_word(at);
        int month = find_name(word, months);
        bool ordinal = slice_is(word, "st") || slice_is(word, "nd") || slice_is(word, "rd") ||
                       slice_is(word, "th");
        if (month ? parts->named_month : !ordinal && !find_name(word, weekdays)) return false;
        if (month) parts->named_month = month;
    }
    return **at != ':';
}

static int64_t full_year(Number year) {
    return year.digits != 2 ? year.value : year.value + (year.value < 69 ? 2000 : 1900);
}

static TimeResult settle_date(int64_t *days, const DateParts *parts, DateOrder *order) {
    const Number *n = parts->numbers;
    bool year_first = n[0].digits == 4;
    if (parts->named_month || year_first) {
        int64_t month = parts->named_month ? parts->named_month : n[1].value;
        Number year = n[!year_first], day = n[year_first ? parts->count - 1 : 0];
        return count_days(days, full_year(year), month, day.value) ? TIME_READ : TIME_BAD;
    }
    int64_t by_day = 0, by_month = 0;
    bool day_fits = count_days(&by_day, full_year(n[2]), n[1].value, n[0].value);
    bool month_fits = count_days(&by_month, full_year(n[2]), n[0].value, n[1].value);
    if (!day_fits && !month_fits) return TIME_BAD;
    if (*order == DATE_ORDER_AUTO) {
        if (day_fits && month_fits && by_day != by_month) return TIME_AMBIGUOUS;
        if (day_fits != month_fits) *order = day_fits ? DATE_ORDER_DAY : DATE_ORDER_MONTH;
    }
    bool month_first = *order == DATE_ORDER_MONTH;
    *days = month_first ? by_month : by_day;
    return (month_first ? month_fits : day_fits) ? TIME_READ : TIME_OTHER_ORDER;
}

static TimeResult read_date(int64_t *time, const char *at, DateOrder *order) {
    DateParts parts = {0};
    int64_t days = 0, seconds = 0;
    if (!take_date_parts(&parts, &at) || !read_clock(&seconds, at)) return TIME_BAD;
    TimeResult result = settle_date(&days, &parts, order);
    *time = days * DAY + seconds;
    return result;
}

// Counts ------------------------------------------------------------------------------------------

static bool read_small(int64_t *time, int64_t whole, const char *fraction, SmallTimes *small) {
    bool excel = whole >= EXCEL_FIRST && whole < EXCEL_LAST;
    if (*small == SMALL_UNKNOWN) *small = excel ? SMALL_EXCEL_DAYS : SMALL_SECONDS;
    *time = whole;
    if (*small != SMALL_EXCEL_DAYS) return *small == SMALL_SECONDS;
    Number part = take_number(&fraction, 12);
    int64_t unit = 1;
    for (int i = 0; i < part.digits; i++) unit *= 10;
    *time = (whole - EXCEL_1970) * DAY + (part.value * DAY + unit / 2) / unit;
    return excel;
}

// Seconds, milliseconds, microseconds or nanoseconds from 1970, told apart by their digits.
static bool read_count(int64_t *time, const char *at, SmallTimes *small) {
    bool negative = *at == '-';
    at += negative;
    size_t digits = 0;
    while (is_digit(at[digits])) digits++;
    const char *rest = at + digits, *fraction = rest + (*rest == '.' || *rest == ',');
    if (digits == 0 || digits > 19 || (*rest && fraction[strspn(fraction, "0123456789")]))
        return false;
    size_t below_second = digits <= 10 ? 0 : (digits - 8) / 3 * 3;
    int64_t whole = take_number(&at, (int)(digits - below_second)).value;
    if (negative) whole = -whole;
    if (whole < 100000000) return !below_second && read_small(time, whole, fraction, small);
    *time = whole;
    return whole < 7258118400; // the end of LAST_YEAR
}

// Writes 1.7040672E+12 in full. A spreadsheet that kept too few digits has lost the time.
static void expand_exponent(char *text, size_t length) {
    if (length < 10 || (text[1] != '.' && text[1] != ',')) return;
    size_t places = strspn(text + 2, "0123456789");
    const char *at = text + 2 + places;
    if ((*at | 0x20) != 'e' || places < 6) return;
    at += 1 + (at[1] == '+');
    size_t power = (size_t)take_number(&at, 2).value;
    if (*at || power > 18) return;
    memmove(text + 1, text + 2, places);
    if (power > places) memset(text + 1 + places, '0', power - places);
    text[power + 1] = '\0';
}

// A spreadsheet may group a count's digits: 1,704,067,200. No date has so many groups of three.
static void join_groups(char *text) {
    size_t lead = 0, groups = 0;
    while (lead < 3 && is_digit(text[lead])) lead++;
    const char *mark = text + lead, *at = mark;
    size_t width = 0; // a no-break space has several bytes
    while (mark[width] && !is_digit(mark[width])) width++;
    if (lead == 0 || width == 0 || width > 3 || *mark == '-' || *mark == '/') return;
    for (; !strncmp(at, mark, width) && strspn(at + width, "0123456789") == 3; groups++)
        at += width + 3;
    if (groups < 2) return;
    for (size_t i = 0; i < groups; i++)
        memmove(text + lead + 3 * i, mark + (width + 3) * i + width, 3);
    memmove(text + lead + 3 * groups, at, strlen(at) + 1);
}

TimeResult time_read(int64_t *time, Slice field, Slice clock, TimeHabits *habits) {
    char text[LONGEST];
    size_t length = field.length + (clock.text ? 1 + clock.length : 0);
    if (field.length == 0 || length >= LONGEST || (clock.text && clock.length == 0))
        return TIME_BAD;
    memcpy(text, field.text, field.length);
    if (clock.text) {
        text[field.length] = ' ';
        memcpy(text + field.length + 1, clock.text, clock.length);
    }
    text[length] = '\0';
    if (strlen(text) != length) return TIME_BAD;
    expand_exponent(text, length);
    join_groups(text);
    length = strlen(text);

    // 20240102 and 202401022045 are dates. As counts, they would fall in the 1970s.
    bool compact = length == 8 || length == 12 || length == 14;
    TimeResult result = compact ? read_date(time, text, &habits->order) : TIME_BAD;
    if (result == TIME_BAD && read_count(time, text, &habits->small)) result = TIME_READ;
    if (result == TIME_BAD && !compact) result = read_date(time, text, &habits->order);
    if (result == TIME_READ && habits->small == SMALL_UNKNOWN) habits->small = SMALL_NOTHING;
    return result;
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
