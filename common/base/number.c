#include "common/base/number.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/error.h"

enum { MAX_LENGTH = 512 };

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold any int64_t exactly");

static locale_t c_locale(void) {
    locale_t locale = newlocale(LC_ALL_MASK, "C", NULL);
    CHECK(locale);
    return locale;
}

// Removes each '_' between digits. Refuses what strtod takes beyond decimals: "inf", "0x10", " 1".
static bool copy_decimal(char out[MAX_LENGTH], const char *text) {
    size_t length = 0;
    for (const char *c = text; *c; c++) {
        if (*c == '_' && c > text && isdigit((uint8_t)c[-1]) && isdigit((uint8_t)c[1])) continue;
        if (length + 1 == MAX_LENGTH) return false;
        out[length++] = *c;
    }
    out[length] = '\0';
    return length > 0 && strspn(out, "0123456789+-.eE") == length;
}

bool number_read_int(int64_t *value, const char *text) {
    char decimal[MAX_LENGTH], *end = NULL;
    if (!copy_decimal(decimal, text)) return false;
    locale_t locale = c_locale();
    errno = 0;
    long double number = strtold_l(decimal, &end, locale); // strtoll would refuse 1e6
    bool ok =
        !*end && errno == 0 && number >= -0x1p63L && number < 0x1p63L && number == truncl(number);
    freelocale(locale);
    if (ok) *value = (int64_t)number;
    return ok;
}

bool number_read_real(double *value, const char *text) {
    char decimal[MAX_LENGTH], *end = NULL;
    if (!copy_decimal(decimal, text)) return false;
    locale_t locale = c_locale();
    errno = 0;
    double number = strtod_l(decimal, &end, locale);
    bool ok = !*end && (errno == 0 || fpclassify(number) == FP_SUBNORMAL || isnormal(number));
    freelocale(locale);
    if (ok) *value = number;
    return ok;
}

Label label_real(double value) {
    locale_t locale = c_locale(), before = uselocale(locale);
    Label label;
    for (int digits = 15; digits <= 17; digits++) {
        text_format(label.text, sizeof label.text, "%.*g", digits, value);
        if (strtod(label.text, NULL) == value) break;
    }
    uselocale(before);
    freelocale(locale);
    return label;
}
