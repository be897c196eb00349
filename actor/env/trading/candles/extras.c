#include "actor/env/trading/candles/extras.h"

#include <math.h>
#include <string.h>

#include "common/base/number.h"

// Larger values stand in for infinity, and their squares would overflow.
static const double LARGEST = 1e30;

// In lower case, without spaces, brackets and underscores. "+DI" and "-DI" stay apart.
static ExtraName key_of(Slice name) {
    ExtraName key = {{0}};
    for (size_t i = 0, length = 0; i < name.length && length + 1 < sizeof key.text; i++) {
        char c = name.text[i];
        if (is_letter(c))
            key.text[length++] = (char)(c | 0x20);
        else if (is_digit(c) || (uint8_t)c >= 0x80 || (c && strchr("+-%./", c)))
            key.text[length++] = c;
    }
    return key;
}

ExtraName extra_key(const char *name) { return key_of((Slice){name, strlen(name)}); }

static bool add_name(ExtraNames *names, Slice name, Error *err) {
    while (name.length && strchr(" \t\"'", name.text[0])) name.text++, name.length--;
    while (name.length && strchr(" \t\"'", name.text[name.length - 1])) name.length--;
    if (name.length == 0) return true;
    if (names->count == CANDLES_MAX_EXTRAS)
        return bad_input(err, "env.features is past the limit of %d columns", CANDLES_MAX_EXTRAS);
    if (name.length >= sizeof(ExtraName))
        return bad_input(err, "env.features: \"%s...\" is past the limit of %zu bytes for a name",
                         slice_label(name).text, sizeof(ExtraName) - 1);
    char *text = names->items[names->count].text;
    copy_printable(text, sizeof(ExtraName), name.text, name.length);
    for (uint32_t i = 0; i < names->count; i++)
        if (text_equal(names->items[i].text, text))
            return bad_input(err, "env.features names \"%s\" twice", text);
    names->count++;
    return true;
}

bool extras_parse(ExtraNames *names, const char *setting, Error *err) {
    names->count = 0;
    const char *start = setting ? setting : "";
    int depth = 0;
    for (const char *at = start;; at++) {
        depth += (*at == '(') - (*at == ')');
        if (*at && (*at != ',' || depth > 0)) continue;
        if (!add_name(names, (Slice){start, (size_t)(at - start)}, err)) return false;
        if (!*at) return true;
        start = at + 1;
    }
}

int extra_find(const char *name, const Fields *header) {
    ExtraName key = extra_key(name);
    int found = EXTRA_ABSENT, best = 0;
    for (int i = 0; header && i < header->filled; i++) {
        Slice field = header->items[i];
        int likeness = slice_is(field, name) ? 2 + (memcmp(field.text, name, field.length) == 0)
                                             : key.text[0] && name[0] != '#' &&
                                                   text_equal(key_of(field).text, key.text);
        if (likeness > 0 && likeness >= best) found = likeness > best ? i : EXTRA_AMBIGUOUS;
        best = MAX(best, likeness);
    }
    int64_t place = 0;
    bool numbered = name[0] == '#' && number_read_int(&place, name + 1) && place >= 1 &&
                    place <= (header ? header->count : RECORD_MAX_FIELDS);
    return found == EXTRA_ABSENT && numbered ? (int)place - 1 : found;
}

static AmountResult read_word(double *value, Slice field) {
    static const struct {
        const char *word;
        double value;
    } words[] = {{"true", 1},        {"false", 0},  {"yes", 1},       {"no", 0},
                 {"inf", NAN},       {"-inf", NAN}, {"+inf", NAN},    {"infinity", NAN},
                 {"-infinity", NAN}, {"-nan", NAN}, {"#div/0!", NAN}, {"#value!", NAN},
                 {"#num!", NAN}};
    for (int i = 0; i < COUNT_OF(words); i++) {
        if (!slice_is(field, words[i].word)) continue;
        *value = words[i].value;
        return isnan(*value) ? AMOUNT_MISSING : AMOUNT_READ;
    }
    return AMOUNT_BAD;
}

AmountResult extra_read(double *value, Slice field, DecimalMark *mark) {
    bool percent = field.length > 1 && field.text[field.length - 1] == '%';
    AmountResult result = amount_read(value, (Slice){field.text, field.length - percent}, mark);
    if (result == AMOUNT_BAD) return read_word(value, field);
    if (result != AMOUNT_READ) return result;
    if (percent) *value /= 100;
    return fabs(*value) > LARGEST ? AMOUNT_MISSING : AMOUNT_READ;
}

ExtraSummary candles_extra_summary(const Candles *candles, uint32_t column) {
    ExtraSummary summary = {.least = NAN, .most = NAN};
    for (size_t row = 0; row < candles->count; row++) {
        double cell = candles_extra(candles, row, column);
        summary.empty += isnan(cell) != 0;
        summary.first += summary.empty > row;
        summary.least = fmin(summary.least, cell);
        summary.most = fmax(summary.most, cell);
    }
    return summary;
}
