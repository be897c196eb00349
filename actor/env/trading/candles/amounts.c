#include "actor/env/trading/candles/amounts.h"

#include <string.h>

#include "common/base/number.h"

enum { LONGEST = 80 };

// Clinger's fast path (1990), for digits with at most one decimal mark: if they fit in 53 bits, one
// division rounds correctly. Nearly every price is such, and strtod is several times slower.
static bool read_plain(double *value, Slice field, DecimalMark mark) {
    static const double tens[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                  1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};
    const char *at = field.text, *end = at + field.length;
    if (field.length == 0 || field.length > COUNT_OF(tens) || !is_digit(*at)) return false;
    uint64_t digits = 0;
    for (; at < end && is_digit(*at); at++) digits = 10 * digits + (uint64_t)(*at - '0');
    int places = 0;
    if (at < end && mark != DECIMAL_AUTO && *at == (mark == DECIMAL_POINT ? '.' : ',')) {
        while (end[-1] == '0') end--; // exchanges pad to eight places
        for (at++; at < end && is_digit(*at); at++, places++)
            digits = 10 * digits + (uint64_t)(*at - '0');
    }
    if (at < end || digits > 1ULL << 53) return false;
    *value = (double)(int64_t)digits / tens[places];
    return true;
}

static bool is_missing(Slice field) {
    static const char *const words[] = {"",     "null", "nan", "none", "n/a", "na", "#n/a",
                                        "<na>", "-",    "--",  ".",    "nil", "\\n"};
    for (int i = 0; i < COUNT_OF(words); i++)
        if (slice_is(field, words[i])) return true;
    return false;
}

static size_t length_of_prefix(const char *text, const char *const *prefixes) {
    for (; *prefixes; prefixes++)
        if (**prefixes == *text && text_starts_with(text, *prefixes)) return strlen(*prefixes);
    return 0;
}

static const char *const SPACES[] = {" ", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x89", NULL};
static const char *const TICKS[] = {"'", "\xe2\x80\x99", "_", NULL};
static const char *const MINUSES[] = {"-", "(", "\xe2\x88\x92", NULL};
static const char *const CURRENCIES[] = {"$",   "US$", "R$",  "€",   "£",    "¥",
                                         "₹",   "₩",   "₽", "₿", "USDT", "USD",
                                         "EUR", "GBP", "JPY", "CHF", "BTC",  NULL};

static const char *skip_currency(const char *at) {
    at += length_of_prefix(at, SPACES);
    at += length_of_prefix(at, CURRENCIES);
    return at + length_of_prefix(at, SPACES);
}

// Runs of digits, and what stands between them: '.', ',' or, for any other mark, ' '.
typedef struct {
    char digits[LONGEST], marks[LONGEST];
    int runs[LONGEST];
    int mark_count, digit_count;
} Groups;

static const char *take_groups(Groups *groups, const char *at) {
    for (;;) {
        int run = 0;
        for (; is_digit(*at); run++) groups->digits[groups->digit_count++] = *at++;
        groups->runs[groups->mark_count] = run;
        bool decimal = *at == '.' || *at == ',';
        size_t length = decimal ? 1 : length_of_prefix(at, SPACES) + length_of_prefix(at, TICKS);
        if (length == 0 || (!decimal && !is_digit(at[length]))) return at;
        groups->marks[groups->mark_count++] = decimal ? *at : ' ';
        at += length;
    }
}

// The number of digits after the decimal mark, or -1 if the number cannot have this mark.
static int places_with(const Groups *groups, char mark) {
    int count = groups->mark_count;
    bool fraction = count > 0 && groups->marks[count - 1] == mark;
    int thousands = count - fraction;
    if (thousands > 0 && (groups->runs[0] < 1 || groups->runs[0] > 3 || groups->digits[0] == '0'))
        return -1;
    for (int i = 0; i < thousands; i++) {
        int run = groups->runs[i + 1];
        bool lakh = run == 2 && i + 1 < thousands && groups->marks[i] == ','; // 12,34,567
        if (groups->marks[i] == mark || groups->marks[i] != groups->marks[0] || (run != 3 && !lakh))
            return -1;
    }
    return fraction ? groups->runs[count] : 0;
}

static const char *take_exponent(int *exponent, const char *at) {
    const char *suffixes = "KMB", *suffix = *at ? strchr(suffixes, *at == 'k' ? 'K' : *at) : NULL;
    if (suffix && !at[1]) {
        *exponent = 3 * (int)(suffix - suffixes + 1);
        return at + 1;
    }
    if (*at != 'e' && *at != 'E') return at;
    const char *digit = at + 1 + (at[1] == '-' || at[1] == '+');
    if (!is_digit(*digit)) return at;
    for (; is_digit(*digit); digit++) *exponent = MIN(10 * *exponent + (*digit - '0'), 9999);
    if (at[1] == '-') *exponent = -*exponent;
    return digit;
}

static AmountResult read_formatted(double *value, const char *at, DecimalMark *mark) {
    size_t minus = length_of_prefix(at, MINUSES);
    bool bracket = *at == '(';
    at = skip_currency(at + minus + (*at == '+'));
    if (!minus && *at == '-') at += minus = 1;
    Groups groups;
    groups.mark_count = groups.digit_count = 0;
    int exponent = 0;
    at = skip_currency(take_exponent(&exponent, take_groups(&groups, at)));
    if (groups.digit_count == 0 || !text_equal(at, bracket ? ")" : "")) return AMOUNT_BAD;

    int point = *mark == DECIMAL_COMMA ? -1 : places_with(&groups, '.');
    int comma = *mark == DECIMAL_POINT ? -1 : places_with(&groups, ',');
    if (point < 0 && comma < 0) return AMOUNT_BAD;
    if (point >= 0 && comma >= 0 && point != comma) return AMOUNT_AMBIGUOUS;
    char decimal[LONGEST + 16];
    text_format(decimal, sizeof decimal, "%.*se%d", groups.digit_count, groups.digits,
                exponent - MAX(point, comma));
    if (!number_read_real(value, decimal)) return AMOUNT_BAD;
    if (point != comma) *mark = point >= 0 ? DECIMAL_POINT : DECIMAL_COMMA;
    if (minus && *value != 0) *value = -*value;
    return AMOUNT_READ;
}

AmountResult amount_read(double *value, Slice field, DecimalMark *mark) {
    if (read_plain(value, field, *mark)) return AMOUNT_READ;
    if (field.length >= LONGEST || memchr(field.text, '\0', field.length)) return AMOUNT_BAD;
    char text[LONGEST];
    memcpy(text, field.text, field.length);
    text[field.length] = '\0';
    AmountResult result = read_formatted(value, text, mark);
    return result == AMOUNT_BAD && is_missing(field) ? AMOUNT_MISSING : result;
}
